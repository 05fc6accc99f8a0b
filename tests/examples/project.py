"""The files that the manual supposes its reader has. Each is made when an example names it."""

import csv
import json
import re
import shutil
from pathlib import Path

import yaml
from PIL import Image

import debate
from tests.examples.pages import EXAMPLES, ROOT

ROWS = 6
REASON = "it mocks the cats"


def memes(name, count=ROWS):
    """Labelled rows, with every column that some example reads."""
    Path("images").mkdir(exist_ok=True)
    rows = []
    for n in range(count):
        image = Path("images", f"{name}-{n}.png").absolute()
        Image.new("RGB", (32, 32), (n % 2 * 200, n, sum(name.encode()) % 256)).save(image)
        text = f"a post about {'dogs' if n % 2 else 'Muslims'} {name} {n}"
        row = {"id": str(40 + n), "image": str(image), "text": text, "label": n % 2}
        rows.append(row | {"source": f"site-{n // 3}", "references": [REASON], "reports": "Two"})
    return rows


def write(file, rows):
    file = Path(file)
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", newline="", encoding="utf-8") as opened:
        if file.suffix != ".csv":
            return opened.writelines(json.dumps(row) + "\n" for row in rows)
        writer = csv.DictWriter(opened, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def reshaped(shape, name="test"):
    return lambda file: write(file, [shape(row) for row in memes(name)])


def config(**sections):
    return lambda file: file.write_text(yaml.safe_dump(sections))


def a_run(config=None, *, of="test", count=ROWS):
    return lambda out: debate.run(memes(of, count), config, out=out, progress=False)


def a_checkpoint(what, task="harmful-meme"):
    def train(out):
        section = "explainer" if what == "writer" else "judge"
        entry = {"name": what} | ({"training": {"epochs": 1}} if what != "probe" else {})
        debate.train(memes("trained on"), {"task": task, section: entry}, out=out, progress=False)

    return train


def hatred(file):
    texts = reshaped(lambda r: {"id": r["id"], "img": f"img/{r['id']}.png", "text": r["text"]})
    texts("hatred/fhm/train.jsonl")
    reasons = {"target": ["the cats"], "reasonings": [REASON]}
    reshaped(lambda r: {"id": r["id"], "img": f"{r['id']}.png"} | reasons)(file)


def a_sample(out):
    tasks = ["hateful-meme", "misogynous-meme"]
    rows = [row | dict.fromkeys(tasks, row["label"]) for row in memes("sample")]
    debate.run(rows, {"task": tasks}, out=out, progress=False)


def a_folder(folder):
    folder.mkdir()
    for row in memes("folder"):
        shutil.copy(row["image"], folder)


def harm_c(row):
    labels = ["very harmful" if row["label"] else "not harmful"]
    return {"id": row["id"], "image": row["image"], "labels": labels, "text": row["text"]}


CATEGORIES = [
    {"extends": "moderation", "name": name, "policy": name} for name in ("spam", "threats")
]
RATING = {"source": "llava", "criterion": "readability"}
PROBE = {"name": "probe", "checkpoint": "checkpoints/probe"}

# The first pattern that matches a whole word makes it.
MAKERS = {
    r"examples": lambda folder: shutil.copytree(EXAMPLES, folder),
    r"benchmarks/sweeps": lambda path: shutil.copytree(ROOT / path, path),
    r"debate_second_thoughts\.py": lambda file: shutil.copy(EXAMPLES / "protocol" / file, file),
    r"meme\.png": lambda file: shutil.copy(memes("one")[0]["image"], file),
    r"memes/": a_folder,
    r"verses\.poem": lambda file: file.write_text("Roses are red\n"),
    r"harm-c/annotations/\w+\.jsonl": reshaped(harm_c),
    r"hatred/annotations/\w+\.jsonl": hatred,
    r"dev_seen\.json": reshaped(lambda r: {"id": r["id"], "img": "a.png", "text": r["text"]}),
    r"training\.csv": reshaped(
        lambda r: {"file_name": r["image"], "misogynous": r["label"], "Text Transcription": "Hm"}
    ),
    r"headless\.csv": lambda file: file.write_text("1,Good morning\n"),
    r"gsm8k\.jsonl": reshaped(lambda r: {"question": r["text"], "answer": "2+2=4\n#### 4"}),
    r"gpqa\.csv": reshaped(
        lambda r: (
            {"Question": r["text"], "Correct Answer": "four"}
            | {f"Incorrect Answer {n}": n for n in "123"}
        )
    ),
    r"posts\.csv": reshaped(lambda r: {"id": r["id"], "body": r["text"], "label": r["label"]}),
    r"labels\.csv": reshaped(lambda r: {"id": r["id"], "verdict": r["label"]}),
    r"theirs\.jsonl": reshaped(lambda r: {"id": r["id"], "label": "harmful"}),
    r"reasons\.jsonl": reshaped(lambda r: {"id": r["id"], "explanation": REASON}),
    r"test-arguments\.jsonl": reshaped(lambda r: {"id": r["id"], "harmful": "A", "harmless": "B"}),
    r"people\.csv": lambda file: write(
        file,
        [
            RATING | {"id": 40 + n, "rater": r, "score": 1 + n % 5}
            for n in range(ROWS)
            for r in "ab"
        ],
    ),
    r"(memes|test|train|val|new|labelled|hateful|monday|tuesday)\.jsonl": lambda file: write(
        file, memes(file.stem)
    ),
    r"(monday|tuesday)\.csv": lambda file: write(
        file, [{key: row[key] for key in ("id", "text", "image")} for row in memes(file.stem)]
    ),
    r"triage\.yaml": lambda file: (
        config(triage={"judge": PROBE, "validation": "val.jsonl"})(file),
        provide(file.read_text()),
    ),
    r"(debate|other|rater)\.yaml": config(backends={"m": {"provider": "openai", "model": "m"}}),
    r"checkpoints/probe": a_checkpoint("probe"),
    r"checkpoints/hateful": a_checkpoint("probe", "hateful-meme"),
    r"checkpoints/misogynous": a_checkpoint("probe", "misogynous-meme"),
    r"checkpoints/writer": a_checkpoint("writer", "hateful-meme"),
    r"runs/posts": a_run({"task": CATEGORIES}),
    r"runs/sample": a_sample,
    r"runs/direct": a_run({"protocol": "direct"}),
    r"runs/(test|memes|dialectic|llava|gpt|other)": a_run(),
}


def provide(example):
    """Make what an example reads. What it writes, after `-o`, `out=` or `>`, is its own job."""
    written = re.findall(r"""(?:-o |out=|> )["']?([\w./-]+)""", example)
    for word in re.findall(r"[\w./-]+", example):
        for name in (word, *map(str, Path(word).parents)):
            maker = next((m for pattern, m in MAKERS.items() if re.fullmatch(pattern, name)), None)
            if maker and word not in written and not Path(name).exists():
                maker(Path(name))
