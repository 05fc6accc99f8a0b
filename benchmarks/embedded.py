"""`debate run` against a plain fp32 `generate` loop, in one run.

    python -m benchmarks.embedded INPUT [--limit 64] [--every 1] [--one-model] [--set KEY=VALUE]

The loop replays each run's own prompts, one at a time, on the same models at the same image size,
and writes as many tokens for each as the run did. Both sides' times include importing and loading.
`--one-model` also times SmolVLM as the judge. The loop times the same debates only once.
`--every 8` has it replay every eighth meme and scale its time, which is quicker and less exact.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import debate

CONFIGS = {"default": [], "one model": ["--set", "judge.backend=embedded"]}
TARGET_RATIO = 4
TARGET_GB = 6


class PlainLoop:
    def __init__(self):
        started = time.perf_counter()
        import debate_transformers.engine  # noqa: F401

        self.import_seconds = time.perf_counter() - started
        self.models = {}
        self.calls = {}

    def replay(self, run: debate.Run, every: int) -> dict:
        config = run.meta["config"]
        debater, judge = (
            config["backends"][agent["backend"]]["model"]
            for agent in (config["debaters"][0], config["judge"])
        )
        seconds = self.import_seconds + sum(self._load(name)[2] for name in {debater, judge})
        lengths, same = [], 0
        replayed = list(run.records())[::every]
        for _, result in replayed:
            for request, reply in run.calls(result):
                key = (judge if request.choices else debater), request
                if key not in self.calls:
                    self.calls[key] = self._generate(*key, reply.output_tokens)
                taken, text = self.calls[key]
                seconds += taken * len(run) / len(replayed)
                if not request.choices:
                    lengths.append(reply.output_tokens)
                    same += text.strip() == reply.text.strip()
        return {
            "seconds": seconds,
            "tokens_an_argument": round(sum(lengths) / len(lengths), 1),
            "identical_arguments": f"{same} of {len(lengths)}",
        }

    def _load(self, name: str):
        from debate_transformers.loading import find_checkpoint, load_model, load_processor
        from debate_transformers.options import ModelOptions
        from debate_transformers.prompting import Prompter

        if name not in self.models:
            started = time.perf_counter()
            options = ModelOptions(model=name, dtype="float32")
            checkpoint = find_checkpoint(options)
            processor = load_processor(checkpoint, options)
            prompter = Prompter(processor, encoder_decoder=checkpoint.config.is_encoder_decoder)
            model = load_model(checkpoint, options)
            self.models[name] = model, prompter, time.perf_counter() - started
        return self.models[name]

    def _generate(self, name: str, request: debate.Request, tokens: int) -> tuple[float, str]:
        model, prompter, _ = self.models[name]
        started = time.perf_counter()
        inputs = prompter.inputs(request).to(model.device)
        output = model.generate(**inputs, max_new_tokens=tokens, do_sample=False)
        written = output[0, inputs["input_ids"].shape[1] :]
        text = prompter.tokenizer.decode(written, skip_special_tokens=True)
        return time.perf_counter() - started, text


def time_command(
    source: Path, limit: int, folder: Path, settings: list[str]
) -> tuple[float, float]:
    """Seconds and peak gigabytes."""
    command = [sys.executable, "-m", "debate", "run", source.absolute(), "-o", folder]
    started = time.perf_counter()
    process = subprocess.Popen(
        [*command, "--limit", str(limit), *settings], stdout=subprocess.DEVNULL, cwd=folder.parent
    )
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit("debate run failed.")
    peak_gb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return time.perf_counter() - started, peak_gb


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("input", type=Path)
    parser.add_argument("--limit", type=int, default=64)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--one-model", action="store_true")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    overrides = [word for setting in arguments.set for word in ("--set", setting)]
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        ours = {}
        for name, settings in list(CONFIGS.items())[: 1 + arguments.one_model]:
            ours[name] = time_command(
                arguments.input, arguments.limit, Path(scratch, name), settings + overrides
            )
            print(f"{name}: {ours[name][0]:.0f} s, {ours[name][1]:.2f} GB", file=sys.stderr)
        loop = PlainLoop()
        for name, (seconds, peak_gb) in ours.items():
            run = debate.Run(Path(scratch, name))
            plain = loop.replay(run, arguments.every)
            plain_seconds = plain.pop("seconds")
            figures = {
                "config": name,
                "memes": len(run),
                "debate_seconds_a_meme": round(seconds / len(run), 2),
                "plain_seconds_a_meme": round(plain_seconds / len(run), 2),
                "ratio": round(plain_seconds / seconds, 2),
                "debate_peak_gb": round(peak_gb, 2),
            }
            print(json.dumps(figures | plain), flush=True)
            missed |= plain_seconds / seconds < TARGET_RATIO or peak_gb > TARGET_GB
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
