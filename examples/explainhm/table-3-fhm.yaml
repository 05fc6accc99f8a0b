# Table 3 on FHM: each LLM asked directly, judging a debate, and with the fusion judge.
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
