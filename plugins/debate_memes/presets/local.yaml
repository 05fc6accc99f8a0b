# Small models that run on this machine, with no key or server. These are the defaults.
# They show how a debate works, and are far too weak to moderate with: see `debate init qwen-vl`
# and `debate init gpt-vision`. `debate plugins` lists the names that you can use below.

task: harmful-meme

backends:
  # Any image-text or chat model on the Hugging Face hub, or a folder.
  embedded: {provider: transformers, model: HuggingFaceTB/SmolVLM-256M-Instruct}
  # It reads the meme's text and the arguments, and judges better than SmolVLM does.
  embedded-judge: {provider: transformers, model: google/flan-t5-base}

# A small model wanders after two sentences. Give a larger one more.
debaters: {name: llm, backend: embedded, sentences: 2, max_tokens: 128}

# Each side speaks once a round.
protocol: {name: dialectic, rounds: 1}

# Add `forced: true` for a label on every meme, however unsure the judge is.
judge: {name: llm, backend: embedded-judge, image: false}

# One sentence for each flagged meme, that says who is attacked and how.
# explainer: {name: llm, backend: embedded}

# A judge from `debate train` decides the clear cases, and only the rest are debated.
# triage:
#   judge: {name: probe, checkpoint: checkpoints/probe}
#   validation: val.jsonl       # Labelled memes that it was not trained on.
#   missed_harm: 0.05
#   false_flags: 0.05
