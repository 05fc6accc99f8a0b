# Mixture-of-Agents (Wang et al. 2024): layers of models improve on the layer before, and the
# first model merges the last layer into one answer.
plugins: [debate_layers.py]
task: arithmetic
backends:
  first: {provider: ollama, model: "llama3.2:3b"}
  second: {provider: ollama, model: "qwen3:4b"}
  third: {provider: ollama, model: "gemma3:4b"}
debaters:
  - {backend: first, max_tokens: 512}
  - {backend: second, max_tokens: 512}
  - {backend: third, max_tokens: 512}
protocol: {name: layers, layers: 2}
judge: majority
