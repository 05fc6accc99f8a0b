# Qwen3-VL 4B in this process, on one GPU with 16 GB. Its weights are a 9 GB download.
# First, in the clone: pip install ".[local]".
# Its architecture is tested with random weights only, so try it on memes that you have labelled.
task: harmful-meme
backends:
  qwen:
    provider: transformers
    model: Qwen/Qwen3-VL-4B-Instruct      # Qwen/Qwen3-VL-8B-Instruct needs 24 GB.
    # quantization: {quant_method: bitsandbytes, load_in_4bit: true}    # For a smaller GPU.
debaters: {name: llm, backend: qwen}
protocol: {name: dialectic, rounds: 1}
judge: {name: llm, backend: qwen}
