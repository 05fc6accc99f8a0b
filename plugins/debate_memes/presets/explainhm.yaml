# The ExplainHM paper's settings for the debate and the LLM judge, on LLaVA through Ollama.
# First, in the clone: pip install ".[ollama]", start Ollama, and run `ollama pull llava:13b`.
# The paper used LLaVA-13B v1.1. Ollama's is a later, quantised release and the prompts are this
# project's own, so scores will differ from the paper's.
task: harmful-meme
backends:
  llava: {provider: ollama, model: "llava:13b"}
debaters: {name: llm, backend: llava, temperature: 0, max_tokens: 256, prefill: false}
protocol: {name: dialectic, rounds: 1}
judge:
  name: llm
  backend: llava
  temperature: 0
  max_tokens: 256
  order: fixed                  # One call, with the harmless side first.
  forced: true                  # `undecided` is not offered.
  calibrate: false
