"""Train the judges of harm_c.yaml on Harm-C's stored debates, or print the table of test scores.

    python -m benchmarks.harm_c HARM_C [--train NAME ...] [--work FOLDER]

`--train` makes those judges' predictions anew, as results/harm-c/NAME.test.jsonl, and resumes if it
is stopped. `best` is trained with three seeds. Without it, the table is made from those files.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean, stdev

import yaml
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from tabulate import tabulate

import debate
from debate.store.export_rows import gold_label
from debate.training.debates import read_debates, with_debates

RESULTS = Path(__file__).parent / "results" / "harm-c"
JUDGES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
TASK = debate.load_task("harmful-meme")
METRICS = ("accuracy", "macro_f1", "auroc")
BEST_SEEDS = (0, 1, 2)


def predict(name, seed, files, test, work):
    title = f"{name}-{seed}" if name == "best" else name
    checkpoint = debate.train(
        files["train"],
        {"judge": JUDGES[name], "seed": seed},
        validation=files["val"],
        debates=RESULTS / "debates",
        out=work / title,
    )
    judge = {"name": JUDGES[name]["name"], "checkpoint": checkpoint.folder}
    run = debate.run(test, {"judge": judge}, out=work / f"{title}.test")
    kept = ({key: row[key] for key in ("id", "label", "probabilities")} for row in run)
    (RESULTS / f"{title}.test.jsonl").write_text("".join(json.dumps(row) + "\n" for row in kept))


def baselines(train, test):
    def says(row, harmful, known=True):
        probabilities = {"harmless": 1 - harmful, "harmful": harmful}
        label = debate.most_probable(probabilities)
        return {"id": row.id, "label": label, "probabilities": probabilities if known else None}

    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=3))
    model.fit([row.text for row in train], [gold_label(TASK, row) == "harmful" for row in train])
    scores = model.predict_proba([row.text for row in test])[:, 1].tolist()
    return {
        "keyword": [says(row, int("trump" in row.text.lower()), known=False) for row in test],
        "tf-idf": [says(row, score) for row, score in zip(test, scores, strict=True)],
        "llm": [says(row, row.probabilities["harmful"]) for row in test],
    }


def print_table(systems, rows):
    gold = [{"id": row.id, "text": row.text, "label": gold_label(TASK, row)} for row in rows]
    ids = {row.id for row in rows}
    chosen = {name: [p for p in found if p["id"] in ids] for name, found in systems.items()}
    comparison = debate.compare(chosen, gold, task=TASK, all_pairs=True)

    def cell(entry, metric, sign=""):
        if entry.scores[metric] is None:
            return ""
        figures = (100 * x for x in (entry.scores[metric], *entry.intervals[metric]))
        return "{} [{}, {}]".format(*(format(x, f"{sign}.1f") for x in figures))

    lines = [[run.name, *(cell(run, m) for m in METRICS)] for run in comparison.runs]
    if len(best := [run.scores for run in comparison.runs if run.name.startswith("best")]) > 1:
        columns = ([100 * scores[m] for scores in best] for m in METRICS)
        lines.append(["best, mean (SD)", *(f"{fmean(c):.2f} ({stdev(c):.2f})" for c in columns)])
    for each in comparison.differences:
        if each.run == "fusion" and each.against.startswith("fusion"):
            lines.append([f"fusion less {each.against}", *(cell(each, m, "+") for m in METRICS)])
    print(tabulate(lines, [f"{len(rows)} memes", *METRICS], "github"), end="\n\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("harm_c", type=Path, help="the folder with annotations/ and images/")
    parser.add_argument("--train", nargs="+", default=[], choices=JUDGES)
    parser.add_argument("--work", type=Path, default=Path("runs/harm-c"))
    arguments = parser.parse_args()
    files = {s: arguments.harm_c / "annotations" / f"{s}.jsonl" for s in ("train", "val", "test")}
    debates = read_debates([RESULTS / "debates"], TASK)
    test = with_debates(list(debate.read_rows(files["test"])), debates)
    for name in arguments.train:
        for seed in BEST_SEEDS if name == "best" else [0]:
            predict(name, seed, files, test, arguments.work)
    if arguments.train:
        return

    train = list(debate.read_rows(files["train"]))
    systems = baselines(train, test)
    for file in sorted(RESULTS.glob("*.test.jsonl")):
        lines = file.read_text().splitlines()
        systems[file.name.removesuffix(".test.jsonl")] = list(map(json.loads, lines))
    print_table(systems, test)
    seen = {" ".join(row.text.lower().split()) for row in train}
    print_table(systems, [row for row in test if " ".join(row.text.lower().split()) not in seen])


if __name__ == "__main__":
    main()
