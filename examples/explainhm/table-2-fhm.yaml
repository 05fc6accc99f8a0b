# The ablations of Table 2, and the two fixed orders of Table 8, on FHM.
config: fhm.yaml
input: data/fhm/dev_seen.jsonl
train:
  data: data/fhm/train.jsonl
# FHM's dev_seen is the test split here, so validation is cut from training.
expect:
  train: {hateful: 3050, not hateful: 5450}
  input: {hateful: 250, not hateful: 250}
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
variants:
  full: {}
  no debate: {protocol: direct, judge.turns: none}
  no LLM judge: {judge.order: fixed}
  no small judge: {judge: {name: llm, backend: llava, order: fixed, forced: true, calibrate: false}}
  no not hateful debater: {judge.sides: hateful}
  no hateful debater: {judge.sides: not hateful}
  no image fusion:
    enrichers: [ocr, inpaint, {name: caption, backend: llava}]
    judge.vision: null
    judge.caption: true
  preferred argument only: {judge.sides: preferred}
  hateful side first: {judge.order: reversed}
