# The ablations of Table 2, and the two fixed orders of Table 8, on Harm-C.
config: harm-c.yaml
input: data/harm-c/annotations/test.jsonl
train:
  data: data/harm-c/annotations/train.jsonl
  validation: data/harm-c/annotations/val.jsonl
expect:
  train: {harmful: 1064, harmless: 1949}
  input: {harmful: 124, harmless: 230}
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
