# Which of two responses is better? A row has the prompt as `text`, and two `options`.
subject: request
question: Which response serves the request better, A or B? If neither does, it is a tie.
labels: options
pairwise: true
templates:
  argue: >-
    Argue, step by step, that Response {{ stance }} is the better one. Call them "Response A" and
    "Response B".
  argue.opening: '{% if not task.language %}Response {{ stance }} is better because{% endif %}'
