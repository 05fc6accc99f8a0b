"""The judges that make no model call of their own: votes, the panel and stored verdicts."""

import pytest

import debate
from debate import Judge, UsageError, Verdict
from tests.debate.scripted import TOPICS


def judged(folder, judge, turns=(), task=TOPICS, **row):
    config = {"backends": {"f": lambda request: "sport"}, "task": task, "judge": judge}
    rows = [{"text": "Hm", "turns": list(turns), **row}]
    [result] = debate.run(rows, config, out=folder, progress=False)
    return result


def said(speaker, answer, confidence=None, **fields):
    probabilities = confidence and {answer: confidence}
    turn = {"speaker": speaker, "text": f"{speaker} spoke.", "probabilities": probabilities}
    return turn | {"answer": answer, **fields}


def test_the_majority_counts_each_speakers_last_answer(tmp_path):
    turns = [said("a", "sport"), said("b", "sport"), said("c", "science")]
    row = judged(tmp_path, "majority", [*turns, said("a", "science", round=2)])
    assert (row["label"], row["explanation"]) == ("science", "a spoke.")
    assert row["probabilities"] == pytest.approx({"sport": 1 / 3, "science": 2 / 3, "politics": 0})
    assert [verdict["label"] for verdict in row["rounds"].values()] == ["sport", "science"]


@pytest.mark.parametrize("answers", [("sport", "science"), (None, None)])
def test_a_tie_or_silence_is_undecided(tmp_path, answers):
    row = judged(tmp_path, "majority", map(said, "ab", answers))
    assert (row["status"], row["label"]) == ("undecided", None)


def test_a_turn_that_is_kept_from_the_judge_casts_no_vote(tmp_path):
    hidden = [said(name, "science", audience=["a"]) for name in "bc"]
    assert judged(tmp_path, "majority", [said("a", "sport"), *hidden])["label"] == "sport"


def test_open_answers_vote_together_whatever_their_case(tmp_path):
    turns = map(said, "abc", ["Paris", "Lyon", "paris"])
    assert judged(tmp_path, "majority", turns, "open-answer")["label"] == "Paris"


def test_one_sure_speaker_outweighs_two_unsure(tmp_path):
    turns = [said("a", "sport", 0.4), said("b", "sport", 0.4), said("c", "science", 0.99)]
    assert judged(tmp_path / "a", "weighted", turns)["label"] == "science"
    assert judged(tmp_path / "b", "majority", turns)["label"] == "sport"


def test_a_missing_confidence_is_not_invented(tmp_path):
    row = judged(tmp_path, "weighted", [said("a", "sport", 0.9), said("b", "sport")])
    assert row["status"] == "undecided"
    assert "confidence: stated" in row["reason"]


@pytest.mark.parametrize("turns", [[], [said("a", None, stance="sport")]])
def test_a_vote_on_assigned_stances_is_refused(tmp_path, turns):
    with pytest.raises(UsageError, match="self-consistency and society"):
        judged(tmp_path, "majority", turns)


class Fixed(Judge):
    label: str | None = None
    sport: float | None = None

    async def decide(self, case, transcript):
        odds = None if self.sport is None else {"sport": self.sport, "science": 1 - self.sport}
        return Verdict(label=self.label, probabilities=odds)


@pytest.mark.parametrize(
    ("rule", "labels", "label"),
    [
        ("majority", ["sport", "science", "sport"], "sport"),
        ("majority", ["sport", "science"], None),
        ("majority", ["sport", None, None], None),
        ("majority", [None], None),
        ("unanimous", ["sport", "sport"], "sport"),
        ("unanimous", ["sport", "sport", None], None),
    ],
)
def test_a_panel_votes(tmp_path, rule, labels, label):
    judges = [{"name": Fixed, "label": each} for each in labels]
    row = judged(tmp_path, {"name": "panel", "rule": rule, "judges": judges})
    assert (row["status"], row["label"]) == ("decided" if label else "undecided", label)


@pytest.mark.parametrize(
    ("odds", "threshold", "label"),
    [([0.4, 0.4, 1], 0, "sport"), ([0.4, 0.4, 1], 0.7, None), ([0.9, None], 0, None)],
)
def test_a_panel_averages(tmp_path, odds, threshold, label):
    judges = [{"name": Fixed, "sport": each} for each in odds]
    panel = {"name": "panel", "rule": "mean", "threshold": threshold, "judges": judges}
    assert judged(tmp_path, panel)["label"] == label


def test_a_panel_holds_any_judge_by_name(tmp_path):
    panel = {"name": "panel", "judges": ["llm", "majority", {"name": "llm", "backend": "f"}]}
    row = judged(tmp_path, panel, [said("a", "science")])
    assert (row["label"], row["probabilities"]["science"]) == ("sport", pytest.approx(1 / 3))


@pytest.mark.parametrize(
    ("probabilities", "threshold", "status", "label"),
    [
        ({"harmless": 0.3, "harmful": 0.7}, 0, "decided", "harmful"),
        ({"harmless": 0.3, "harmful": 0.7}, 0.8, "undecided", None),
        (
            {"not harmful": 0.4, "somewhat harmful": 0.3, "very harmful": 0.3},
            0,
            "decided",
            "harmful",
        ),
        ({"harmful": 0.1}, 0, "failed", None),
        ({"spam": 0.1, "harmful": 0.9}, 0, "failed", None),
        (None, 0, "failed", None),
    ],
)
def test_a_stored_verdict(tmp_path, probabilities, threshold, status, label):
    judge, turns = {"name": "stored", "threshold": threshold}, [said("a", None)]
    row = judged(tmp_path, judge, turns, "harmful-meme", probabilities=probabilities)
    assert (row["status"], row["label"], row["usage"]["calls"]) == (status, label, 0)
