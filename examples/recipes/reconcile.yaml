# ReConcile (Chen et al. 2023): different models answer, say how sure they are, and try to win each
# other over. Their last answers are weighted by that confidence.
task:
  extends: multiple-choice
  templates:
    revise: Weigh the others' answers by their reasons and confidence. Change yours, or win them over.
backends:
  first: {provider: ollama, model: "llama3.2:3b"}
  second: {provider: ollama, model: "qwen3:4b"}
  third: {provider: ollama, model: "gemma3:4b"}
debaters:
  - {backend: first, confidence: stated, max_tokens: 512}
  - {backend: second, confidence: stated, max_tokens: 512}
  - {backend: third, confidence: stated, max_tokens: 512}
protocol: {name: society, rounds: 3}
judge: weighted
