"""Rows without ids are the same items, in whatever order each run or gold file has them."""

import PIL.Image
import pytest

import debate
from debate.evaluation.rating.sources import line_up, read_writers
from tests.debate.evaluation.helpers import TASK, arguer, write

POSTS = [{"text": f"{label} {n}", "label": label} for n, label in enumerate(["bad", "fine"] * 2)]


class Literal(debate.Judge):
    """Flags an item that has the word "bad" in its text, its columns or its picture's folder."""

    async def decide(self, case, transcript):
        item = case.item
        said = [item.text, *item.context.values(), *(i.path.split("/")[-2] for i in item.images)]
        return debate.Verdict(label="bad" if "bad" in " ".join(said) else "fine")


def config(**task):
    return {"task": TASK | task, "backends": {"f": arguer}, "judge": Literal(), "enrichers": []}


def run(rows, folder, **task):
    return debate.run(rows, config(**task), out=folder, progress=False)


@pytest.fixture
def in_class_folders(tmp_path):
    for label, colour in (("bad", "red"), ("fine", "blue")):
        (tmp_path / label).mkdir()
        PIL.Image.new("RGB", (4, 4), colour).save(tmp_path / label / "1.png")
    return [{"image": str(tmp_path / label / "1.png"), "label": label} for label in ("bad", "fine")]


def test_pictures_of_one_name_are_told_apart_by_their_folders(tmp_path, in_class_folders):
    finished = run(in_class_folders, tmp_path / "run")
    assert debate.evaluate(finished, in_class_folders[::-1]).accuracy == 1


@pytest.mark.parametrize(
    ("bad", "fine"),
    [
        ({"text": "bad"}, {"text": "BAD"}),
        ({"text": "Well?", "thread": "bad"}, {"text": "Well?", "thread": "calm"}),
        ({"text": "Well?", "caption": "bad"}, {"text": "Well?", "caption": "calm"}),
    ],
)
def test_rows_that_read_alike_are_told_apart_by_their_details(tmp_path, bad, fine):
    rows = [bad | {"label": "bad"}, fine | {"label": "fine"}]
    columns = ["thread"] if "thread" in bad else []
    first, gold = ([{"n": n} | row for n, row in enumerate(each)] for each in (rows, rows[::-1]))
    if not columns:
        gold = [row | {"n": 7} for row in gold]
    assert debate.evaluate(run(first, tmp_path / "run", columns=columns), gold).accuracy == 1


def test_runs_in_different_orders_are_compared_and_share_their_reviews(tmp_path):
    first, second = run(POSTS, tmp_path / "a"), run(POSTS[::-1], tmp_path / "b")
    debate.add_review(second, "1", "bad")
    comparison = debate.compare([first, second])
    assert [each.scores["accuracy"] for each in comparison.runs] == [0.75, 0.75]
    assert (comparison.differences[0].wins, comparison.differences[0].losses) == (0, 0)


def test_a_sweep_goes_on_after_a_row_is_added_on_top(tmp_path):
    def sweep(rows, seeds, **options):
        file = {"input": write(tmp_path / "in.jsonl", rows), "config": config(), "seeds": seeds}
        return debate.sweep(file, out=tmp_path / "sweep", progress=False, **options)

    sweep(POSTS, [0, 1])
    rows = [{"text": "wrongly labelled", "label": "bad"}, *POSTS]
    assert [each.scores["accuracy"] for each in sweep(rows, [0, 1, 2], limit=2).runs] == [0.5] * 3


def test_each_explanation_is_rated_beside_its_own_picture(in_class_folders):
    rows = [row | {"explanation": row["label"]} for row in in_class_folders]
    writers = list(read_writers({"a": rows, "b": rows[::-1]}, [], None).values())
    for item in line_up(writers, [], None):
        assert [writer.texts[item.id] for writer in writers] == [item.gold] * 2


def test_a_stray_gold_leaves_an_export_on_its_scale(tmp_path):
    rows = [{"text": f"essay {n}", "label": gold} for n, gold in enumerate([1, 3, "n/a"])]
    task = {"question": "How good?", "scale": [1, 5]}
    scored = {"task": task, "protocol": "direct", "backends": {"f": lambda request: "2"}}
    debate.export(
        debate.run(rows, scored, out=tmp_path / "a", progress=False), tmp_path / "a.jsonl"
    )
    assert debate.evaluate(tmp_path / "a.jsonl").model_dump()["mae"] == 1
