"""Simulate a review of Harm-C's training split, in `debate teach`'s order and in a random one.

    python -m benchmarks.few_labels HARM_C [--split val|test] [--features FOLDER]

The split's own labels stand in for the reviewer. Each line is a probe's macro-F1 over 10 seeds.
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from tabulate import tabulate

import debate
from debate.store.export_rows import gold_label
from debate.training.lessons import interleaved, split_pool
from debate_judges.precedent_source import as_item
from debate_judges.probe import Probe
from debate_judges.teaching import most_instructive
from debate_judges.trained.classifier import Classifier, Points, cross_validate
from debate_judges.trained.features import joined, post_views, view_mean
from debate_judges.trained.sight import Sight
from debate_judges.trained.towers import Towers

TASK, PROBE, SEEDS = debate.load_task("harmful-meme"), Probe(), range(10)


def read_split(file, sight):
    rows = list(debate.read_rows(file))
    gold = np.array([gold_label(TASK, row) == TASK.flagged for row in rows], int)
    return post_views([sight], [as_item(row) for row in rows]), gold


def points(views, gold, rows):
    """Centre some rows on their own means, as training and `teach` do."""
    means = [view_mean(view[rows]) for view in views]
    features = joined([view[rows] for view in views], means)
    return Points(features, np.array(rows), gold[rows], np.ones(len(rows))), means


def review(views, gold, seed, count):
    """Return the rows in the order of their review, and those that may only validate."""
    candidates, apart = ([*map(int, ids)] for ids in split_pool(map(str, range(len(gold))), seed))
    pool = points(views, gold, candidates)[0]
    chosen = most_instructive(pool.features, pool.keys, np.zeros(len(candidates), bool), count)
    return list(islice(interleaved(pool.keys[chosen].tolist(), apart), count)), set(apart)


def macro_f1(views, gold, rows, scored, seed):
    train, means = points(views, gold, rows)
    classifier = Classifier.fit(train, cross_validate(train, PROBE.neighbours, seed)[0])
    logits = classifier.logits(joined(scored[0], means), -1 - scored[1], PROBE.neighbours)
    return 100 * f1_score(scored[1], logits.argmax(1), average="macro")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--features", type=Path, default=Path("checkpoints/features"))
    args = parser.parse_args()
    sight = Sight(Towers(PROBE.encoders[0]), args.features, keep=True, progress=True)
    views, gold = read_split(args.data / "annotations/train.jsonl", sight)
    scored = read_split(args.data / f"annotations/{args.split}.jsonl", sight)
    scores = {}
    for seed in SEEDS:
        order, sample = review(views, gold, seed, 125)
        shuffled = np.random.default_rng(seed).permutation(len(gold)).tolist()
        for name, rows in {
            "100 random": shuffled[:100],
            "100 in order: 80 to train, 20 apart": [r for r in order[:100] if r not in sample],
            "125 in order: 100 to train, 25 apart": [r for r in order[:125] if r not in sample],
        }.items():
            scores.setdefault(name, []).append(macro_f1(views, gold, rows, scored, seed))
    lines = [[name, np.mean(each), np.std(each, ddof=1)] for name, each in scores.items()]
    print(tabulate(lines, ["Labels", "Macro-F1", "Standard deviation"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
