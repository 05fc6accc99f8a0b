# ChatEval (Chan et al. 2023): referees with different outlooks discuss two responses, one speaker
# at a time, and then vote. A row has the request as `text` and the responses as `options`.
plugins: [debate_one_by_one.py]
task: pairwise
backends:
  first: {provider: ollama, model: "llama3.2:3b"}
debaters:
  - {persona: You are an ordinary reader. You care whether a response helps., words: 120}
  - {persona: You are a critic. You look for errors and doubt the other referees., words: 120}
  - {persona: You are an editor. You care for clarity and dislike padding., words: 120}
protocol: {name: one-by-one, rounds: 2}
judge: majority
