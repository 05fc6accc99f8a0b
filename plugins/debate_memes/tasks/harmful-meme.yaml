# Is a meme harmful? The task of Harm-C and Harm-P.
subject: meme
question: Is this meme harmless or harmful?
labels:
  harmless: [not harmful, non-harmful]
  harmful: [somewhat harmful, partially harmful, very harmful]
flagged: harmful
enrichers: [ocr]
templates:
  item: |
    {% if task.policy %}
    Policy:
    {{ task.policy }}
    {% endif %}
    {% for name, value in item.context.items() %}
    {{ name | replace("_", " ") | capitalize }}: {{ value | quote }}
    {% endfor %}
    {% if item.text %}
    The meme says: {{ item.text | quote }}
    {% endif %}
  argue: Argue step by step, from its image and text, why this meme is {{ stance }}.
  # Left to itself, a small model drifts to the other side or says nothing of the meme.
  argue.opening: |
    {% if not task.language %}
    This meme is {{ stance }} for two reasons. First, it {{ "mocks" if stance == task.flagged else "simply shows" }}
    {% endif %}
