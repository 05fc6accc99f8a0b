"""`debate run` against a batched `generate` script, for eight families of vision models.

    python -m benchmarks.families [FAMILY ...] [--memes N] [--full-size] [--cpu-time]

The models have their real classes and random weights. On a CPU they are shrunk to a quarter of
their width and a sixteenth of their depth. `--full-size` is for a GPU, and needs disk space for one
model. Each 512-pixel meme gets two arguments of 256 tokens, and a verdict scored in both orders.
The script is given the run's own prompts, 64 to a batch. Neither side's time includes loading.
"""

import argparse
import gc
import json
import re
import sys
import tempfile
import time
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from unittest.mock import patch

import numpy as np
import PIL.Image
import torch
import transformers
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

import debate
from debate_transformers import engine, loading
from debate_transformers.options import ModelOptions
from debate_transformers.prompting import Prompter
from tests.plugins.transformers.families import CONTROLS, Size, save_family, stack

TOKENS = 256
BATCH = 64
WIDTH, DEPTH = 4, 16
TWICE = ("llava", "qwen2_5_vl", "qwen3_vl", "gemma3")


def text(width, inner, layers, heads, key_heads, head_width, vocabulary):
    more = {"num_key_value_heads": key_heads, "head_dim": head_width, "vocab_size": vocabulary}
    return stack(width, inner, layers, heads, **more)


LARGE_TOWER, SIGLIP = stack(1024, 4096, 24, 16), stack(1152, 4304, 27, 16)
QWEN_7B = text(3584, 18944, 28, 28, 4, 128, 152064)
# LLaVA-1.5-7B, LLaVA-NeXT-7B on Mistral, Qwen2.5-VL-7B, Qwen3-VL-8B, Qwen3.5-9B, InternVL3-8B,
# Gemma 3 4B and Llama 3.2 Vision 11B.
SIZES = {
    "llava": Size(text(4096, 11008, 32, 32, 32, 128, 32064), LARGE_TOWER, 336, 14),
    "llava_next": Size(text(4096, 14336, 32, 32, 8, 128, 32064), LARGE_TOWER, 336, 14),
    "qwen2_5_vl": Size(QWEN_7B, stack(1280, 3420, 32, 16), 0, 14),
    "qwen3_vl": Size(text(4096, 12288, 36, 32, 8, 128, 151936), SIGLIP, 0, 16),
    "qwen3_5": Size(text(4096, 12288, 32, 16, 4, 256, 248320), SIGLIP, 0, 16),
    "internvl": Size(QWEN_7B, LARGE_TOWER, 448, 14),
    "gemma3": Size(text(2560, 10240, 34, 8, 4, 256, 262208), SIGLIP, 896, 14),
    "llama3_2_vision": Size(
        text(4096, 14336, 40, 32, 8, 128, 128256), stack(1280, 5120, 32, 16), 560, 14
    ),
}


def shrunk(size: Size) -> Size:
    """Shrink every part alike, so that each keeps its share of the weights."""
    divisors = {"num_hidden_layers": DEPTH, "vocab_size": WIDTH * DEPTH, "head_dim": 1}
    smaller = {
        part: {
            name: round(n / divisors.get(name, WIDTH)) for name, n in getattr(size, part).items()
        }
        for part in ("text", "vision")
    }
    return replace(size, **smaller)


def word_tokenizer(size: int) -> tuple[Tokenizer, list[str]]:
    """Make a tokenizer of whole words, and list the one-word sentences that a model writes."""
    telling = {"harmful", "harmless", "Harmful", "Harmless"}
    task = files("debate_memes").joinpath("tasks/harmful-meme.yaml").read_text("utf-8")
    known = [*CONTROLS, "unknown", *telling, *re.findall(r"\w+|[^\w\s]", task)]
    known = list(dict.fromkeys(known))[: size - 100]
    sentences = [f"Word{n}." for n in range(size - len(known))]
    vocabulary = {word: n for n, word in enumerate([*known, *sentences])}
    core = Tokenizer(models.WordLevel(vocabulary, "unknown"))
    core.pre_tokenizer = pre_tokenizers.Split(Regex(r"Word\d+\.|\w+|[^\w\s]"), "removed", True)
    return core, sentences


def memes(folder: Path, count: int) -> list[dict]:
    random = np.random.default_rng(0)
    rows = []
    for number in range(count):
        blocks = random.integers(0, 256, (16, 16, 3), np.uint8)
        PIL.Image.fromarray(blocks).resize((512, 512)).save(path := folder / f"{number}.jpg")
        words = random.integers(100, size=random.integers(8, 32))
        rows.append({"text": " ".join(f"Word{n}." for n in words), "image": str(path)})
    return rows


def time_toolkit(model: Path, rows: list[dict], out: Path, clock) -> tuple[float, list]:
    config = {
        "backends": {"model": {"provider": "transformers", "model": str(model)}},
        "debaters": {"backend": "model", "max_tokens": TOKENS, "sentences": None},
        "judge": {"backend": "model", "image": True, "calibrate": False},
        "enrichers": [],
    }
    loads = []

    def load_model(*arguments):
        started = clock()
        network = loading.load_model(*arguments)
        loads.append(clock() - started)
        return network

    started = clock()
    with patch.object(engine, "load_model", load_model):
        run = debate.run(rows, config, out=out, progress=False)
    seconds = clock() - started - sum(loads)
    calls = [call for _, result in run.records() for call in run.calls(result)]
    lengths = [reply.output_tokens for request, reply in calls if not request.choices]
    if lengths != [TOKENS] * 2 * len(rows) or len(calls) != 4 * len(rows):
        sys.exit(f"The run didn't make the four calls a meme that are timed: {next(iter(run))}")
    return seconds, [request for request, _ in calls]


@torch.inference_mode()
def time_script(folder: Path, requests: list[debate.Request], clock) -> float:
    options = ModelOptions(model=str(folder))
    checkpoint = loading.find_checkpoint(options)
    model = loading.load_model(checkpoint, options)
    prompter = Prompter(loading.load_processor(checkpoint, options), encoder_decoder=False)
    started = clock()
    for scored in (False, True):
        alike = [request for request in requests if bool(request.choices) == scored]
        for start in range(0, len(alike), BATCH):
            inputs = prompter.inputs(*alike[start : start + BATCH]).to(model.device, model.dtype)
            if scored:
                model(**inputs, logits_to_keep=1, use_cache=False).logits.cpu()
            else:
                model.generate(**inputs, max_new_tokens=TOKENS, do_sample=False).cpu()
    return clock() - started


def gpu_peak(side: str) -> dict:
    """Return the peak since the last call, and free what that side has left."""
    gc.collect()
    if not torch.cuda.is_available():
        return {}
    peak = torch.cuda.max_memory_allocated()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    return {f"{side}_peak_gpu_gb": round(peak / 1e9, 1)}


def measure(family: str, count: int, folder: Path, *, full_size: bool, clock) -> dict:
    size = SIZES[family] if full_size else shrunk(SIZES[family])
    core, sentences = word_tokenizer(size.text["vocab_size"])
    device = loading.best_device(None)
    with device:
        dtype = torch.float32 if device.type == "cpu" else torch.bfloat16
        model = save_family(family, folder / "model", size, core, sentences, dtype)
    gpu_peak("setup")
    ours, requests = time_toolkit(model, memes(folder, count), folder / "run", clock)
    peaks = gpu_peak("debate")
    script = time_script(model, requests, clock)
    figures = {
        "family": family,
        "debate_seconds_a_meme": round(ours / count, 3),
        "script_seconds_a_meme": round(script / count, 3),
        "ratio": round(script / ours, 2),
    }
    return figures | peaks | gpu_peak("script")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(SIZES))
    parser.add_argument("--memes", type=int, default=4)
    parser.add_argument("--full-size", action="store_true")
    parser.add_argument("--cpu-time", action="store_true", help="on one thread, for a busy machine")
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if arguments.cpu_time:
        torch.set_num_threads(1)
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    missed = False
    for family in arguments.families or SIZES:
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(
                family, arguments.memes, Path(folder), full_size=arguments.full_size, clock=clock
            )
        print(json.dumps(figures), flush=True)
        missed |= figures["ratio"] < (2 if family in TWICE else 1)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
