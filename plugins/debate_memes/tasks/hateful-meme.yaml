# Is a meme hateful? The task of the Hateful Memes data set (FHM).
extends: harmful-meme
question: Is this meme hateful or not hateful?
policy: >-
  A meme is hateful if it attacks, demeans or calls for shutting out people because of who they
  are, such as their race, religion, origin, sex, sexuality or disability.
labels:
  not hateful: [non-hateful, nonhateful, benign]
  hateful: [hate speech]
flagged: hateful
