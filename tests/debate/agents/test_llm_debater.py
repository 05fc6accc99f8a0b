import math

import pytest

import debate
from debate import FunctionBackend, Reply
from tests.debate.scripted import TOPICS, prompt


def run(folder, function, backend=None, **config):
    backends = {"f": FunctionBackend(function=function, **backend or {})}
    config = {"task": TOPICS, "protocol": "chain-of-thought", "judge": "majority"} | config
    [row] = debate.run(
        [{"text": "Hm"}], config | {"backends": backends}, out=folder, progress=False
    )
    return row


def test_a_stated_answer_takes_no_second_call(tmp_path):
    row = run(tmp_path, lambda request: "Goals. Answer: sport")
    assert (row["label"], row["usage"]["calls"]) == ("sport", 1)


def test_a_missing_answer_is_asked_for_and_never_guessed(tmp_path):
    row = run(tmp_path / "a", lambda request: "science" if request.choices else "Hard to say.")
    assert (row["label"], row["usage"]["calls"]) == ("science", 2)
    row = run(tmp_path / "b", lambda request: "Hard to say.")
    assert (row["status"], row["turns"][0]["answer"]) == ("undecided", None)


def test_reasoning_that_was_cut_is_no_answer(tmp_path):
    def model(request):
        return "science" if request.choices else Reply(text="It is sport. Or", finish="length")

    row = run(tmp_path, model)
    assert (row["label"], row["turns"][0]["text"]) == ("science", "It is sport.")
    assert "max_tokens" in row["notes"][0]


@pytest.mark.parametrize(
    ("backend", "debaters"), [({"scores": True}, {}), ({}, {"confidence": True})]
)
def test_an_answer_gets_its_probabilities(tmp_path, backend, debaters):
    def model(request):
        scores = {"sport": math.log(0.8), "science": math.log(0.1), "politics": math.log(0.1)}
        return Reply(text="sport", scores=scores if request.choices else None)

    row = run(tmp_path, model, backend, debaters=debaters, judge="weighted")
    assert row["turns"][0]["probabilities"]["sport"] == pytest.approx(0.8)
    assert row["label"] == "sport"


@pytest.mark.parametrize("thoughts", ["<think>SECRET</think>", "SECRET\n</think>\n"])
def test_thoughts_reach_no_other_speaker(tmp_path, thoughts):
    sent = []

    def model(request):
        sent.append(prompt(request))
        return f"{thoughts} sport"

    row = run(tmp_path, model, protocol={"name": "dialectic", "rounds": 2}, judge="llm")
    assert {turn["text"] for turn in row["turns"]} == {"sport"}
    assert "SECRET" not in "".join(sent)


def test_thoughts_alone_are_no_argument(tmp_path):
    row = run(tmp_path, lambda request: Reply(text="<think>Well, sport", finish="length"))
    assert row["status"] == "failed"
    assert "max_tokens: 256" in row["reason"]


@pytest.mark.parametrize(("prefill", "text"), [(True, "Clearly sport."), (False, "sport.")])
def test_the_opening_is_kept_where_the_backend_can_prefill(tmp_path, prefill, text):
    task = TOPICS | {"templates": {"reason.opening": "Clearly"}}
    row = run(tmp_path, lambda request: " sport.", {"prefill": prefill}, task=task)
    assert row["turns"][0]["text"] == text


def test_the_tasks_language_is_asked_for(tmp_path):
    def model(request):
        return "sport" if "Write in French." in prompt(request) else "science"

    assert run(tmp_path, model, task=TOPICS | {"language": "French"})["label"] == "sport"
