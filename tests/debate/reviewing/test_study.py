from collections import Counter
from pathlib import Path

import pytest

import debate
from tests.debate.harness import FOR_HARMFUL, Model, prompt
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.reviewing.helpers import judged, take

ROWS = [{"text": f"0.9 {n}", "label": "harmful" if n < 6 else "harmless"} for n in range(30)]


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
    Path("mine.csv").write_text("id,source,rater,criterion,score\nr0,run,me,fluency,3\n")
    with pytest.raises(debate.UsageError, match="not replaced"):
        debate.export_reviews(run, "mine.csv", "ratings")
    for _ in range(2):
        debate.export_reviews(run, "people.csv", "ratings")
    means = debate.rate(ratings="people.csv").means
    assert sorted((m.source, m.criterion, m.mean, m.model_labelled) for m in means) == [
        (source, "fluency", 4, False) for source in ("other", "references", "run")
    ]


def test_a_run_without_debates_is_refused():
    with pytest.raises(debate.UsageError, match="with a debate"):
        debate.Study(judged(ROWS[:4], protocol="direct"))


def test_only_the_last_answer_can_be_changed_and_only_from_its_own_page():
    study = debate.Study(run := judged(ROWS), size=4, rated=0)
    study.join("a")
    for trial in range(2):
        assert study.answer("a", trial, "harmful")
    assert not study.answer("a", 0, "harmless", again=True)
    assert not study.answer("a", 1, "harmless")
    assert not study.answer("a", 2, "harmless", key=study.question("a", 1).key)
    assert (study.question("a", 0), study.question("a", 3)) == (None, None)
    assert study.answer("a", 1, "harmless", again=True)
    assert [row["label"] for row in debate.review_rows(run, "study")] == ["harmful", "harmless"]


def test_the_next_to_join_takes_a_removed_participants_place_in_the_design():
    study = debate.Study(run := judged(ROWS), size=8, rated=0)
    for name in "abcd":
        take(study, name)
    debate.remove_participant(run, "A")
    take(debate.Study(run), "e")
    rows = debate.review_rows(run, "study")
    assert {row["participant"] for row in rows} == set("bcde")
    assert set(Counter((row["id"], row["arguments"]) for row in rows).values()) == {2}


def test_an_erased_item_leaves_every_plan_and_the_study_goes_on():
    study = debate.Study(run := judged(ROWS[:3]), rated=3, criteria=["fluency"])
    take(study, "done")
    study.join("begun")
    debate.erase(run, ["r1"])
    for name in ("begun", "new"):
        take(study, name)
    for what in ("study", "ratings"):
        assert Counter(row["id"] for row in debate.review_rows(run, what)) == {"r0": 3, "r2": 3}
    assert b"r1" not in b"".join(t.model_dump_json().encode() for t in debate.Study(run).trials)


def test_an_item_on_which_a_side_declined_is_not_drawn():
    def declines(request):
        if "0.9 1" in prompt(request) and FOR_HARMFUL in prompt(request):
            raise debate.Refusal("I won't.")

    run = judged(ROWS[:3], model=Model(declines))
    assert {trial.id for trial in debate.Study(run).trials} == {"r0", "r2"}
