"""Provider batches, through both real SDKs and servers that bill by the published rules."""

import asyncio
import itertools
import json
import random
import re
from contextlib import suppress
from pathlib import Path

import PIL.Image
import pytest
from aiohttp import web

import debate
from debate.store.database import Database
from tests.billing.anthropic import Anthropic
from tests.billing.model import Rejected, Said
from tests.billing.openai import OpenAI
from tests.billing.provider import EXPIRED, FAILED, MISSING
from tests.debate.harness import cli, config, exported, rows, run, statuses, write_project
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.services.wire import token

TWO_ROUNDS = {"protocol": {"rounds": 2}, "judge": "llm"}


@pytest.fixture(params=[OpenAI, Anthropic])
def provider(request):
    with request.param() as server:
        yield server


@pytest.fixture
def openai():
    with OpenAI() as server:
        yield server


def without_cost(finished):
    lines = [json.loads(line) for line in exported(finished).splitlines()]
    return [line | {"usage": line["usage"] | {"cost": None}} for line in lines]


def live(provider, source, sections=None):
    """The export of an ordinary run, which leaves nothing on the bill."""
    export = without_cost(run(source, provider.config(), "live", sections=sections))
    provider.account.paid.clear()
    provider.account.dollars = provider.live_calls = 0
    return export


def batched(provider, source, sections=None, **options):
    return run(source, provider.config(batch=True), sections=sections, **options)


def paid_once(provider):
    return set(provider.account.paid.values()) == {1}


def is_creation(request):
    return request.method == "POST" and request.path.endswith("/batches")


def test_a_debate_by_batch_exports_what_a_live_one_does_at_half_the_price(provider):
    PIL.Image.new("RGB", (64, 64), "red").save("red.png")
    source = [*rows(20), {"id": "picture", "image": "red.png", "text": "line\u2028break"}]
    provider.account.script = lambda p: Said("One\u2028two.") if "break" in p.text[-200:] else None
    expected = live(provider, source, TWO_ROUNDS)
    finished = batched(provider, source, TWO_ROUNDS)
    summary = finished.summary
    assert without_cost(finished) == expected
    assert paid_once(provider)
    assert (provider.made, provider.live_calls, provider.holds_data) == (3, 2, False)
    assert (summary.spent.calls, summary.cached_calls) == (21 * 6, 0)
    assert summary.spent.cost == pytest.approx(provider.account.dollars)
    assert summary.saved == pytest.approx(summary.spent.cost, rel=0.05)


def test_without_waiting_each_command_takes_one_step(provider):
    write_project(rows(12), provider.config(batch=True))
    provider.paused = True
    for _ in range(2):
        outcome = cli("run", "in.jsonl", "--no-wait")
        assert (outcome.exit_code, provider.made) == (1, 1)
        assert "23 calls wait in the provider's batches" in outcome.stderr
    assert statuses("runs/in") == ["pending"] * 12
    assert next(iter(provider.jobs)) in cli("batches", "runs/in").stdout
    provider.paused = False
    assert cli("run", "in.jsonl", "--no-wait").exit_code == 1
    outcome = cli("run", "in.jsonl", "--no-wait")
    assert (outcome.exit_code, provider.live_calls) == (0, 2)
    assert "discounts saved $" in outcome.stderr
    assert paid_once(provider)


def test_expired_failed_and_missing_lines_are_sent_again(provider):
    expected, fates = live(provider, rows(12)), [None, EXPIRED, FAILED, MISSING]
    provider.fate = lambda job, place: fates[place % 4] if job.details["number"] < 3 else None
    assert without_cost(batched(provider, rows(12))) == expected
    assert paid_once(provider)


def test_a_line_is_sent_three_times_and_then_fails_its_item_until_a_rerun(provider):
    provider.fate = lambda job, place: FAILED
    _, failed = batched(provider, rows(2), {"protocol": "direct"})
    assert (failed["status"], provider.made) == ("failed", 3)
    assert "sent in 3 batches" in failed["reason"]
    assert "The server failed" in failed["reason"]
    provider.fate = lambda job, place: None
    assert batched(provider, rows(2), {"protocol": "direct"}).summary.complete


def test_a_rejected_an_empty_and_a_refused_line_end_as_they_do_live(provider):
    def script(prompt):
        if "<3>" in prompt.text:
            raise Rejected("The prompt is too long for the context window.")
        if "<4>" in prompt.text or "<5>" in prompt.text:
            return Said(refused="<5>" in prompt.text)

    provider.account.script = script
    expected = live(provider, rows(8))
    assert [row["status"] for row in expected[3:6]] == ["failed", "failed", "refused"]
    outcomes = without_cost(batched(provider, rows(8)))
    assert [row["status"] for row in outcomes] == [row["status"] for row in expected]
    assert "context" in outcomes[3]["reason"]
    assert paid_once(provider)


class Killed(BaseException):
    """Nothing catches it, and nothing is written after it, as if the process had died."""


@pytest.mark.slow
def test_after_a_kill_at_any_write_no_call_is_paid_for_twice(provider, monkeypatch):
    source, direct = rows(3), {"protocol": "direct"}
    expected, execute, left = live(provider, source, direct), Database.execute, [None]

    def dying(database, sql, parameters=()):
        if left[0] is not None and provider.made > made and not sql.startswith("SELECT"):
            left[0] -= 1
        if left[0] is not None and left[0] < 0:
            raise Killed
        return execute(database, sql, parameters)

    monkeypatch.setattr(Database, "execute", dying)
    for writes in itertools.count(step=1 if isinstance(provider, OpenAI) else 3):
        provider.account.paid.clear()
        left[0], made = writes, provider.made
        try:
            batched(provider, source, direct, out=f"run{writes}")
            break
        except Killed:
            left[0] = None
        assert without_cost(batched(provider, source, direct, out=f"run{writes}")) == expected
        assert paid_once(provider)
        assert not provider.holds_data
    assert writes > 10


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_submission_whose_answer_is_lost_is_looked_for_before_it_is_repeated(provider, moment):
    expected, faults = live(provider, rows(6)), [web.Response(status=502)]
    setattr(provider, moment, lambda r: faults.pop() if faults and is_creation(r) else None)
    assert without_cost(batched(provider, rows(6))) == expected
    assert (provider.made, faults, provider.holds_data) == (2, [], False)
    assert paid_once(provider)


def test_another_runs_batch_of_the_same_size_is_not_taken_for_a_lost_one(provider):
    provider.paused = True
    batched(
        provider, [row | {"text": f"other {row['id']}"} for row in rows(4)], out="o", wait=False
    )
    faults = [web.Response(status=502)]
    provider.before = lambda request: faults.pop() if faults and is_creation(request) else None
    batched(provider, rows(4), wait=False)
    provider.paused = False
    assert batched(provider, rows(4)).summary.complete
    assert provider.holds_data


def test_faults_while_waiting_pass_and_an_outage_stops_the_command(openai):
    draw = random.Random(0)
    openai.before = lambda request: (
        web.Response(status=500) if request.method == "GET" and draw.random() < 0.5 else None
    )
    assert batched(openai, rows(4)).summary.complete
    openai.before = lambda request: web.Response(status=500) if request.method == "GET" else None
    with pytest.raises(debate.ServiceError, match="Run the same command again"):
        run(rows(8), openai.config(batch=True, retries=1))
    openai.before = lambda request: None
    assert batched(openai, rows(8)).summary.complete
    assert paid_once(openai)


def test_a_rejected_submission_stops_the_run_and_leaves_nothing_there(provider):
    no_credit = web.json_response({"error": {"message": "insufficient_quota"}}, status=429)
    provider.before = lambda request: no_credit if is_creation(request) else None
    with pytest.raises(debate.ServiceError, match=r"credit.*was not sent"):
        batched(provider, rows(4))
    assert not provider.holds_data
    provider.before = lambda request: None
    assert batched(provider, rows(4)).summary.complete


def test_a_cancelled_batch_keeps_what_it_finished(provider):
    write_project(rows(8), provider.config(batch=True))
    provider.paused = True
    cli("run", "in.jsonl", "--no-wait")
    assert "cancel 1 batches" in cli("batches", "runs/in", "--cancel").stderr
    provider.paused = False
    assert cli("run", "in.jsonl").exit_code == 0
    assert paid_once(provider)
    assert "8 answered" in cli("batches", "runs/in").stdout


def test_a_run_that_is_waiting_stops_when_its_batch_is_cancelled(provider):
    def cancel(request):
        for job in provider.jobs.values():
            job.cancelled = True

    provider.after = cancel
    assert batched(provider, rows(8)).summary.counts.keys() <= {"pending", "decided"}
    assert provider.made == 1


def test_a_batch_that_the_provider_has_lost_can_be_given_up(openai):
    write_project(rows(4), openai.config(batch=True))
    cli("run", "in.jsonl", "--no-wait")
    openai.jobs.clear()
    assert "--forget" in cli("run", "in.jsonl").stderr
    cli("batches", "runs/in", "--forget")
    assert cli("run", "in.jsonl").exit_code == 0


def test_open_batches_are_collected_once_batch_is_off(openai):
    batched(openai, rows(6), wait=False)
    assert run(rows(6), openai.config()).summary.complete
    assert (openai.made, openai.live_calls) == (1, 1 + 6)
    assert paid_once(openai)


def test_an_erased_items_reply_is_charged_and_not_stored(openai):
    source = [*rows(3), {"id": "gone", "text": "xylophone"}]
    openai.account.script = lambda p: Said("A xylophone.") if "xylophone" in p.text else None
    first = batched(openai, source, wait=False).summary
    debate.erase("run", ["gone"])
    second = batched(openai, source).summary
    assert second.counts == {"decided": 3}
    assert first.spent.cost + second.spent.cost == pytest.approx(openai.account.dollars)
    assert b"xylophone" not in b"".join(path.read_bytes() for path in Path("run").glob("*.*"))


@pytest.mark.parametrize("budget", [{"calls": 20}, {"usd": 0.02}, {"tokens": 3000}])
def test_a_budget_is_reserved_before_sending_and_buys_whole_items(openai, budget):
    [(unit, limit)] = budget.items()
    summary = batched(openai, rows(60), {"budget": budget, "debaters": {"max_tokens": 32}}).summary
    spent = {
        "calls": summary.spent.calls,
        "usd": summary.spent.cost,
        "tokens": summary.spent.tokens,
    }
    assert summary.stopped_by == unit
    assert 0.7 * limit < spent[unit] <= limit
    assert summary.spent.calls == 3 * summary.counts["decided"]
    assert batched(openai, rows(60), {"debaters": {"max_tokens": 32}}).summary.complete
    assert paid_once(openai)


def test_batches_keep_to_the_providers_limits(provider, monkeypatch):
    service = debate.load_config(config(provider.config())).backends["m"].batch_service()
    monkeypatch.setattr(type(service), "max_calls", 5)
    monkeypatch.setattr(type(service), "max_bytes", 3000)
    source = [*rows(10), *({"id": n, "text": f"{n} " + "long " * 250} for n in range(3))]
    provider.paused = True
    batched(provider, source, wait=False)
    sizes = [job.size for job in provider.jobs.values()]
    assert (sum(sizes), max(sizes), min(sizes)) == (25, 5, 1)
    provider.paused = False
    assert batched(provider, source).summary.complete


@pytest.mark.slow
def test_batches_shrink_to_fit_the_accounts_queue(openai):
    openai.queue_limit = 7
    assert batched(openai, rows(20)).summary.counts == {"decided": 20}
    assert paid_once(openai)
    openai.queue_limit = 0
    with pytest.raises(debate.ServiceError, match="Enqueued token limit"):
        batched(openai, rows(24))


def test_a_model_that_thinks_has_room_in_every_later_command(provider):
    provider.account.thought_tokens = 1000
    expected = live(provider, rows(5))
    while (finished := batched(provider, rows(5), wait=False)).summary.awaited_calls:
        pass
    assert [row["turns"] for row in without_cost(finished)] == [row["turns"] for row in expected]
    assert provider.made == 2


def test_lines_that_first_show_thought_are_sent_again_with_room(openai):
    batched(openai, rows(5), wait=False)
    openai.account.thought_tokens = 1000
    assert batched(openai, rows(5)).summary.counts == {"decided": 5}


def test_a_tool_loop_runs_by_batch(provider):
    sections = {"debaters": {"tools": ["calculator"]}}
    expected = live(provider, rows(4), sections)
    assert "42" in json.dumps(expected[0]["turns"])
    assert without_cost(batched(provider, rows(4), sections)) == expected
    assert (provider.made, paid_once(provider)) == (3, True)


def test_tool_calls_go_to_the_endpoint_that_the_model_needs_in_every_later_command(openai):
    openai.chat_takes_tools, sections = False, {"debaters": {"tools": ["calculator"]}}
    while (finished := batched(openai, rows(3), sections, wait=False)).summary.awaited_calls:
        pass
    endpoints = [job.details["endpoint"] for job in openai.jobs.values()]
    assert finished.summary.counts == {"decided": 3}
    assert endpoints == ["/v1/responses", "/v1/responses", "/v1/chat/completions"]


def test_a_key_that_may_not_delete_files_gets_a_warning(openai, caplog):
    openai.before = lambda request: web.Response(status=403) if request.method == "DELETE" else None
    assert batched(openai, rows(3)).summary.complete
    assert "The provider may keep the batch batch_1" in caplog.text


@pytest.mark.parametrize("seed", range(20))
def test_results_are_read_whole_however_they_are_cut_into_chunks(seed):
    draw = random.Random(seed)
    lines = [{"text": "".join(draw.choices("a\n\u2028\x85é🙂", k=9))} for _ in range(5)]
    texts = [json.dumps(line, ensure_ascii=False) for line in lines]
    data = "\n".join([*texts[:2], '{"bro', *texts[2:]]).encode() + draw.choice([b"", b"\r\n"])
    cuts = [0, *sorted(draw.choices(range(len(data)), k=8)), len(data)]

    async def chunks():
        for start, end in itertools.pairwise(cuts):
            yield data[start:end]

    async def read():
        return [line async for line in debate.BatchService.json_lines(chunks())]

    assert asyncio.run(read()) == lines


def test_identical_rows_share_their_lines(openai):
    source = [{"id": n, "text": "the same"} for n in range(5)]
    assert batched(openai, source, {"protocol": "direct"}).summary.counts == {"decided": 5}
    assert (openai.made, paid_once(openai)) == (0, True)


def test_a_picture_that_is_damaged_past_its_start_fails_only_its_item(openai):
    PIL.Image.effect_noise((200, 200), 50).convert("RGB").save("cut.png")
    Path("cut.png").write_bytes(Path("cut.png").read_bytes()[:5000])
    finished = batched(openai, [*rows(2), {"id": "cut", "image": "cut.png"}])
    assert statuses(finished) == ["decided", "decided", "failed"]


def test_a_protocol_whose_prompts_never_repeat_is_stopped(openai):
    counter = itertools.count()

    async def wandering(floor):
        await floor.say(floor.advocates()[0], f"Make point {next(counter)}.")

    with pytest.raises(debate.UsageError, match="change each time"):
        batched(openai, rows(3), {"protocol": wandering})
    assert openai.made == 1


def test_the_service_makes_ordinary_calls_and_says_so(openai, caplog):
    async def judge():
        async with debate.open_service(config(openai.config(batch=True)), out="run") as service:
            return await service.judge(debate.Submission(text="Hello"))

    [row] = asyncio.run(judge())
    assert (row["status"], openai.live_calls, openai.made) == ("decided", 3, 0)
    assert caplog.text.count("at the ordinary price") == 1


async def forgiving(floor):
    for advocate in floor.advocates():
        with suppress(Exception):
            await floor.say(advocate)


def test_a_protocol_that_swallows_exceptions_still_waits_for_its_replies(openai):
    finished = batched(openai, rows(3), {"protocol": forgiving})
    assert [len(row["turns"]) for row in finished] == [2] * 3
    assert openai.account.paid.total() == 9


def test_a_threshold_without_probabilities_stops_the_run_before_any_batch():
    with Anthropic() as provider:
        with pytest.raises(debate.ServiceError, match="Remove the threshold"):
            batched(provider, rows(40), {"judge": {"name": "llm", "threshold": 0.6}})
        assert (provider.made, provider.live_calls) == (0, 20 * 4)


def test_a_threshold_with_probabilities_costs_one_ordinary_item():
    class Scoring(OpenAI):
        def reply(self, body, prompt, said):
            reply = super().reply(body, prompt, said)
            tokens = [token(piece) for piece in re.findall(r"\w+|\W+", said.text)]
            reply["choices"][0]["logprobs"] = {"content": tokens}
            return reply

    with Scoring() as provider:
        finished = batched(provider, rows(6), {"judge": {"name": "llm", "threshold": 0.6}})
        assert (finished.summary.counts["decided"], provider.live_calls) == (6, 4)
        assert paid_once(provider)
