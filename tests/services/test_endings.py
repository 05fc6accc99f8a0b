"""Filters, finish reasons and errors, in each provider's own words."""

import json

import pytest

import debate
from debate import (
    ItemError,
    Refusal,
    Reply,
    ServiceBackend,
    ServiceError,
    TransientError,
    status_error,
)
from debate.backends.reply_checks import check_reply
from tests.services.loopback import CLAUDE, GEMINI, ask, request
from tests.services.wire import Canned, claude_message, completion, error, gemini_reply

FRAGMENT = Reply(text="harmless", scores={"harmless": 0}, output_tokens=3)


@pytest.mark.parametrize(
    "reason",
    [
        "SAFETY",
        "PROHIBITED_CONTENT",
        "content_filter: OTHER",
        "refusal",
        "guardrail_intervened",
        "SPII",
        "RECITATION",
        "BLOCKLIST",
        "sensitive",
        "ERROR_TOXIC",
    ],
)
def test_a_filtered_reply_is_a_billed_refusal_with_no_words(reason):
    reply = ServiceBackend.ended(FRAGMENT, reason)
    assert reason in reply.refusal
    assert (reply.text, reply.scores, reply.output_tokens) == ("", None, 3)


@pytest.mark.parametrize(
    ("reasons", "finish"),
    [
        ([None, "", "STOP", "end_turn", "eos_token", "COMPLETE", "tool_calls"], "stop"),
        (["length", "MAX_TOKENS", "max_output_tokens", "model_length"], "length"),
    ],
)
def test_known_reasons(reasons, finish):
    assert {ServiceBackend.ended(FRAGMENT, reason).finish for reason in reasons} == {finish}


def test_a_reply_that_ends_for_an_unknown_reason_is_still_counted(service, tmp_path):
    usage = {"prompt_tokens": 7, "completion_tokens": 3}
    service.script = [completion("harmless", {"finish_reason": "OTHER"}, usage=usage)]
    config = {"backends": {"a": service.config("openai")}, "protocol": "direct"}
    config["judge"] = {"name": "llm", "order": "fixed"}
    run = debate.run([{"text": "Hm"}], config, out=tmp_path / "run", progress=False)
    assert ([row["status"] for row in run], run.summary.spent.input_tokens) == (["failed"], 7)


@pytest.mark.parametrize(
    ("reason", "retried"), [("OTHER", False), ("pause_turn", False), ("abort", True)]
)
def test_any_other_reason_is_no_finished_reply(reason, retried):
    with pytest.raises(ItemError, match=reason) as caught:
        check_reply(request(), ServiceBackend.ended(FRAGMENT, reason))
    assert isinstance(caught.value, TransientError) == retried


@pytest.mark.parametrize(
    ("status", "words", "kind", "remedy"),
    [
        (400, "Your credit balance is too low to access the API.", ServiceError, "out of credit"),
        (400, "Incorrect API key provided.", ServiceError, "Check the key"),
        (400, "User location is not supported for the API use.", ServiceError, "region"),
        (400, "At most 0 image(s) may be provided in one prompt.", ServiceError, "images: false"),
        (400, "At most 1 image(s) may be provided in one prompt.", ServiceError, "max_images"),
        (500, "this model only supports one image", ServiceError, "max_images"),
        (400, "tiny does not support tools", ServiceError, "take tools"),
        (
            400,
            "Function tools with reasoning are not supported. Use /v1/responses",
            ServiceError,
            "effort",
        ),
        (403, "Your API key was flagged by our safety system.", ServiceError, "Check the key"),
        (400, "Output blocked by content filtering policy", Refusal, "filter"),
        (400, "Content Exists Risk", Refusal, "filter"),
        (400, json.dumps({"error": {"message": "输入可能包含敏感内容"}}), Refusal, "filter"),
        (451, '{"error": {"message": "No.", "type": "censorship_blocked"}}', Refusal, "filter"),
        (403, "Request blocked by a guardrail: 'credit balance is too low'", Refusal, "filter"),
        (400, "Invalid value at 'safety_settings'", ItemError, "safety_settings"),
    ],
)
def test_an_error_is_sorted_by_its_words(status, words, kind, remedy):
    found = status_error(status, words, {})
    assert isinstance(found, kind)
    assert isinstance(found, Refusal) == (kind is Refusal)
    assert remedy in str(found)


def test_a_bare_403_stops_the_run_unless_other_calls_got_through(service):
    backend = service.backend("openai")
    for kind in (ServiceError, ItemError):
        service.script = [error(403, "Forbidden")]
        with pytest.raises(kind):
            ask(backend)
        ask(backend)


@pytest.mark.parametrize(
    ("route", "canned"),
    [
        ("openai", completion("harmless", {"finish_reason": "content_filter: PROHIBITED_CONTENT"})),
        ("openai", completion("", {"finish_reason": "error", "native_finish_reason": "SAFETY"})),
        ("openai", Canned(body={"choices": [], "promptFeedback": {"blockReason": "OTHER"}})),
        ("openai", Canned(body={"error": {"message": "No", "code": "content_filter"}})),
        ("langchain-openai", completion("harmless", {"finish_reason": "SAFETY"})),
        (CLAUDE, claude_message([{"type": "text", "text": "harmless"}], "refusal")),
        (CLAUDE, error(400, "Output blocked by content filtering policy")),
        (GEMINI, gemini_reply([{"text": "harmless"}], "IMAGE_PROHIBITED_CONTENT")),
        (GEMINI, Canned(body={"promptFeedback": {"blockReason": "OTHER"}})),
    ],
)
def test_a_filtered_judge_is_refused_once(service, route, canned, tmp_path):
    service.script = [canned]
    config = {
        "backends": {"a": service.config(route)},
        "protocol": "direct",
        "judge": {"name": "llm", "order": "fixed"},
    }
    for _ in range(2):
        (row,) = debate.run([{"text": "Hi"}], config, out=tmp_path / "run", progress=False)
        assert (row["status"], row["label"]) == ("refused", None)
    assert len(service.chats) == 1


def test_logprobs_that_are_forbidden_are_dropped(service):
    service.script = [error(403, "You are not allowed to request logprobs from this model")]
    assert ask(service.backend("openai"), request(choices=("yes", "no"))).text


def test_gemini_asks_for_its_wait_in_the_body(service):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "41s"}]
    service.script = [
        Canned(
            429, {"error": {"message": "Check your plan and billing details.", "details": details}}
        )
    ]
    with pytest.raises(TransientError) as caught:
        ask(service.backend(GEMINI))
    assert caught.value.retry_after == 41


@pytest.mark.parametrize("route", ["openai", "langchain-openai"])
@pytest.mark.parametrize(("words", "read"), [(3000, 3000), (900, 500)])
def test_a_prompt_that_ollamas_v1_may_have_cut_fails(service, route, words, read):
    usage = {"prompt_tokens": read, "completion_tokens": 1}
    service.script = [completion("Hi", system_fingerprint="fp_ollama", usage=usage)]
    with pytest.raises(ItemError, match="provider: ollama"):
        ask(service.backend(route), request("word " * words))
