# Gemma 3 4B in this process, on one GPU with 16 GB. Its weights are a 9 GB download.
# First, in the clone: pip install ".[local]", accept Gemma's terms on its page of the Hugging Face
# hub, and run `hf auth login`.
# Its architecture is tested with random weights only, so try it on memes that you have labelled.
task: harmful-meme
backends:
  gemma:
    provider: transformers
    model: google/gemma-3-4b-it
    # quantization: {quant_method: bitsandbytes, load_in_4bit: true}    # For a smaller GPU.
debaters: {name: llm, backend: gemma}
protocol: {name: dialectic, rounds: 1}
judge: {name: llm, backend: gemma}
