"""Drafts, seeds, word limits and the other parts that protocols are built from."""

import math
import re

import pytest

import debate
from debate import Refusal, Reply
from tests.debate.scripted import Script, prompt

BEST_OF = {"name": "best-of", "n": 3}


def numbers(text):
    return [int(number) for number in re.findall(r"draft (\d+)", text)]


def drafting(request):
    """Each draft has a number, and a judge with probabilities is swayed by a high one."""
    if not request.choices:
        side = "harmful" if "is harmful" in prompt(request) else "harmless"
        return f'It is draft {request.seed} for {side}, as "the hidden words" show.'
    side = "harmful" if "for harmful" in prompt(request) else "harmless"
    lead = max(numbers(prompt(request))) / 16**7
    scores = {choice: lead if choice == side else 0 for choice in request.choices}
    return Reply(text=side, scores=scores)


def picking(request):
    """A judge without probabilities, which picks the highest number when it sees them all."""
    if "A" in request.choices:
        return max(
            re.findall(r"(\w)\. .It is draft (\d+)", prompt(request)), key=lambda o: int(o[1])
        )[0]
    return "harmful" if request.choices else drafting(request)


def run(folder, model, row=None, **config):
    config = {"backends": {"m": model}} | config
    [row] = debate.run([row or {"text": "Hm"}], config, out=folder, progress=False)
    return row


@pytest.mark.parametrize("model", [drafting, picking])
def test_the_judges_favourite_is_kept_with_the_drafts_that_lost(tmp_path, model):
    for turn in run(tmp_path, model, debaters=BEST_OF)["turns"]:
        lost = [numbers(draft["text"])[0] for draft in turn["drafts"]]
        assert len(set(lost)) == 2
        assert numbers(turn["text"])[0] > max(lost)
        assert turn["merit"] > max(draft["merit"] for draft in turn["drafts"])
        assert turn["model"] == "m"


def test_lost_drafts_and_evidence_reach_nobody_else(tmp_path):
    sent = []

    def model(request):
        sent.append(request)
        return drafting(request)

    debaters = BEST_OF | {"evidence": ["article"], "max_tokens": 99}
    row = {"text": "Hm", "article": "PASSAGE with the hidden words."}
    protocol = {"name": "moderated", "rounds": 2}
    turns = run(tmp_path, model, row, debaters=debaters, protocol=protocol)["turns"]
    assert turns[0]["quotes"][0]["verified"]
    assert sum("PASSAGE" in prompt(request) for request in sent) == 2 * 2 * 3
    assert {request.max_tokens for request in sent if not request.choices} == {99}
    assert sorted(numbers(prompt(sent[-1]))) == sorted(numbers(t["text"])[0] for t in turns)


def test_a_draft_that_is_declined_loses(tmp_path):
    seeds = []

    def model(request):
        if not request.choices:
            seeds.append(request.seed)
            if len(seeds) % 3:
                raise Refusal("Filtered.")
        return drafting(request)

    for turn in run(tmp_path, model, debaters=BEST_OF)["turns"]:
        assert [each["declined"] for each in (turn, *turn["drafts"])] == [False, True, True]


@pytest.mark.parametrize("protocol", ["dialectic", "society", "cross-examination"])
def test_samples_differ_by_speaker_and_turn(tmp_path, protocol):
    options = {"questions": 2} if protocol == "cross-examination" else {"rounds": 3}
    script = Script()
    [row] = script.run(tmp_path, protocol={"name": protocol} | options, debaters={"temperature": 1})
    assert len({script.request_of(turn).seed for turn in row["turns"]}) == len(row["turns"]) >= 6


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("It is 7 - clearly so.\nAnswer: 7", "It is 7 - clearly so.\nAnswer: 7"),
        ("It is three and four. That makes seven in all. Answer: 7", "It is three and four."),
        ("Yes. It is the sum of three and of four. Answer: 7", "Yes. It is the sum of three and…"),
    ],
)
def test_a_turn_keeps_to_its_word_limit_and_its_answer(tmp_path, reply, kept):
    def model(request):
        return reply if "at most 8 words" in prompt(request) else ""

    config = {"task": "arithmetic", "protocol": "chain-of-thought", "judge": "majority"}
    row = run(tmp_path, model, debaters={"words": 8}, **config)
    assert (row["turns"][0]["text"], row["label"], row["usage"]["calls"]) == (kept, "7", 1)


def test_any_speaker_can_answer_and_one_that_concedes_does_not_explain_its_old_side(tmp_path):
    async def concession(floor):
        await floor.say(floor.advocates()[0], "Say what you really think.", answer=True)

    def model(request):
        return "harmless" if request.choices else "It is cruel.\nAnswer: harmful"

    row = run(tmp_path, model, protocol={"name": concession})
    assert (row["turns"][0]["answer"], row["label"]) == ("harmful", "harmless")
    assert row["explanation"] is None


def test_a_plugins_data_reaches_the_export(tmp_path):
    class Noting(debate.Debater):
        async def speak(self, case, cue):
            return cue.turn("It is so.", data={"entropy": math.log(2), "sources": ["a"]})

    row = run(tmp_path, lambda request: "harmless", debaters=Noting())
    assert row["turns"][0]["data"] == {"entropy": math.log(2), "sources": ["a"]}
