from collections import Counter

import pytest

import debate
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.reviewing.helpers import judged

ROWS = [{"text": f"0.9 {n}", "label": "harmful" if n < 6 else "harmless"} for n in range(30)]


def take(study, name, label="harmful"):
    study.join(name)
    while (progress := study.progress(name)).next:
        scores = dict.fromkeys(progress.next.criteria, 4)
        study.answer(name, progress.done, scores or label)


def test_four_participants_balance_items_labels_and_order():
    study = debate.Study(run := judged(ROWS), size=8, rated=0)
    for name in "abcd":
        take(study, name)
    rows = debate.review_rows(run, "study")
    assert set(Counter((row["id"], row["arguments"]) for row in rows).values()) == {2}
    cells = Counter((row["participant"], row["arguments"], row["gold"]) for row in rows)
    assert (len(cells), set(cells.values())) == (16, {2})
    blocks = [[row["arguments"] for row in rows if row["participant"] == name] for name in "abcd"]
    assert blocks == [[False] * 4 + [True] * 4] * 2 + [[True] * 4 + [False] * 4] * 2
    assert debate.reviewed_labels(run) == {}


def test_a_restart_keeps_the_sample_and_each_participants_place():
    study = debate.Study(judged(ROWS[:10]), size=4)
    study.join("a")
    for _ in range(2):
        study.answer("a", 0, "harmless")
    again = debate.Study(judged(ROWS), size=20, seed=5)
    assert (again.join("a"), again.progress("a").done, again.progress("b")) == (1, 1, None)
    assert {trial.id for trial in again.trials} == {trial.id for trial in study.trials}
    with pytest.raises(debate.UsageError, match="not a label"):
        again.answer("a", 1, "maybe")


def test_ratings_cover_both_runs_and_the_reference_and_rate_reads_them():
    run = judged([row | {"references": ["It mocks them."]} for row in ROWS[:8]])
    study = debate.Study(
        run, against=judged(ROWS[:8], "other"), size=2, rated=1, criteria=["fluency"]
    )
    take(study, "a")
    debate.export_reviews(run, "people.csv", "ratings")
    means = debate.rate(ratings="people.csv").means
    assert sorted((m.source, m.criterion, m.mean, m.model_labelled) for m in means) == [
        (source, "fluency", 4, False) for source in ("other", "references", "run")
    ]


def test_a_run_without_debates_is_refused():
    with pytest.raises(debate.UsageError, match="with a debate"):
        debate.Study(judged(ROWS[:4], protocol="direct"))
