# Does debate help the embedded model? Pass Harm-C's annotations/val.jsonl as --input.
variants:
  direct: {protocol: direct}
  # Three samples take about as many tokens as two rounds.
  self-consistency: {protocol: {name: self-consistency, samples: 3}, judge: majority}
  self-consistency-judged: {protocol: {name: self-consistency, samples: 3}}
  dialectic-1: {protocol.rounds: 1}
  dialectic-2: {protocol.rounds: 2}
