"""Choosing what to label, the sample that is kept apart, and the learning curve."""

import numpy as np
import pytest

import debate
from debate.training.lessons import split_pool
from debate_judges.teaching import learning_curve, most_instructive
from debate_judges.trained.classifier import Points
from tests.debate.harness import cli


def points(features, gold):
    features = np.asarray(features) / np.linalg.norm(features, axis=1, keepdims=True)
    return Points(features, np.arange(len(gold)), np.array(gold), np.ones(len(gold)))


def test_each_kind_of_item_gets_a_label_the_largest_first_and_no_copy_gets_a_second():
    kinds = np.repeat([0, 1, 2], [5, 60, 20])
    every = points(np.eye(8)[kinds] + np.random.default_rng(0).normal(0, 0.05, (85, 8)), kinds)
    is_labelled = np.zeros(85, bool)
    assert list(kinds[most_instructive(every.features, every.keys, is_labelled, 3)]) == [1, 2, 0]
    is_labelled[30] = True
    assert list(kinds[most_instructive(every.features, every.keys, is_labelled, 2)]) == [2, 0]
    assert sorted(kinds[most_instructive(every.features, kinds, is_labelled, 9)]) == [0, 2]


@pytest.mark.parametrize(
    ("width", "size", "held", "advice"),
    [(200, 200, 2000, "should help"), (2, 2000, 2000, "levelled off"), (2, 2000, 10, "too few")],
)
def test_the_curve_says_whether_more_labels_would_help(width, size, held, advice):
    features = np.random.default_rng(0).normal(size=(size + held, width))
    every = points(features, (features.sum(1) > 0).astype(int))
    curve, said = learning_curve(every[:size], every[size:], 8, 0, seed=0)
    assert [point["labels"] for point in curve] == pytest.approx(
        [size / 8, size / 4, size / 2, size], abs=1
    )
    assert advice in said


@pytest.mark.slow
def test_the_queue_follows_the_order_and_training_validates_on_its_random_sample(
    tmp_path, monkeypatch
):
    from tests.judges.trained import tiny

    monkeypatch.chdir(tmp_path)
    rows = tiny.posts(tmp_path / "pictures", 60)
    gold = {row["id"]: row.pop("label") for row in rows}
    (tmp_path / "pictures" / "p0-0.png").write_bytes(b"broken")
    (tmp_path / "pictures" / "p0-1.png").unlink()
    run = debate.run(rows, {"task": tiny.TASK, "judge": "stored"}, out="run", progress=False)
    encoders = [tiny.save_models(tmp_path / "models")["siglip"]]
    config, asked = {"judge": {"name": "probe", "encoders": encoders}}, []
    wanted = debate.QueueFilter(review="no", sort="teach")
    with debate.ReviewQueue(run) as queue:
        assert queue.page(wanted) == ([], 0)
        for _ in range(2):
            order = debate.teach(run, config, count=15, progress=False)
            assert queue.counts()["teach"] == 15
            while key := queue.take(wanted, "ann", asked[-1] if asked else None):
                debate.add_review(run, key[0], label=gold[key[0]], reviewer="ann")
                asked.append(queue.item(key[0])["posts"])
            assert [item.row.id for item in asked[-15:]] == order
    checkpoint = debate.train(run, config, progress=False)
    apart = split_pool(gold, 0)[1]
    sample = [id for id in apart if id not in ("p0-0", "p0-1")][:6]
    assert [item.row.id for item in asked[4::5]] == sample
    assert [sum(each.values()) for each in checkpoint.counts.values()] == [24, 6]
    checkpoint.plot("curve.png")
    assert (
        "Chose 5 items"
        in cli("teach", "run", "--count", "5", "--set", f"judge={config['judge']}").stderr
    )
