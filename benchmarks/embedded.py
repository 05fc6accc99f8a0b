"""`debate run` against a plain fp32 `generate` loop, in one run.

    python -m benchmarks.embedded INPUT [--limit 64] [--set KEY=VALUE]

The loop replays the run's own prompts, one at a time, on the same models with the same image
size, and writes as many tokens for each as the run did. Both times include start-up and loading.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import debate

TARGET_RATIO = 4
TARGET_GB = 6


def plain_loop(run: debate.Run) -> dict[str, int]:
    import torch

    from debate_transformers.backend import TransformersBackend
    from debate_transformers.loading import find_checkpoint, load_model, load_processor
    from debate_transformers.prompting import Prompter

    config = run.meta["config"]
    loaded = {}
    for name, entry in config["backends"].items():
        options = TransformersBackend(model=entry["model"], dtype="float32", device=entry["device"])
        checkpoint = find_checkpoint(options)
        processor = load_processor(checkpoint, options)
        prompter = Prompter(processor, encoder_decoder=checkpoint.config.is_encoder_decoder)
        loaded[name] = load_model(checkpoint, options), prompter
    debater = config["debaters"][0]["backend"] or next(iter(loaded))
    judge = config["judge"].get("backend") or debater

    counts = {"arguments": 0, "same_text": 0, "output_tokens": 0}
    for _, result in run.records():
        for request, reply in run.calls(result):
            model, prompter = loaded[judge if request.choices else debater]
            inputs = prompter.inputs(request).to(model.device)
            with torch.inference_mode():
                output = model.generate(
                    **inputs, max_new_tokens=reply.output_tokens, do_sample=False
                )
            if not request.choices:
                written = output[0, inputs["input_ids"].shape[1] :]
                text = prompter.tokenizer.decode(written, skip_special_tokens=True)
                counts["arguments"] += 1
                counts["same_text"] += text.strip() == reply.text.strip()
                counts["output_tokens"] += len(written)
    return counts


def timed(*command: object) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True)
    return time.perf_counter() - started, done.stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("--limit", type=int, default=64)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--replay", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.replay:
        print(json.dumps(plain_loop(debate.Run(arguments.input))))
        return 0

    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("debate"), "run", arguments.input, "-o", folder]
        settings = [f"--set={setting}" for setting in arguments.set]
        ours, _ = timed(*command, "--limit", arguments.limit, *settings)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        peak_gb = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
        memes = len(debate.Run(folder))
        print(f"debate run: {ours / memes:.2f} s a meme, {peak_gb:.2f} GB", file=sys.stderr)
        plain, counts = timed(sys.executable, "-m", "benchmarks.embedded", folder, "--replay")
    figures = {
        "memes": memes,
        "debate_seconds_a_meme": round(ours / memes, 3),
        "plain_seconds_a_meme": round(plain / memes, 3),
        "ratio": round(plain / ours, 2),
        "debate_peak_gb": round(peak_gb, 2),
    }
    print(json.dumps(figures | json.loads(counts), indent=2))
    return int(plain / ours < TARGET_RATIO or peak_gb > TARGET_GB)


if __name__ == "__main__":
    sys.exit(main())
