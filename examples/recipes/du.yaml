# Du et al. 2023: agents answer, read a summary of the round, and answer again.
plugins: [debate_summarised.py]
task: arithmetic
backends:
  first: {provider: ollama, model: "llama3.2:3b"}
debaters: {max_tokens: 512}
protocol: {name: summarised, agents: 3, rounds: 2}
judge: majority
