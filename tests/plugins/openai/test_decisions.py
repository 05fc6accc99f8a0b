"""The decisions endpoint. Its replies here are built from the SDK's own types."""

import json

import pytest
from openai.types import Decision
from openai.types.decision_create_params import DecisionCreateParams
from pydantic import TypeAdapter

import debate
from debate import TransientError
from tests.services.loopback import ask, request
from tests.services.wire import Canned

YES_NO = ("yes", "no")
REFUSAL = {"type": "refusal"}


def chosen(choice, other, probability):
    shares = [
        {"value": choice, "probability": probability},
        {"value": other, "probability": 1 - probability},
    ]
    return {"type": "choice", "choice": choice, "confidence": 0.5, "probabilities": shares}


def decision(*answers):
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 0},
        "output_tokens": 7,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 107,
    }
    body = Decision.model_validate({"answers": answers, "model": "tiny", "usage": usage})
    return Canned(body=body.model_dump())


def test_many_rules_are_scored_in_one_call_and_a_declined_one_is_left_out(service):
    service.script = [decision(chosen("yes", "no", 0.8), REFUSAL, chosen("no", "yes", 1))]
    asked = request(choices=YES_NO, questions=("T1", "T2", "T3"))
    reply = ask(service.backend("openai", decisions=True), asked)
    assert json.loads(reply.text) == {"T1": "yes", "T3": "no"}
    odds = {name: debate.softmax(scores)["yes"] for name, scores in reply.question_scores.items()}
    assert odds == pytest.approx({"T1": 0.8, "T3": 0}, abs=1e-6)
    assert (reply.input_tokens, reply.cache_read_tokens, reply.output_tokens) == (100, 40, 0)
    (seen,) = service.seen
    assert seen.path == "/v1/decisions"
    checked = TypeAdapter(DecisionCreateParams).validate_python(seen.body)
    assert [question["name"] for question in checked["questions"]] == ["T1", "T2", "T3"]
    assert [message["role"] for message in checked["input"]] == ["user"]


def test_only_the_judge_of_a_debate_goes_there(service, tmp_path):
    service.script = [decision(chosen("harmful", "harmless", 0.9))] * 2
    backends = {"a": service.config("openai", decisions=True)}
    config = {
        "backends": backends,
        "protocol": "direct",
        "judge": {"name": "llm", "threshold": 0.8},
    }
    (row,) = debate.run([{"text": "Hi"}], config, out=tmp_path / "run", progress=False)
    assert (row["label"], row["probabilities"]["harmful"]) == ("harmful", pytest.approx(0.9))
    ask(
        service.backend("openai", decisions=True),
        request(),
        request(choices=YES_NO, rationale=True),
    )
    assert [seen.path for seen in service.seen] == ["/v1/decisions"] * 2 + [
        "/v1/chat/completions"
    ] * 2


def test_a_refusal_and_a_missing_answer(service):
    service.script = [decision(REFUSAL), decision()]
    assert ask(service.backend("openai", decisions=True), request(choices=YES_NO)).refusal
    with pytest.raises(TransientError):
        ask(service.backend("openai", decisions=True), request(choices=YES_NO))
