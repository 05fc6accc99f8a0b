# A problem whose answer is mathematics, such as \frac{\sqrt{3}}{2}. Answers are compared by value.
subject: problem
question: What is the answer? Write it in LaTeX, inside \boxed{}.
labels: open
scoring: math
