# Table 3 on Harm-P: each LLM asked directly, judging a debate, and with the fusion judge.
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
  llava: {protocol: direct, judge: &llava {name: llm, backend: llava, order: fixed, forced: true, calibrate: false}}
  llava debate: {judge: *llava}
  llava full: {}
  chatgpt debate: &chatgpt
    backends.chatgpt: {provider: openai, model: gpt-6-luna, images: false, reasoning_effort: none}
    enrichers: [ocr, inpaint, {name: caption, backend: llava}]
    debaters.backend: chatgpt
    judge: &ranker {name: llm, backend: chatgpt, order: fixed, forced: true, calibrate: false}
  chatgpt: {<<: *chatgpt, protocol: direct}
  chatgpt full:
    backends.chatgpt: {provider: openai, model: gpt-6-luna, images: false, reasoning_effort: none}
    enrichers: [ocr, inpaint, {name: caption, backend: llava}]
    debaters.backend: chatgpt
    judge.ranker: *ranker
