import numpy as np
import pytest

import debate
from debate_judges.probe import Probe
from debate_judges.trained.classifier import Classifier, Points
from tests.judges.trained import tiny


def train(rows, encoders, out="checkpoint", *, task=tiny.TASK, validation=None, **options):
    config = {"task": task, "judge": {"name": "probe", "encoders": encoders} | options}
    return debate.train(rows, config, out=out, validation=validation, progress=False)


@pytest.mark.parametrize("names", [["siglip"], ["clip", "siglip"]])
def test_it_learns_from_the_image_with_no_debate(models, judged, tmp_path, names):
    rows, unseen = (tiny.posts(tmp_path / "i", n, seed=n) for n in (40, 20))
    for row in rows:
        del row["turns"]
    checkpoint = train(rows, [models[name] for name in names])
    exported = judged(unseen, checkpoint)
    assert [row["label"] for row in exported] == [row["label"] for row in unseen]
    assert checkpoint.scores["accuracy"] == 1
    [alone] = judged(unseen[3:4], checkpoint, "alone")
    assert alone["probabilities"] == pytest.approx(exported[3]["probabilities"], abs=0.01)


def test_it_learns_three_labels_from_text_alone(models):
    task = {"question": "Which animal?", "labels": ["cats", "dogs", "frogs"]}
    rows = [{"text": f"{x} {w} {x}", "label": x} for x in task["labels"] for w in tiny.FILLER]
    checkpoint = train(rows, [models["siglip"]], task=task)
    probe = Probe(checkpoint=checkpoint.folder)
    items = [debate.Item(id=x, text=f"{x} it {x}") for x in task["labels"]]
    found = probe.predict([debate.Example(item=item) for item in items])
    assert [debate.most_probable(each.probabilities) for each in found] == task["labels"]


@pytest.mark.parametrize(
    ("lacking", "clue", "said"), [("image", "text", "no pictures"), ("text", "image", "no text")]
)
def test_it_clears_nothing_with_a_part_that_it_never_learned_from(
    models, judged, tmp_path, lacking, clue, said
):
    rows, whole = (tiny.posts(tmp_path / "i", n, clue=clue, seed=n) for n in (40, 8))
    partial = [{key: row[key] for key in row.keys() - {lacking}} for row in rows]
    checkpoint = train(partial, [models["siglip"]])
    done = list(judged(whole, checkpoint))
    assert "harmless" not in {row["label"] for row in done}
    assert all(said in (row["reason"] or row["notes"][0]) for row in done)
    assert "harmless" in {row["label"] for row in judged(partial[:8], checkpoint, "alike")}


def test_an_item_never_votes_on_itself():
    features = np.array([[1, 0], [0.8, 0.6], [0, 1], [-1, 0]])
    known = Points(features, np.arange(4), np.array([1, 0, 0, 1]), np.ones(4))
    classifier = Classifier(np.zeros((2, 2)), np.zeros(2), known)
    assert classifier.logits(features[:1], np.array([0]), 1).argmax() == 0
    assert classifier.logits(features[:1], np.array([9]), 1).argmax() == 1


@pytest.mark.parametrize("weight", [0, 20])
def test_validation_is_learned_from_only_on_request(models, judged, tmp_path, weight):
    rows, held, unseen = (tiny.posts(tmp_path / "i", n, seed=n) for n in (30, 20, 10))
    for row in held:
        row["label"] = {"harmful": "harmless", "harmless": "harmful"}[row["label"]]
    checkpoint = train(rows, [models["siglip"]], validation=held, validation_weight=weight)
    agree = [row["label"] == row["gold"] for row in judged(unseen, checkpoint)]
    assert agree == [not weight] * 10
    item = debate.Item(id="x", image=debate.Image.from_path(held[0]["image"]))
    assert Probe(checkpoint=checkpoint.folder).learned_from(item) == bool(weight)
