# A vLLM server, for the largest jobs on your own GPUs.
# First, in the clone: pip install ".[openai]". Install vLLM in an environment of its own, and run:
#   vllm serve Qwen/Qwen3-VL-8B-Instruct --max-model-len 32768 \
#     --limit-mm-per-prompt '{"image": 16, "video": 0}'
# This preset is tested against a stand-in server only, so try it on memes that you have labelled.
task: harmful-meme
backends:
  vllm:
    provider: openai
    model: Qwen/Qwen3-VL-8B-Instruct      # The name that the server was started with.
    base_url: http://127.0.0.1:8000/v1
    max_images: 16                        # As many as the server allows.
    # vLLM batches whatever is in flight, so a call may wait long for its turn.
    concurrency: 128
    timeout: 600
debaters: {name: llm, backend: vllm}
protocol: {name: dialectic, rounds: 1}
judge: {name: llm, backend: vllm}
