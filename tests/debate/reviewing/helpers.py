"""Runs whose verdicts are written in their texts, so that a test knows what the page must show."""

import json
from pathlib import Path

import PIL.Image

import debate
from tests.debate.harness import TASK, Model, config

SPAM = TASK | {"name": "spam", "labels": ["fine", "spam"], "flagged": "spam"}


class Stated(debate.Judge):
    """Word number `word` of the text is the probability of the flagged label, or else it fails."""

    word: int = 0

    async def decide(self, case, transcript):
        try:
            chance = float(case.item.text.split()[self.word])
        except (ValueError, IndexError):
            raise debate.ItemError("The judge is down.") from None
        clear, flagged = case.labels
        return debate.Verdict.from_probabilities({clear: 1 - chance, flagged: chance}, 0.6)


def settings(model=None, **sections):
    return config(model or Model(), **{"judge": Stated()} | sections)


def judged(rows, out="run", model=None, **sections):
    """A row may be just its text. It gets the id r0, r1, ..."""
    rows = [{"text": row} if isinstance(row, str) else row for row in rows]
    source = [{"id": f"r{n}"} | row for n, row in enumerate(rows)]
    return debate.run(source, settings(model, **sections), out=out, progress=False)


def second_opinion(rows, model=None):
    """Another run, whose judge reads each text's second word."""
    return judged(rows, "other", model, judge=Stated(word=1))


def picture(name="a.png", colour="red", size=(64, 48)):
    PIL.Image.new("RGB", size, colour).save(name)
    return Path(name).resolve()


def triage(**options):
    """It reads a text's second word, clears below 0.3 and flags above 0.7."""
    rows = [{"text": f"0 0.{300 + 30 * n}", "label": "harmful"} for n in range(22)]
    rows += [{"text": f"0 0.{700 - 20 * n} w", "label": "harmless"} for n in range(22)]
    Path("val.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    limits = {"missed_harm": 0.1, "false_flags": 0.1}
    return {"judge": Stated(word=1), "validation": "val.jsonl"} | limits | options


def history(run):
    acts = debate.review_rows(run, "history")
    return [f"{act['reviewer']} {act['act']} {act['id']}" for act in acts]


def take(study, name, label="harmful"):
    """Join a study, and answer all of it."""
    study.join(name)
    while (progress := study.progress(name)).next:
        scores = dict.fromkeys(progress.next.criteria, 4)
        assert study.answer(name, progress.done, scores or label)
