import random

import pytest

import debate
from debate_judges.saliency.api import saliency
from debate_judges.trained.precedents import Precedents
from debate_judges.trained.reasoner import Reason
from debate_judges.trained.reasoning import abstention_level
from tests.judges.trained import tiny


def reasons(folder, count, seed, clue="text"):
    rows = tiny.posts(folder, count, clue=clue, seed=seed)
    for row in rows:
        target = "dogs" if row["label"] == "harmful" else "cats"
        row |= {"label": "harmful", "references": [f"it mocks the {target}"], "tags": "red"}
        del row["turns"], row["probabilities"]
    return rows


def trained(models, rows, epochs, *, model="t5", decoder=None, vision=None, **options):
    writer = {"name": "writer", "model": models[model], "decoder": models.get(decoder)}
    # A random model's embeddings hold nothing that is worth keeping.
    schedule = tiny.schedule(epochs, train_embeddings=True)
    writer |= {"vision": models.get(vision), "training": schedule, "max_new_tokens": 8}
    config = {"task": tiny.TASK, "explainer": writer | options}
    return debate.train(rows, config, out="writer", progress=False)


def explained(rows, out="explained", **options):
    config = {"task": tiny.TASK, "explainer": {"name": "writer", "checkpoint": "writer"} | options}
    return debate.explain(rows, config, out=out, progress=False)


@pytest.mark.parametrize(
    ("backbone", "clue"),
    [
        ({"model": "t5", "neighbours": 1}, "text"),
        ({"model": "roberta", "decoder": "roberta"}, "text"),
        ({"model": "roberta", "decoder": "gpt2"}, "text"),
        ({"model": "t5", "vision": "siglip"}, "image"),
    ],
)
def test_every_backbone_trains_saves_loads_and_writes(models, tmp_path, backbone, clue):
    rows, unseen = (reasons(tmp_path / "i", n, n, clue) for n in (96, 12))
    checkpoint = trained(models, rows, 10, **backbone)
    assert checkpoint.curves[-1]["training_loss"] < checkpoint.curves[0]["training_loss"]
    for row in unseen[:6]:
        del row["tags"]
    found = [row["explanation"] for row in explained(unseen, abstain=False)]
    assert found == [row["references"][0] for row in unseen]


def test_it_gives_no_reason_below_its_level(models, tmp_path):
    rows = reasons(tmp_path / "i", 24, 0)
    checkpoint = trained(models, rows, 4)
    checkpoint.values["level"] = 1.0
    (tmp_path / "writer" / "checkpoint.json").write_text(checkpoint.model_dump_json())
    [silent] = explained(rows[:1])
    assert (silent["status"], silent["explanation"]) == ("decided", None)
    assert "not sure" in silent["notes"][0]
    assert next(iter(explained(rows[:1], "bold", abstain=False)))["explanation"]


def test_the_level_is_the_lowest_at_which_enough_reasons_name_the_right_group():
    example = debate.Example(item=debate.Item(id="1"), references=["x"], targets=["the muslims"])
    written = [
        Reason("mocks the muslims" if n >= 4 else "mocks the jews", n / 10, []) for n in range(10)
    ]
    level, note = abstention_level(written, [example] * 10, 0.8)
    assert level == 0.3
    assert "70% of the items, and 86% of those" in note


def test_retrieval_never_returns_the_item_itself_or_a_copy():
    draw = random.Random(0)
    items = [debate.Item(id=str(n), text=f"{n // 2}x {draw.choice('ab')}") for n in range(20)]
    found = Precedents.of([debate.Example(item=item, references=[item.text]) for item in items])
    for item in items:
        similar = found.similar(item, 3)
        assert len(similar) == 3
        assert item.text not in similar


def test_retrieval_sees_through_a_changed_spelling():
    texts = ["those neighbours", "those others", "weather today"]
    known = [debate.Example(item=debate.Item(id=t, text=t), references=[t]) for t in texts[::-1]]
    post = debate.Item(id="new", text="those ne1ghbours")
    assert Precedents.of(known).similar(post, 1) == ["those neighbours"]


def test_gold_fields_never_reach_the_input(models, tmp_path, monkeypatch):
    from debate_judges.trained import reasoner

    rows, encode, seen = reasons(tmp_path / "i", 24, 0), reasoner.encode, []
    for row in rows:
        row |= {"targets": ["frogs"], "gold_pc": "frogs", "references": ["it mocks the frogs"]}
    monkeypatch.setattr(
        reasoner, "encode", lambda t, items, n: seen.extend(items) or encode(t, items, n)
    )
    trained(models, rows, 3, neighbours=0)
    explained(rows)
    assert not any("frogs" in passage for item in seen for passage in item)
    assert {len(item) for item in seen} == {1, 2}, "training sometimes hides the tags"


def test_a_writers_attributions_sum_to_the_change_and_find_the_clue(models, tmp_path):
    rows = reasons(tmp_path / "i", 96, 0)
    trained(models, rows, 10)
    found = saliency(explained(rows[:2], abstain=False), steps=256)
    assert [record.target for record in found] == [row["references"][0] for row in rows[:2]]
    for record in found:
        assert record.total == pytest.approx(record.change, rel=0.05, abs=0.02)
    record = max(found, key=lambda each: each.change)
    assert max(record.words, key=lambda pair: pair[1])[0] == record.target.split()[-1]


def test_a_judges_attributions_sum_to_the_change_and_stay_text(fusion, judged, tmp_path):
    from click.testing import CliRunner

    from debate.cli import main

    rows = tiny.posts(tmp_path / "i", 64)
    checkpoint = debate.train(rows, fusion(6, vision="clip"), out="judge", progress=False)
    rows[0]["id"] = "<script>"
    judged(rows[:2], checkpoint)
    for record in saliency("judged", steps=256):
        assert record.total == pytest.approx(record.change, rel=0.05, abs=0.02)
        assert [len(row) for row in record.regions] == [4] * 4
        assert record.file(tmp_path / "judged").exists()
    assert CliRunner().invoke(main, ["saliency", "judged", "--steps", "4"]).exit_code == 0
    page = (tmp_path / "judged" / "saliency.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert CliRunner().invoke(main, ["saliency", "judged", "--id", "none"]).exit_code == 2
