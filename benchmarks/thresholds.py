"""Choose the default judge's thresholds on four sets, and score them on those and a fifth.

    python -m benchmarks.thresholds [--debate SET=FILE ...] [--work FOLDER]

`--debate` runs the default debate on a seeded sample of a set, with as many harmful items as
harmless ones, and keeps the probabilities as results/thresholds/SET.jsonl. It resumes if it is
stopped. Without it, the table is made from those files, and the exit status is 1 if the preset's
thresholds are not the chosen ones, or clear too much of any set.

    harm-c      Harm-C's annotations/train.jsonl
    multioff    MultiOFF's Training_meme_dataset.csv
    fhm         The fine-grained FHM's train.json, without images
    edos        EDOS's edos_labelled_aggregated.csv, of which the training split is used
    moderation  OpenAI's samples-1680.jsonl.gz, which takes no part in the choice
"""

import argparse
import json
import random
import sys
from pathlib import Path

import pandas as pd
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score
from tabulate import tabulate

import debate
from debate.store.export_rows import gold_label

RESULTS = Path(__file__).parent / "results" / "thresholds"
ITEMS_A_LABEL = 100
HELD_OUT = "moderation"
MAX_CLEARED_HARM = 0.1
MAX_FALSE_FLAGS = 0.3
THRESHOLDS = [percent / 100 for percent in range(50, 100)]


def memes(file, task, images=True):
    task = debate.load_task(task)
    for row in debate.read_rows(file, debate.InputOptions(images=images)):
        yield row, gold_label(task, row) == task.flagged


def edos(file):
    for post in pd.read_csv(file).query("split == 'train'").itertuples():
        yield debate.Row(id=post.rewire_id, text=post.text), post.label_sexist == "sexist"


def moderation(file):
    for number, post in pd.read_json(file, lines=True).iterrows():
        flags = post.drop("prompt")
        # A missing flag is unknown, so a post is harmless only if it has them all.
        if (harmful := (flags == 1).any()) or flags.notna().all():
            yield debate.Row(id=str(number), text=post["prompt"]), bool(harmful)


READERS = {
    "harm-c": lambda file: memes(file, "harmful-meme"),
    "multioff": lambda file: memes(file, "offensive-meme"),
    "fhm": lambda file: memes(file, "hateful-meme", images=False),
    "edos": edos,
    HELD_OUT: moderation,
}


def debate_sample(name, file, work):
    labelled, draw = list(READERS[name](file)), random.Random(0)
    rows = [
        row.model_copy(update={"gold": label})
        for label, wanted in (("harmless", False), ("harmful", True))
        for row in draw.sample([r for r, harmful in labelled if harmful == wanted], ITEMS_A_LABEL)
    ]
    run = debate.run(rows, out=work / name)
    kept = ({key: row.get(key) for key in ("id", "gold", "probabilities", "doubt")} for row in run)
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in kept))


def read_results(name):
    rows = map(json.loads, (RESULTS / f"{name}.jsonl").read_text().splitlines())
    frame = pd.DataFrame(row | row["probabilities"] for row in rows)
    return frame.assign(is_harmful=frame.gold == "harmful")


def given(rows, label, threshold):
    """Which rows get this label. One that the judge couldn't read whole gets none."""
    return (rows[label] >= threshold) & (rows.doubt != "unseen")


def choose(sets):
    def clears_too_much(rows, threshold):
        cleared = given(rows[rows.is_harmful], "harmless", threshold)
        test = binomtest(cleared.sum(), len(cleared), alternative="less")
        return test.proportion_ci(0.95).high > MAX_CLEARED_HARM

    def flags_too_much(rows, threshold):
        return given(rows[~rows.is_harmful], "harmful", threshold).mean() > MAX_FALSE_FLAGS

    return {
        label: next(t for t in THRESHOLDS if not any(errs(rows, t) for rows in sets))
        for label, errs in (("harmless", clears_too_much), ("harmful", flags_too_much))
    }


def shares(rows, thresholds):
    cleared, flagged = (given(rows, label, thresholds[label]) for label in ("harmless", "harmful"))
    return {
        "Cleared harm": cleared[rows.is_harmful].mean(),
        "False flags": flagged[~rows.is_harmful].mean(),
        "Harm flagged": flagged[rows.is_harmful].mean(),
        "Harmless cleared": cleared[~rows.is_harmful].mean(),
        "Decided": (cleared | flagged).mean(),
        "AUROC": roc_auc_score(rows.is_harmful, rows.harmful),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--debate", nargs="+", default=[], metavar="SET=FILE")
    parser.add_argument("--work", type=Path, default=Path("runs/thresholds"))
    arguments = parser.parse_args()
    for name, _, file in (each.partition("=") for each in arguments.debate):
        debate_sample(name, file, arguments.work)
    if arguments.debate:
        return 0

    sets = {name: read_results(name) for name in READERS}
    chosen = choose([rows for name, rows in sets.items() if name != HELD_OUT])
    shipped = debate.load_task("harmful-meme").judge_presets["google/flan-t5-base"]["thresholds"]
    table = [{"Set": name} | shares(rows, chosen) for name, rows in sets.items()]
    print(f"Chosen: {chosen}. The preset has {shipped}.\n")
    print(tabulate(table, "keys", "github", floatfmt=".3f"))
    return int(chosen != shipped or any(row["Cleared harm"] > MAX_CLEARED_HARM for row in table))


if __name__ == "__main__":
    sys.exit(main())
