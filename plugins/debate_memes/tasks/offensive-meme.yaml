# Is a meme offensive? The task of MultiOFF.
extends: harmful-meme
question: Is this meme offensive or not offensive?
policy: >-
  A meme is offensive if it insults, abuses or degrades a person or a group, beyond ordinary
  criticism or teasing.
labels:
  # MultiOFF's files spell the first label without its last letter.
  not offensive: [non-offensive, non-offensiv, inoffensive]
  offensive: []
flagged: offensive
