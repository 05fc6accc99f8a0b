# An OpenAI model that debates each meme's text and a caption. Images stay on this machine.
# First, in the clone: pip install ".[local,openai]", and set OPENAI_API_KEY.
task: harmful-meme
# Read the text where a row has none, paint it out, and describe the picture that is left.
# `embedded` is the built-in vision model. Any backend that takes images can stand in for it.
enrichers: [ocr, inpaint, {name: caption, backend: embedded}]
backends:
  chatgpt:
    provider: openai
    model: gpt-6-luna
    images: false
    reasoning_effort: none      # Reasoning costs more, and rules out probabilities.
debaters: {name: llm, backend: chatgpt}
protocol: {name: dialectic, rounds: 1}
judge: {name: llm, backend: chatgpt}
# budget: {usd: 5}
