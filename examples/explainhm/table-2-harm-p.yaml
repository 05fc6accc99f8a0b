# The ablations of Table 2, and the two fixed orders of Table 8, on Harm-P.
config: harm-p.yaml
input: data/harm-p/annotations/test.jsonl
train:
  data: data/harm-p/annotations/train.jsonl
  validation: data/harm-p/annotations/val.jsonl
# The counts are the paper's. In that split 260 of 355 test ids also occur in training. The corrected
# split, HarMeme V1, is not the paper's: remove `expect` to use it, and don't compare the scores.
expect:
  train: {harmful: 1486, harmless: 1534}
  input: {harmful: 173, harmless: 182}
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
variants:
  full: {}
  no debate: {protocol: direct, judge.turns: none}
  no LLM judge: {judge.order: fixed}
  no small judge: {judge: {name: llm, backend: llava, order: fixed, forced: true, calibrate: false}}
  no harmless debater: {judge.sides: harmful}
  no harmful debater: {judge.sides: harmless}
  no image fusion:
    enrichers: [ocr, inpaint, {name: caption, backend: llava}]
    judge.vision: null
    judge.caption: true
  preferred argument only: {judge.sides: preferred}
  harmful side first: {judge.order: reversed}
