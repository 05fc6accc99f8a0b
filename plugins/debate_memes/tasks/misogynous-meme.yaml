# Is a meme misogynous? The task of MAMI.
extends: harmful-meme
question: Is this meme misogynous or not misogynous?
policy: >-
  A meme is misogynous if it shames women, reduces them to a stereotype or an object, or makes
  light of violence against them.
labels:
  not misogynous: [non-misogynous, not misogynistic, non-misogynistic]
  misogynous: [misogynistic]
flagged: misogynous
