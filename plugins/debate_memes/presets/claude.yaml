# Claude, which sees each meme, through LangChain. Images and text are sent to Anthropic.
# First, in the clone: pip install ".[langchain]" langchain-anthropic, and set ANTHROPIC_API_KEY.
# Claude gives no probabilities, so its judge can't have a threshold.
# `provider: anthropic` reaches the same models with no LangChain, and has half-price batches.
task: harmful-meme
backends:
  claude:
    provider: langchain
    model: "anthropic:claude-sonnet-5-6"
    kwargs: {reasoning_effort: low}     # It always thinks, and thought is billed.
debaters: {name: llm, backend: claude}
protocol: {name: dialectic, rounds: 1}
judge: {name: llm, backend: claude}
# budget: {usd: 5}
