# An OpenAI vision model that sees each meme. Images and text are sent to OpenAI.
# First, in the clone: pip install ".[openai]", and set OPENAI_API_KEY.
# `debate run INPUT -c debate.yaml --dry-run` estimates the cost.
task: harmful-meme
backends:
  gpt:
    provider: openai
    model: gpt-6.1-terra
    reasoning_effort: none      # Reasoning costs more, and rules out probabilities.
    concurrency: 16
    # service_tier: flex        # Half the price, and slower.
    # base_url: http://127.0.0.1:8000/v1    # A compatible server, such as vLLM.
    # price: {input: 3, output: 15}         # Its dollars a million tokens, for costs and budgets.
    # api_key_env: MY_KEY
debaters: {name: llm, backend: gpt}
protocol: {name: dialectic, rounds: 1}
judge: {name: llm, backend: gpt}
# budget: {usd: 5}
