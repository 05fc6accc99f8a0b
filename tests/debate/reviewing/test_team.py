import shutil
from pathlib import Path

import pytest

import debate
from debate import QueueFilter, ReviewQueue
from debate.reviewing import team
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.reviewing.helpers import judged
from tests.formats.stored import HERE

ALL = QueueFilter()


def test_two_servers_hand_out_different_items_and_take_back_an_abandoned_one(monkeypatch):
    run = judged(["0.9 a", "0.9 b", "0.9 c"])
    with ReviewQueue(run) as first, ReviewQueue(run) as second:
        assert first.take(ALL, "ana")[0] == "r0"
        assert second.take(ALL, "ben")[0] == "r1"
        assert second.team.hold("cy", "r0") == "ana"
        first.team.leave("ana", "r2")
        assert first.team.holders() == {"r0": "ana", "r1": "ben"}
        monkeypatch.setattr(team, "HOLD_SECONDS", 0)
        first.team.hold("ana", "r0")
        assert second.take(ALL, "cy")[0] == "r0"


def test_a_disagreement_lasts_until_it_is_settled_by_someone_who_saw_all_of_it():
    run = judged(["0.9 a"])
    with ReviewQueue(run) as queue:
        steps = [
            ({"label": "harmful", "reviewer": "ana"}, 0),
            ({"label": "harmless", "reviewer": "ana"}, 0),
            ({"label": "harmful", "reviewer": "ben"}, 1),
            ({"label": "harmless", "reviewer": "cy", "settles": True, "seen": 2}, 1),
            ({"label": "harmful", "reviewer": "cy", "settles": True, "seen": 4}, 0),
        ]
        for review, disagreed in steps:
            last = debate.add_review(run, "r0", **review)
            assert queue.page(QueueFilter(review="disagreed"))[1] == disagreed
        debate.withdraw_review(run, last.number)
        assert queue.counts()["disagreed"] == 1


def test_agreement_between_two_reviewers_is_cohens_kappa():
    from sklearn.metrics import cohen_kappa_score

    labels = {"ana": "1101001110", "ben": "1001011100"}
    run = judged([f"0.9 {n}" for n in range(10)])
    with ReviewQueue(run) as queue:
        for name, given in labels.items():
            for n, label in enumerate(given):
                debate.add_review(run, f"r{n}", label, reviewer=name)
        [pair] = queue.tally().agreements
    assert pair == (
        "ana",
        "ben",
        10,
        7,
        pytest.approx(cohen_kappa_score(*map(list, labels.values()))),
    )


def test_looking_at_a_run_of_format_1_leaves_it_as_it_is():
    shutil.copytree(HERE / "run-1/run", "run")
    before = Path("run/run.sqlite").read_bytes()
    with ReviewQueue("run") as queue:
        assert queue.take(ALL, "ana")[0] != queue.take(ALL, "ben")[0]
        assert queue.team.may_see("ana", "007", 1)
        assert queue.item("007")["insults"].reviewed == "prohibited"
    assert debate.study_participants("run")["halfway"].done == 1
    assert Path("run/run.sqlite").read_bytes() == before
