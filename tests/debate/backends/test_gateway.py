"""A service's faults, through the real openai backend and a loopback server."""

import traceback
from pathlib import Path

import PIL.Image
import pytest

import debate
from tests.debate.harness import (
    FOR_HARMFUL,
    Model,
    cli,
    exported,
    hosted,
    rows,
    run,
    statuses,
    write_project,
)
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server
from tests.loopback import Say, Status, at_random

KEY = "sk-test-0123456789abcdef"


def test_a_debater_that_keeps_getting_500_fails_its_item_and_only_that_call_is_retried(server):
    server.fault = lambda call: Status(500, "Boom") if FOR_HARMFUL in call.prompt else None
    [row] = run(rows(1), hosted(server))
    assert (row["status"], row["label"], row["turns"]) == ("failed", None, None)
    assert "HTTP 500: Boom" in row["reason"]
    assert (len(server.answered), len(server.calls)) == (1, 12)

    server.fault, server.calls = None, []
    assert statuses(run(rows(1), hosted(server))) == ["decided"]
    again, verdict = server.calls
    assert FOR_HARMFUL in again.prompt
    assert "Boom" not in verdict.prompt + exported("run")


def test_a_filtered_item_is_tried_once_and_refused(server):
    filtered = Status(400, "Filtered", "content_filter")
    server.fault = lambda call: filtered if "<1>" in call.prompt else None
    assert statuses(run(rows(3), hosted(server))) == ["decided", "refused", "decided"]
    prompts = [call.prompt for call in server.calls]
    assert len(prompts) == len(set(prompts)) == 9

    run(rows(3), hosted(server))
    run(rows(3), hosted(server), "other", cache="run")
    assert server.count == 9
    assert exported("other") == exported("run")


@pytest.mark.parametrize("code", [401, 404])
def test_a_service_that_rejects_every_call_stops_the_run(server, code):
    server.fault = lambda call: Status(code, "No way")
    write_project(rows(200), hosted(server))
    outcome = cli("run", "in.jsonl")
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert f"HTTP {code}: No way" in outcome.stderr
    assert server.count <= 32
    assert set(statuses("runs/in")) == {"pending"}


def test_a_prompt_past_the_context_fails_its_item(server):
    too_long = Status(400, "Over the maximum context length", "context_length_exceeded")
    server.fault = lambda call: too_long if "<0>" in call.prompt else None
    first, second = run(rows(2), hosted(server))
    assert (first["status"], second["status"]) == ("failed", "decided")
    assert "context" in first["reason"]


def test_what_a_backend_cuts_is_recorded():
    model = Model(lambda request: debate.Reply(text="harmful", note="An argument was cut."))
    [row] = run(rows(1), model)
    assert row["notes"] == ["An argument was cut."]


def test_an_image_for_a_text_only_model_is_refused_before_any_call(server):
    PIL.Image.new("RGB", (8, 8)).save("a.png")
    source = [*rows(40), {"id": "last", "image": "a.png", "text": "x"}]
    with pytest.raises(debate.UsageError, match=r"enrichers: \[.*caption"):
        run(source, hosted(server, images=False))
    assert server.count == 0
    assert not Path("run").exists()


def test_an_empty_reply_at_the_token_cap_fails_and_names_the_cap(server):
    server.fault = lambda call: Say("", "length") if "only one of" in call.prompt else None
    [row] = finished = run(rows(1), hosted(server))
    assert row["status"] == "failed"
    assert "max_tokens" in row["reason"]
    assert finished.summary.spent.calls == 3


@pytest.mark.slow
def test_a_fifth_of_calls_failing_changes_nothing_in_2000_items(server):
    backend = hosted(server, concurrency=64, price={"input": 0.15, "output": 0.6})
    clean = run(rows(2000), backend, "clean")
    server.fault, server.calls = at_random(0.2), []
    faulty = run(rows(2000), backend | {"timeout": 0.5}, "faulty")
    assert len({str(call.fault) for call in server.calls if call.fault}) == 5
    assert 0.18 < 1 - len(server.answered) / len(server.calls) < 0.22
    assert faulty.summary.counts == {"decided": 2000}
    assert exported(faulty).splitlines() == exported(clean).splitlines()


def test_default_retries_practically_never_run_out():
    retries = debate.Backend.model_fields["retries"].default
    assert 8000 * 0.2 ** (retries + 1) < 0.001


def everything_written():
    return b"".join(path.read_bytes() for path in Path("run").rglob("*") if path.is_file())


@pytest.mark.parametrize("option", [{"api_key_env": "MY_KEY"}, {"api_key": KEY}])
def test_an_echoed_key_reaches_no_run_folder(server, monkeypatch, option):
    monkeypatch.setenv("MY_KEY", KEY)

    def echo(call):
        said = f"You sent {call.headers['Authorization']}."
        return Status(500, said) if "<0>" in call.prompt else Say(said)

    server.fault = echo
    run(rows(2), hosted(server, retries=0, **option))
    assert KEY in server.calls[0].headers["Authorization"]
    assert b"You sent Bearer [secret]" in everything_written()
    assert KEY.encode() not in everything_written()


def test_an_echoed_key_reaches_no_traceback(server):
    server.fault = lambda call: Status(401, f"Bad key {KEY}")
    with pytest.raises(debate.ServiceError, match="secret") as caught:
        run(rows(2), hosted(server, api_key=KEY))
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


def test_a_key_in_an_error_at_the_start_is_removed():
    class Leaky(debate.FunctionBackend):
        def secrets(self):
            return [KEY]

        async def start(self):
            raise ValueError(f"bad {KEY}")

    with pytest.raises(debate.ServiceError, match=r"Backend 'm': ValueError: bad \[secret\]"):
        run(rows(1), Leaky(function=Model()))


def test_cost_comes_from_the_configured_price(server):
    finished = run(rows(2), hosted(server, price={"input": 2, "output": 10}))
    usage = {"calls": 3, "input_tokens": 300, "output_tokens": 30, "cost": pytest.approx(0.0009)}
    assert [row["usage"] for row in finished] == [usage, usage]
    assert finished.summary.spent.cost == pytest.approx(0.0018)


def test_an_unknown_price_or_count_is_not_zero(server):
    write_project(rows(1), hosted(server))
    assert "330 tokens, at an unknown cost" in cli("run", "in.jsonl").stderr
    server.usage = False
    [row] = run(rows(1), hosted(server, price={"input": 2, "output": 10}))
    assert row["usage"] == {"calls": 3, "input_tokens": None, "output_tokens": None, "cost": None}
