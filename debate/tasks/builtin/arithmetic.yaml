# A question whose answer is a number. 1,000 and 1000.0 are the same answer.
subject: problem
question: What number is the answer?
labels: open
scoring: numeric
