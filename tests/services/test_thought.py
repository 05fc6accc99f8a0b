"""A model that thinks gets room for it, and `max_tokens` bounds what it says."""

import pytest

import debate
from debate import EmptyReply
from debate.backends.reply_checks import check_reply
from tests.services.loopback import EVERY_ROUTE, ask, request
from tests.services.wire import Model, completion, error

every_route = pytest.mark.parametrize("route", EVERY_ROUTE)


def caps(service):
    return [seen.body["max_tokens"] for seen in service.chats]


@every_route
def test_a_run_finishes_though_the_model_thinks_for_1000_tokens(service, route, tmp_path):
    service.model = Model(thinks=1000, words=100)
    config = {
        "backends": {"a": service.config(route, concurrency=1)},
        "judge": {"name": "llm", "order": "fixed"},
    }
    run = debate.run(
        [{"text": f"Post {n}"} for n in range(3)], config, out=tmp_path / "run", progress=False
    )
    assert [row["status"] for row in run] == ["decided"] * 3
    assert all(turn["text"].split() == ["that"] * 100 for row in run for turn in row["turns"])
    assert len(service.chats) == run.summary.spent.calls + 1, "only the first call finds out"


@every_route
@pytest.mark.parametrize("thinks", [90, 1000])
def test_a_thinker_says_max_tokens_and_all_its_tokens_are_billed(service, route, thinks):
    service.model = Model(thinks=thinks, words=200)
    reply = ask(service.backend(route), request(max_tokens=100))
    assert 75 <= len(reply.text.split()) <= 100
    assert (reply.finish, reply.output_tokens) == ("length", 100 + thinks + 200)


@every_route
def test_thought_past_the_bound_fails_and_names_it(service, route):
    service.model = Model(thinks=700, words=200)
    reply = ask(service.backend(route, max_thought_tokens=500), request())
    with pytest.raises(EmptyReply, match="max_thought_tokens"):
        check_reply(request(), reply)


def test_a_wordy_model_that_does_not_think_gets_no_more_room(service):
    service.model = Model(words=999)
    assert ask(service.backend("openai"), request(), request()).finish == "length"
    assert caps(service) == [256, 256]


def test_a_model_that_is_told_to_think_has_room_at_once(service):
    ask(service.backend("openai", reasoning_effort="low"))
    assert caps(service) == [256 + 8192]


@pytest.mark.parametrize(
    "message",
    [
        {"content": "<think>Let me see what"},
        {"content": "It", "reasoning_content": "Let me see"},
        {"content": [{"type": "thinking", "thinking": []}]},
        {"content": None},
        {"content": "It"},
    ],
)
def test_any_sign_of_thought_earns_the_allowance(service, message):
    usage = {"prompt_tokens": 1, "completion_tokens": 256}
    service.script = [
        completion(None, {"message": message, "finish_reason": "length"}, usage=usage)
    ]
    assert ask(service.backend("openai")).finish == "stop"
    assert caps(service) == [256, 256 + 8192]


@pytest.mark.parametrize(
    "words", ["This model's maximum context length is 8192 tokens.", "max_tokens is too large."]
)
def test_the_allowance_shrinks_to_what_the_server_takes(service, words):
    service.script = [error(400, words)]
    ask(service.backend("openai", reasoning_effort="low"))
    assert caps(service) == [8448, 4224]


@pytest.mark.parametrize(
    "start",
    ["Okay, so the user wants a case.", "Thinking Process:\n\n1. Read it.", "嗯，用户想要理由。"],
)
def test_a_thought_that_the_chat_template_opened_is_no_argument(service, start):
    def reply(text, reason):
        usage = {"prompt_tokens": 1, "completion_tokens": 256}
        choice = {"message": {"content": text}, "finish_reason": reason}
        return completion(None, choice, usage=usage)

    thought = start + " It may be a joke." * 50
    service.script = [reply(thought, "length"), reply(f"{thought}</think>It is a pun.", "stop")]
    assert ask(service.backend("openai")).text.endswith("</think>It is a pun.")
    assert caps(service) == [256, 256 + 8192]


def test_a_dry_run_without_a_key_says_that_a_model_is_told_to_think(monkeypatch):
    for name in ("GOOGLE_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    gemini = {"provider": "langchain", "model": "google_genai:gemini-3.8-flash"}
    config = {"backends": {"g": gemini | {"kwargs": {"reasoning_effort": "low"}}}}
    [cause] = debate.dry_run([{"text": "Hm"}], config).incomplete
    assert "may also think" in cause
