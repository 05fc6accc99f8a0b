"""The fusion judge's training against a plain loop, and its judging, in one run.

    python -m benchmarks.training HARM_C [--steps 10] [--checkpoint PATH]

Both train flan-t5-small with SigLIP on the same batches of 32 memes, with dropout and AdamW. The
plain loop is float32, pads to 512 tokens and runs the vision tower each step. Ours has the features
cached, and is run in a process of its own to measure its memory. With a checkpoint, `debate run` on
stored debates is timed too, start-up included. The exit status is 1 if a target is missed.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import debate
from debate.store.export_rows import gold_label
from debate.training.debates import read_debates, with_debates

DEBATES = Path(__file__).parent / "results" / "harm-c" / "debates"
TASK = debate.load_task("harmful-meme")
BATCH = 32
# Gradients add up over smaller passes, so that the padded batch fits in memory.
PLAIN_PASS = 8
TARGET_RATIO = 5
TARGET_GB = 8


def rows_of(harm_c, split):
    rows = list(debate.read_rows(harm_c / "annotations" / f"{split}.jsonl"))
    return [row for row in with_debates(rows, read_debates([DEBATES], TASK)) if row.turns]


def set_up(harm_c, steps, scratch):
    from debate_judges.fusion import FusionJudge
    from debate_judges.trained.labeller import new_labeller

    examples = [
        debate.Example(
            item=debate.Item(id=row.id, text=row.text, image=debate.Image.from_path(row.image)),
            gold=gold_label(TASK, row),
            turns=row.turns,
            probabilities=row.probabilities,
        )
        for row in random.Random(0).sample(rows_of(harm_c, "train"), steps * BATCH)
    ]
    job = debate.TrainingJob(TASK, examples, examples[:1], scratch, scratch)
    return new_labeller(FusionJudge(), job), job


def ours(harm_c, steps, scratch):
    from debate_judges.trained.labeller import Labelling
    from debate_judges.trained.loop import Trainer

    labeller, job = set_up(harm_c, steps, scratch)
    objective = Labelling(labeller, job)
    trainer = Trainer(labeller.network, objective, labeller.judge.training, job)
    started = time.perf_counter()
    lengths = objective.start_epoch(random.Random(0))
    for step in range(steps):
        trainer.step(range(step * BATCH, (step + 1) * BATCH), lengths)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - started, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def plain(harm_c, steps, scratch):
    import torch
    import transformers

    from debate_judges.trained.network import Inputs

    labeller, job = set_up(harm_c, steps, scratch)
    network, judge = labeller.network.train(), labeller.judge
    tower = transformers.AutoModel.from_pretrained(judge.vision, use_kernels=False).vision_model
    tower.to(network.device)
    optimizer = torch.optim.AdamW(network.parameters(), 3e-4)
    started = time.perf_counter()
    for start in range(0, steps * BATCH, PLAIN_PASS):
        batch = job.train[start : start + PLAIN_PASS]
        texts = [" ".join(judge.passages(example, labeller.labels)) for example in batch]
        words = network.tokenizer(
            texts, padding="max_length", max_length=512, truncation=True, return_tensors="pt"
        ).to(network.device)
        pixels = torch.stack(
            [labeller.sight.towers.pixels(example.item.image) for example in batch]
        )
        with torch.no_grad():
            patches = tower(pixels.to(network.device)).last_hidden_state
        inputs = Inputs(words["input_ids"], words["attention_mask"], patches)
        gold = [labeller.labels.index(example.gold) for example in batch]
        (labeller.losses(inputs, gold).sum() / BATCH).backward()
        if (start + PLAIN_PASS) % BATCH == 0:
            optimizer.step()
            optimizer.zero_grad()
    return time.perf_counter() - started


def judging_seconds(rows, checkpoint, scratch):
    source = scratch / f"{len(rows)}.jsonl"
    kept = {"id", "text", "image", "turns", "probabilities"}
    source.write_text("".join(row.model_dump_json(include=kept) + "\n" for row in rows))
    name = debate.Checkpoint.read(checkpoint).options["name"]
    command = [sys.executable, "-m", "debate", "run", source, "-o", source.stem + name]
    command += ["--set", f"judge.name={name}", "--set", f"judge.checkpoint={checkpoint.resolve()}"]
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, cwd=scratch)
    return round(time.perf_counter() - started, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("harm_c", type=Path, help="the folder with annotations/ and images/")
    parser.add_argument("--steps", type=int, default=10, help="0 times only the judging")
    parser.add_argument("--checkpoint", type=Path, action="append", default=[])
    arguments = parser.parse_args()
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if memes := arguments.steps * BATCH:
            with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
                given = arguments.harm_c, arguments.steps, scratch
                seconds, peak_gb = pool.submit(ours, *given).result()
                plain_seconds = pool.submit(plain, *given).result()
            figures = {
                "seconds_a_meme": round(seconds / memes, 3),
                "plain_seconds_a_meme": round(plain_seconds / memes, 3),
                "ratio": round(plain_seconds / seconds, 1),
                "peak_gb": round(peak_gb, 2),
            }
            print(json.dumps(figures), flush=True)
            missed = plain_seconds / seconds < TARGET_RATIO or peak_gb > TARGET_GB
        test = rows_of(arguments.harm_c, "test")
        for checkpoint in arguments.checkpoint:
            timed = {n: judging_seconds(test[:n], checkpoint, scratch) for n in (1, len(test))}
            print(json.dumps({"checkpoint": checkpoint.name, "seconds_by_memes": timed}))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
