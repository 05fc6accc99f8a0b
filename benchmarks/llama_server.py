"""Memes a second on the embedded backend and on a tuned llama-server, in one run.

    python -m benchmarks.llama_server INPUT [--limit 64] [--max-tokens 24] [--slots 8]

Both debate with SmolVLM-256M, one 512-pixel tile, the same prompts and prefill, and the same cap
on a reply. No judge is called, since a server can't score labels from logits. The embedded time
includes importing torch and loading the model; the server is up beforehand.
"""

import argparse
import asyncio
import json
import os
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import psutil
from pydantic import PrivateAttr

import debate
from debate_openai.backend import OpenAIBackend
from scripts import services

# One tile is 64 tokens, so a larger gap between the prompts means another tile count.
MAX_PROMPT_GAP = 16
CONTEXT_PER_SLOT = 1024


class OneImageAtATime(OpenAIBackend):
    """Sends a meme's two calls in turn, so that the second finds the image in a slot's cache.

    Sent at once they go to two slots, and the server runs the vision tower twice.
    """

    _turns: defaultdict = PrivateAttr(default_factory=lambda: defaultdict(asyncio.Lock))

    async def start(self) -> debate.Capabilities:
        return replace(await super().start(), items_at_once=self.concurrency // 2)

    async def complete(self, request: debate.Request) -> debate.Reply:
        async with self._turns[tuple(request.images)]:
            return await super().complete(request)


class NoJudge(debate.Judge):
    async def decide(self, case: debate.Case, transcript: debate.Transcript) -> debate.Verdict:
        return debate.Verdict(reason="Only the debate is timed.")


def compare(source: Path, limit: int = 64, max_tokens: int = 24, slots: int = 8) -> dict:
    services.install()
    threads = psutil.cpu_count(logical=False) or os.cpu_count()
    flags = ["--parallel", slots, "--ctx-size", slots * CONTEXT_PER_SLOT, "--threads", threads]
    flags += ["--flash-attn", "on", "--cache-prompt", "--cont-batching"]
    with services.llama_server(*flags) as url:
        backend = OneImageAtATime(
            model=services.VISION_MODEL,
            base_url=url,
            prefill=True,
            concurrency=2 * slots,
            max_image_side=512,
            timeout=None,
        )
        served = _time(source, limit, max_tokens, backend)
    local = {"provider": "transformers", "model": services.VISION_MODEL}
    embedded = _time(source, limit, max_tokens, local)
    if abs(embedded["mean_input_tokens"] - served["mean_input_tokens"]) > MAX_PROMPT_GAP:
        sys.exit(f"The prompts differ in length, so the tiles do too: {embedded} and {served}")
    return {
        "embedded": embedded,
        "llama_server": served | {"flags": " ".join(map(str, flags))},
        "ratio": round(served["seconds"] / embedded["seconds"], 2),
    }


def _time(source: Path, limit: int, max_tokens: int, backend: object) -> dict:
    config = {
        "backends": {"timed": backend},
        "debaters": {"max_tokens": max_tokens},
        "judge": NoJudge(),
        "enrichers": [],
    }
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        run = debate.run(source, config, out=Path(folder) / "run", limit=limit)
        seconds = time.perf_counter() - started
        if not run.summary.complete:
            sys.exit(f"Some memes were not debated: {run.summary.counts}")
        replies = [reply for _, result in run.records() for _, reply in run.calls(result)]
    memes = sum(run.summary.counts.values())
    return {
        "memes": memes,
        "seconds": round(seconds, 2),
        "memes_per_second": round(memes / seconds, 4),
        "mean_input_tokens": round(fmean(reply.input_tokens for reply in replies), 1),
        "mean_output_tokens": round(fmean(reply.output_tokens for reply in replies), 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("source", type=Path, metavar="INPUT")
    parser.add_argument("--limit", type=int, default=64)
    parser.add_argument("--max-tokens", type=int, default=24)
    parser.add_argument("--slots", type=int, default=8)
    services.stop_servers_on_signals()
    print(json.dumps(compare(**vars(parser.parse_args())), indent=2))
