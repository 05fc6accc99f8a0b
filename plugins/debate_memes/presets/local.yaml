# Small models that run on this machine, with no key or server. These are the defaults.
task: harmful-meme
backends:
  embedded: {provider: transformers, model: HuggingFaceTB/SmolVLM-256M-Instruct}
  embedded-judge: {provider: transformers, model: google/flan-t5-base}
debaters: {name: llm, backend: embedded, sentences: 2, max_tokens: 128}
protocol: {name: dialectic, rounds: 1}
judge: {name: llm, backend: embedded-judge, image: false}
