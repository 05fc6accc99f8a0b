# Does a post break your own policy? Write `task: {extends: moderation, policy: "..."}`, or give `rules`.
requires: [policy]
subject: post
question: Under the policy, is this post allowed or prohibited?
labels:
  allowed: [compliant, complies, acceptable, permitted]
  prohibited: [violation, violates, violating, forbidden, disallowed]
flagged: prohibited
templates:
  argue: |
    {% if not task.rules %}
    Argue, step by step and citing the policy, that this post is {{ stance }}.
    {% elif stance == task.flagged %}
    Argue that this post is {{ stance }}. Name each rule that you say it breaks by its id, and say how it does. The only rules are: {{ task.rules | join(", ") }}.
    {% else %}
    Argue that this post is {{ stance }}. Answer each rule that it is said to break, or comes near to breaking, by its id. The only rules are: {{ task.rules | join(", ") }}.
    {% endif %}
  explain: >-
    This post is {{ stance }}. In one sentence, say how it breaks the policy, and who it attacks, if
    anyone. Reply with that sentence alone.
  explain.opening: '{% if not task.language %}This post is {{ stance }} because{% endif %}'
  argue.opening: '{% if not task.language %}This post is {{ stance }} because{% endif %}'
