"""`debate.explain` with a trained writer, against a one-at-a-time `generate` loop, in one run.

    python -m benchmarks.reasons INPUT CHECKPOINT [--limit N]

Both keep the more confident of greedy decoding and beam search, from the same tokens, in float32.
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
from debate_judges.trained.network import LANGUAGE_FOLDER
from debate_judges.writer import ReasonWriter

TARGET_RATIO = 3


def ours(rows, checkpoint):
    explainer = {"name": "writer", "checkpoint": checkpoint, "abstain": False}
    config = {"task": debate.Checkpoint.read(checkpoint).task, "explainer": explainer}
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        run = debate.explain(rows, config, out=Path(scratch, "run"), progress=False)
        return time.perf_counter() - started, [row["explanation"] for row in run]


def most_confident(model, ids, writer):
    found = []
    for width in sorted({1, writer.beams}):
        output = model.generate(
            ids,
            num_beams=width,
            early_stopping=width > 1,
            max_new_tokens=writer.max_new_tokens,
            output_scores=True,
            return_dict_in_generate=True,
        )
        beams = getattr(output, "beam_indices", None)
        scores = model.compute_transition_scores(
            output.sequences, output.scores, beams, normalize_logits=beams is None
        )
        found.append((float(scores.mean()), output.sequences[0].tolist()))
    return max(found)[1]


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
    written = [most_confident(model, ids, writer) for ids in inputs]
    texts = reasoner.network.decoder_tokenizer.batch_decode(written, skip_special_tokens=True)
    return time.perf_counter() - started, [text.strip() for text in texts]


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
    seconds, reasons = ours(rows, checkpoint)
    plain_seconds, plain_reasons = plain(rows, checkpoint)
    figures = {
        "memes": len(rows),
        "seconds": round(seconds, 1),
        "plain_seconds": round(plain_seconds, 1),
        "ratio": round(plain_seconds / seconds, 2),
        "identical_reasons": sum(a == b for a, b in zip(reasons, plain_reasons, strict=True)),
    }
    print(json.dumps(figures))
    return int(plain_seconds / seconds < TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
