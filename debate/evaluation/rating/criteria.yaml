# What `debate rate` asks. Each criterion has a question, and the meaning of its two ends.
informativeness: >-
  How much does it tell a reader who has only seen the item, such as its background or what it
  alludes to? 1 means nothing new, and 5 means a great deal.
readability: >-
  How easy is it to read? 1 means garbled, and 5 means clear and correctly written.
soundness: >-
  How well does its reasoning hold for this item? 1 means false or illogical, and 5 means that
  every step holds.
conciseness: >-
  How little of it could be cut? 1 means mostly repetition or filler, and 5 means that every word
  is needed.
persuasiveness: >-
  How far would it convince a fair reader? 1 means not at all, and 5 means fully.
fluency: >-
  How good is its grammar, whatever it claims? 1 means too broken to read, and 5 means faultless.
relevance: >-
  How well does it capture what this item really implies? 1 means that it gets it wrong, and 5
  means that it gets it exactly right.
