"""What the recorder and the tests of the stored formats share."""

import json
import math
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import debate

HERE = Path(__file__).parent
HOME = "/project"
"""Where the stored runs say that they were made."""
REVIEW_EXPORTS = ("labels", "history", "study", "ratings")
TRAINED = {"probe": "judge", "fusion": "judge", "writer": "explainer"}
_HOLD_PATHS = {"meta": "value", "items": "row", "results": "result", "calls": "request"}


def read_json(file):
    return json.loads(file.read_text("utf-8"))


def rehome(run, old, new):
    """Make it as if the run had been made in another folder."""
    with closing(sqlite3.connect(run / "run.sqlite", isolation_level=None)) as database:
        for table, column in _HOLD_PATHS.items():
            update = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
            database.execute(update, [f"{old}/", f"{new}/"])
        database.execute("VACUUM")


def contents(folder):
    """All that a run holds, as its readers give it."""
    run = debate.Run(folder)
    calls = [
        [[message.text for message in request.messages], reply.text, reply.scores]
        for _, results in run.all_records()
        for result in results.values()
        for request, reply in run.calls(result)
    ]
    found = {"export": list(run), "calls": calls, "triage": run.meta["triage"]}
    found |= {what: debate.review_rows(run, what) for what in REVIEW_EXPORTS}
    return json.loads(json.dumps(found).replace(f"{Path.cwd()}/", f"{HOME}/"))


def in_float32():
    """So that the outputs are the same on every CPU."""
    return patch("debate_transformers.loading.has_fast_bfloat16", lambda device: False)


def outputs(name, out):
    """The log-odds or reasons that a checkpoint in the working folder gives its posts."""
    entry = {"name": name, "checkpoint": name, "device": "cpu"}
    config = {"task": "task.yaml", TRAINED[name]: entry}
    if name == "writer":
        rows = debate.explain("posts.jsonl", config, out=out, progress=False)
        return [row["explanation"] for row in rows]
    config |= {"protocol": "direct", "backends": {"unused": lambda request: ""}}
    rows = debate.run("posts.jsonl", config, out=out, progress=False)
    odds = (row["probabilities"]["harmful"] / row["probabilities"]["harmless"] for row in rows)
    return [math.log(each) for each in odds]


def part_of(old, new):
    """`new`, less the keys that `old` lacks. A later release may add to a row."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: part_of(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(part_of, old, new))
    return new


def on_disk():
    """The working folder's files, less locks and the scratch files of SQLite's readers."""
    files = (file for file in Path().rglob("*") if file.is_file() and file.stat().st_size)
    return {file: file.read_bytes() for file in files if not file.name.endswith("-shm")}
