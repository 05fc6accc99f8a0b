# LLaVA through Ollama, on your own machine.
# First, in the clone: pip install ".[ollama]", start Ollama, and run `ollama pull llava:13b`.
task: harmful-meme
backends:
  llava:
    provider: ollama
    model: "llava:13b"          # Any Ollama model with vision works here.
    # base_url: http://127.0.0.1:11434
    # num_ctx: 8192             # For more rounds, on a model whose context allows it.
debaters: {name: llm, backend: llava}
protocol: {name: dialectic, rounds: 1}
judge: {name: llm, backend: llava}
