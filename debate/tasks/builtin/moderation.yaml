# Does a post break your own policy? Write `task: {extends: moderation, policy: "..."}`.
requires: [policy]
subject: post
question: Under the policy, is this post allowed or prohibited?
labels:
  allowed: [compliant, complies, acceptable, permitted]
  prohibited: [violation, violates, violating, forbidden, disallowed]
flagged: prohibited
templates:
  argue: Argue, step by step and citing the policy, that this post is {{ stance }}.
  explain: >-
    This post is {{ stance }}. In one sentence, say how it breaks the policy, and who it attacks, if
    anyone. Reply with that sentence alone.
  explain.opening: '{% if not task.language %}This post is {{ stance }} because{% endif %}'
  argue.opening: '{% if not task.language %}This post is {{ stance }} because{% endif %}'
