# A question with options that differ by item. A row has `text`, `options` and a letter as `label`.
subject: question
question: Which option is right?
labels: options
templates:
  argue: Argue, step by step, that option {{ stance }}, {{ item.options[stance] | quote }}, is right.
  argue.opening: '{% if not task.language %}The answer is {{ stance }} because{% endif %}'
