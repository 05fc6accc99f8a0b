"""Small runs whose outcomes the rows themselves dictate."""

import json
import re

from click.testing import CliRunner

import debate
from debate.cli import main

TASK = {
    "name": "posts",
    "question": "Is it bad?",
    "labels": {"fine": ["ok"], "bad": ["very bad"]},
    "flagged": "bad",
}


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def labelled(labels):
    return [{"id": f"i{n}", "label": label} for n, label in enumerate(labels)]


def arguer(request):
    return debate.Reply(text="Here is my whole argument.", input_tokens=10, output_tokens=5)


class Scripted(debate.Judge):
    """Gives each item the probability of `bad` that is listed for it. None fails the item."""

    chances: tuple[float | None, ...]
    threshold: float = 0

    async def decide(self, case, transcript):
        chance = self.chances[int(re.sub(r"\D", "", case.item.id))]
        if chance is None:
            raise debate.ItemError("Scripted to fail.")
        probabilities = {"fine": 1 - chance, "bad": chance}
        return debate.Verdict.from_probabilities(probabilities, self.threshold)


def scripted_run(folder, gold, chances, *, threshold=0, rows=None, **config):
    rows = rows or [row | {"text": f"post {row['id']}"} for row in labelled(gold)]
    judge = Scripted(chances=chances, threshold=threshold)
    config = {"task": TASK, "backends": {"f": arguer}, "judge": judge} | config
    return debate.run(rows, config, out=folder, progress=False)
