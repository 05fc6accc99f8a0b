# Any file of BIG-Bench-Hard. An answer is an option's letter, a word, a number or a sequence.
extends: open-answer
