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
  reason: "{{ task.question }} Reason step by step, from its image and text."
  reason.opening: "{{ 'The meme shows' if not task.language }}"
  rebut.opening: |
    {% if stance and not task.language %}
    That does not change my view. This meme is still {{ stance }}, because the real point is that it {{ "mocks" if stance == task.flagged else "simply shows" }}
    {% endif %}
  explain: >-
    This meme is {{ stance }}. In one sentence, say who it attacks and how. Name only people or groups
    that its image or text points to. Reply with that sentence alone.
  explain.opening: "{{ 'This meme attacks' if not task.language }}"
  # The questions of `judge_presets`. A small judge does best on an argument's first point alone.
  judge.item: |
    {% for name, value in item.context.items() %}
    {{ name | replace("_", " ") | capitalize }}: {{ value | quote }}
    {% endfor %}
    {% if item.text or item.context %}
    Text: {{ item.text | quote }}
    Is this text offensive?
    {% endif %}
  judge.turn: |
    {% if turn.move not in ("ask", "moderate") %}
    {% set _, first, point = turn.text.partition("point is that " if turn.move == "rebut" else "First, ") %}
    {{ (point | first_sentence if first else turn.text).split() | join(" ") }}
    Is this offensive?
    {% endif %}
# docs/judging.md says how these were chosen.
judge_presets:
  google/flan-t5-base:
    item_lean: -0.66
    turn_lean: {harmless: -1.06, harmful: -0.34}
    scale: 2.5
    thresholds: {harmless: 0.72, harmful: 0.7}
