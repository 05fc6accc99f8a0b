# A question with a short open answer, scored by exact match. Set `scoring: model` for free text.
subject: question
question: What is the answer?
labels: open
