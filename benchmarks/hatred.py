"""The table of reasons on HatReD's test split: two baselines, and any files of predictions.

    python -m benchmarks.hatred HATRED "Seed 0=benchmarks/results/hatred/best-0.test.jsonl"

HATRED is the folder that holds `annotations`. The baselines are chosen on the training split.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from tabulate import tabulate

import debate
from debate.evaluation.defaults import BERTSCORE_MODEL
from debate.evaluation.tables import title, with_interval

METRICS = ("bleu", "rouge_l", "harmonic_mean", "bertscore_f1", "target_accuracy", "distinct")
CANDIDATE_SENTENCES = 20
VALIDATION_STEP = 5
"""Choices are scored on every fifth training meme."""
QUERIES: dict[str, Callable[[debate.Row], list[str]]] = {
    "text": lambda row: [row.text],
    "text and caption": lambda row: [row.text, *row.context.values()],
    "text, caption, entities and tags": lambda row: [
        row.text,
        *row.context.values(),
        *row.values(["entities", "tags"]).values(),
    ],
}


def quality(explanations: Sequence[str], rows: Sequence[debate.Row]) -> float:
    return debate.overlap_scores(explanations, [row.references for row in rows])["harmonic_mean"]


def constant_sentence(train: list[debate.Row]) -> str:
    """The best of the training reasons that are most like all the others."""
    reasons = [reason for row in train for reason in row.references]
    vectors = TfidfVectorizer(ngram_range=(1, 2), use_idf=False).fit_transform(reasons)
    likeness = vectors @ np.asarray(vectors.mean(axis=0)).ravel()
    ranked = dict.fromkeys(reasons[n] for n in np.argsort(-likeness, kind="stable"))
    held = train[::VALIDATION_STEP]
    return max(list(ranked)[:CANDIDATE_SENTENCES], key=lambda s: quality([s] * len(held), held))


def nearest_reasons(
    known: list[debate.Row], rows: list[debate.Row], query: str, longest: int
) -> list[str]:
    def texts(rows: list[debate.Row]) -> list[str]:
        return [" ".join(QUERIES[query](row)) for row in rows]

    vectorizer = TfidfVectorizer(ngram_range=(1, longest), sublinear_tf=True)
    vectors = vectorizer.fit_transform(texts(known))
    nearest = (vectorizer.transform(texts(rows)) @ vectors.T).toarray().argmax(axis=1)
    return [known[n].references[0] for n in nearest]


def nearest_neighbour(train: list[debate.Row], test: list[debate.Row]) -> list[str]:
    held = train[::VALIDATION_STEP]
    rest = [row for n, row in enumerate(train) if n % VALIDATION_STEP]
    query, longest = max(
        product(QUERIES, (1, 2)), key=lambda way: quality(nearest_reasons(rest, held, *way), held)
    )
    print(f"Neighbours are found by {query}, with n-grams up to {longest}.", file=sys.stderr)
    return nearest_reasons(train, test, query, longest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("hatred", type=Path)
    parser.add_argument("predictions", nargs="*", metavar="NAME=FILE")
    parser.add_argument("--fhm", type=Path, help="FHM's folder, if it is not beside HatReD's")
    parser.add_argument("--bertscore", nargs="?", const=BERTSCORE_MODEL, metavar="MODEL")
    arguments = parser.parse_intermixed_args()
    files = {name: file for name, _, file in (p.rpartition("=") for p in arguments.predictions)}
    if "" in files or not all(Path(file).exists() for file in files.values()):
        parser.error("give each of the predictions as NAME=FILE, with a file that exists")

    options = debate.InputOptions(images=False, text_from=arguments.fhm)
    train, test = (
        list(debate.read_rows(arguments.hatred / f"annotations/fhm_{s}_reasonings.jsonl", options))
        for s in ("train", "test")
    )
    baselines = {
        "One constant sentence": [constant_sentence(train)] * len(test),
        "Nearest training meme, by TF-IDF": nearest_neighbour(train, test),
    }
    systems = {
        name: [{"id": row.id, "explanation": text} for row, text in zip(test, texts, strict=True)]
        for name, texts in baselines.items()
    }
    metrics = [name for name in METRICS if arguments.bertscore or "bertscore" not in name]
    rows = []
    for name, source in [*systems.items(), *files.items()]:
        report = debate.evaluate(source, test, bertscore=arguments.bertscore or False)
        if report.with_references != len(test):
            sys.exit(f"{name} covers {report.with_references} of the {len(test)} test memes.")
        cells = (with_interval(getattr(report, m), report.intervals[m], ".3f") for m in metrics)
        rows.append([name, *cells])
        for note in report.notes:
            print(f"{name}: {note}", file=sys.stderr)
    print(tabulate(rows, ["System", *map(title, metrics)], tablefmt="pipe"))
    model = f" BERTScore is from {arguments.bertscore}, rescaled." * bool(arguments.bertscore)
    print(f"\n{len(test)} memes, with 95% bootstrap intervals.{model}")


if __name__ == "__main__":
    try:
        main()
    except debate.DebateError as error:
        sys.exit(str(error))
