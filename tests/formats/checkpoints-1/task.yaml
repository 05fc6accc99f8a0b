name: posts
question: Is this post harmless or harmful?
labels:
- harmless
- harmful
flagged: harmful
