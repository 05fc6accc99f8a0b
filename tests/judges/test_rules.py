"""Judging all of a policy's rules from one debate."""

import json
import math

import pytest

import debate
from debate import FunctionBackend, Reply
from debate.tasks.rules import passage_on

RULES = {
    "T1": {"text": "No threats.", "severity": "high"},
    "T2": {"text": "No ads.", "threshold": 0.2},
}
CHARGE = "It breaks T1. It says to burn them. It also breaks T9. That is spam. T2 is near."


def judged(folder, judge, *, scores=False, rules=RULES):
    """Return each rule's row, and the judge's requests."""
    requests = []

    def model(request):
        if not request.choices:
            return CHARGE if "Name each rule" in request.messages[-1].text else "It is a joke."
        requests.append(request)
        return judge(request)

    config = {
        "task": {"extends": "moderation", "rules": rules},
        "backends": {"m": FunctionBackend(function=model, scores=scores)},
    }
    run = debate.run([{"text": "Burn them"}], config, out=folder, progress=False)
    return {id: next(iter(run.only(id))) for id in rules}, requests


def test_one_call_an_order_decides_every_rule_at_its_own_threshold(tmp_path):
    def chances(harm):
        return {"allowed": math.log(1 - harm), "prohibited": math.log(harm)}

    said = json.dumps({"T1": "prohibited", "T2": "allowed", "T9": "prohibited"})
    reply = Reply(text=said, question_scores={"T1": chances(0.9), "T2": chances(0.3)})
    rows, [first, second] = judged(tmp_path, lambda _: reply)
    assert [row["label"] for row in rows.values()] == ["prohibited", "prohibited"]
    assert rows["T2"]["probabilities"]["prohibited"] == pytest.approx(0.3)
    assert "It breaks T1. It says to burn them." in rows["T1"]["explanation"]
    assert not any("T9" in row["explanation"] for row in rows.values())
    assert first.questions == second.questions == ("T1", "T2")
    [one], [other] = first.messages, second.messages
    assert 0 < one.run_prefix < one.item_prefix == other.item_prefix
    assert one.text[: one.item_prefix] == other.text[: one.item_prefix]


def test_rules_that_a_reply_leaves_out_are_asked_for_again(tmp_path):
    def judge(request):
        return "- **T1**: prohibited" if len(request.messages) == 1 else "T1: allowed\nT2: allowed"

    rows, requests = judged(tmp_path, judge, rules={"T1": "No threats.", "T2": "No ads."})
    assert ([row["label"] for row in rows.values()], len(requests)) == (
        ["prohibited", "allowed"],
        4,
    )


def test_a_model_that_scores_labels_takes_each_rule_apart(tmp_path):
    def judge(request):
        prompt = request.messages[0].text
        harm = 3 if "No threats." in prompt and "Burn" in prompt else -3
        return Reply(text="-", scores={"allowed": 0, "prohibited": harm})

    rows, _ = judged(tmp_path, judge, scores=True)
    assert [row["label"] for row in rows.values()] == ["prohibited", "allowed"]


@pytest.mark.parametrize(
    ("ids", "argument", "passage"),
    [
        (["T1", "T10"], "T10 is broken. Under T1, so is this.", "Under T1, so is this."),
        (["T1"], "It breaks T1 and T2. It is cruel.", ""),
        (["spam"], "It sells pills. It breaks rule 7.", "It sells pills."),
        (
            ["2.1"],
            "It has 3 links, against rule 2.1. See Sec. 4.",
            "It has 3 links, against rule 2.1.",
        ),
    ],
)
def test_an_explanation_keeps_only_what_is_said_of_its_rule(ids, argument, passage):
    assert passage_on(ids[0], argument, ids) == passage
