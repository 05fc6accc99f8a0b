"""`debate.explain` with a trained writer, against a one-at-a-time `generate` loop, in one run.

    python -m benchmarks.reasons INPUT CHECKPOINT [--limit N]

Both start from the same tokens, search greedily and with beams, draw as many samples, and keep the
draft that agrees most with those. The loop is in float32, and draws other samples.
Both times include loading the weights, but not importing torch. Ours also includes retrieval and
the run's store. The exit status is 1 if ours is less than three times as fast.
"""

import argparse
import json
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import torch
import transformers

import debate
from debate_judges.trained.agreement import most_agreed
from debate_judges.trained.network import LANGUAGE_FOLDER
from debate_judges.trained.search import MIN_SAMPLED_PROBABILITY
from debate_judges.writer import ReasonWriter

TARGET_RATIO = 3


def ours(rows, checkpoint):
    explainer = {"name": "writer", "checkpoint": checkpoint, "abstain": False}
    config = {"task": debate.Checkpoint.read(checkpoint).task, "explainer": explainer}
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        debate.explain(rows, config, out=Path(scratch, "run"), progress=False)
        return time.perf_counter() - started


def most_agreed_by_generate(model, ids, reasoner):
    def write(**settings):
        rows = model.generate(ids, max_new_tokens=reasoner.writer.max_new_tokens, **settings)
        return [tuple(row[row != model.config.pad_token_id].tolist()) for row in rows]

    beams = reasoner.writer.beams
    searched = write() + write(num_beams=beams, num_return_sequences=beams, early_stopping=True)
    sampled = write(
        do_sample=True,
        epsilon_cutoff=MIN_SAMPLED_PROBABILITY,
        num_return_sequences=reasoner.samples,
    )
    return most_agreed(searched + sampled, sampled)


def plain(rows, checkpoint):
    writer = ReasonWriter(checkpoint=checkpoint)
    reasoner, device = writer.reasoner, writer.reasoner.network.device
    items = [
        debate.Item(id=r.id, text=r.text, context=r.context, evidence=r.values(writer.evidence))
        for r in rows
    ]
    inputs = [torch.tensor([each.ids], device=device) for each in reasoner.encode(items)]
    started = time.perf_counter()
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        checkpoint / LANGUAGE_FOLDER, use_kernels=False
    )
    model.to(device)
    for ids in inputs:
        reasoner.network.decoder_tokenizer.decode(most_agreed_by_generate(model, ids, reasoner))
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("input", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--limit", type=int)
    arguments = parser.parse_args()
    source = debate.read_rows(arguments.input, debate.InputOptions(images=False))
    rows, checkpoint = list(islice(source, arguments.limit)), arguments.checkpoint.resolve()
    # Whichever side went first would otherwise pay for the imports and a cold disk.
    ours(rows[:1], checkpoint)
    seconds = ours(rows, checkpoint)
    plain_seconds = plain(rows, checkpoint)
    figures = {
        "memes": len(rows),
        "seconds": round(seconds, 1),
        "plain_seconds": round(plain_seconds, 1),
        "ratio": round(plain_seconds / seconds, 2),
    }
    print(json.dumps(figures))
    return int(plain_seconds / seconds < TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
