# ExplainHM on FHM, with the settings of the paper's Table 7.
task: hateful-meme
backends:
  llava: {provider: ollama, model: "llava:13b"}
debaters: {name: llm, backend: llava, temperature: 0, max_tokens: 256, prefill: false}
judge:
  name: fusion
  model: google/flan-t5-base
  vision: openai/clip-vit-base-patch32
  attention_width: 384
  max_tokens: 512
  ranker: {name: llm, backend: llava, order: fixed, forced: true, calibrate: false}
  training: {epochs: 20, patience: 20, batch_size: 32, warmup: 0.1, learning_rate: 1.0e-4}
