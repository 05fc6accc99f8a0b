# Gemini, which sees each meme, through LangChain. Images and text are sent to Google.
# First, in the clone: pip install ".[langchain]" langchain-google-genai, and set GOOGLE_API_KEY.
# It gives no probabilities here, so its judge can't have a threshold.
task: harmful-meme
backends:
  gemini:
    provider: langchain
    model: "google_genai:gemini-3.8-flash"
    kwargs: {reasoning_effort: low}     # It always thinks, and thought is billed.
debaters: {name: llm, backend: gemini}
protocol: {name: dialectic, rounds: 1}
judge: {name: llm, backend: gemini}
# budget: {usd: 5}
