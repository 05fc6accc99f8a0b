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
  argue.opening: '{% if not task.language %}This post is {{ stance }} because{% endif %}'
