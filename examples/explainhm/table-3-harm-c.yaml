# Table 3 on Harm-C: each LLM asked directly, judging a debate, and with the fusion judge.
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
