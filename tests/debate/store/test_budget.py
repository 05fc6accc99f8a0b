import asyncio
from contextlib import suppress

import pytest

import debate
from tests.debate.harness import Model, cli, config, hosted, rows, run, statuses, write_project
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server

PRICE = {"input": 10, "output": 0}  # A tenth of a cent a call.


@pytest.mark.parametrize("budget", [{"calls": 100}, {"tokens": 11_000}, {"usd": 0.1}])
def test_a_budget_finishes_what_it_started_then_stops_and_resumes(server, budget):
    backend = hosted(server, price=PRICE, concurrency=64)
    stopped = run(rows(50), backend, sections={"budget": budget})
    assert stopped.summary.stopped_by in budget
    assert stopped.summary.counts == {"decided": 34, "pending": 16}
    assert server.count == 34 * 3

    run(rows(50), backend, sections={"budget": budget})
    assert server.count == 34 * 3
    assert run(rows(50), backend).summary.counts == {"decided": 50}
    assert server.count == 50 * 3


def test_a_spent_budget_exits_1_and_says_how_to_go_on(server):
    write_project(rows(3), hosted(server), budget={"calls": 1})
    outcome = cli("run", "in.jsonl")
    assert outcome.exit_code == 1
    assert "raise budget.calls" in outcome.stderr
    assert statuses("runs/in") == ["decided", "pending", "pending"]
    assert cli("run", "in.jsonl", "--set", "budget.calls=100").exit_code == 0


def test_a_budget_in_dollars_needs_a_price(server):
    with pytest.raises(debate.UsageError, match="needs a price"):
        run(rows(1), hosted(server), sections={"budget": {"usd": 1}})
    assert server.count == 0


def test_a_service_that_reports_no_usage_still_meets_its_budget(server):
    server.usage = False
    stopped = run(rows(50), hosted(server, price=PRICE), sections={"budget": {"usd": 0.01}})
    assert stopped.summary.stopped_by == "usd"


def test_cached_calls_are_free():
    run(rows(10), Model(), "first")
    second = run(rows(10), Model(), cache="first", sections={"budget": {"calls": 1}})
    assert second.summary.complete


def counting_words(request):
    words = sum(len(message.text.split()) for message in request.messages)
    return debate.Reply(text="harmful", input_tokens=words, output_tokens=1)


async def slowly(request):
    await asyncio.sleep(0.002)
    return counting_words(request)


@pytest.mark.parametrize("word", ["word ", "字 "])
def test_long_rows_after_short_ones_pass_the_budget_by_at_most_one_item(word):
    source = [*rows(40), *({"id": f"long{n}", "text": word * 2000 + str(n)} for n in range(40))]
    stopped = run(source, slowly, sections={"budget": {"tokens": 50_000}})
    an_item = max(row["usage"]["input_tokens"] + 3 for row in stopped if row["usage"])
    assert stopped.summary.stopped_by == "tokens"
    assert 50_000 <= stopped.summary.spent.tokens < 50_000 + an_item
    assert stopped.summary.counts["decided"] >= 40 + 4


def test_identical_rows_under_a_budget_do_not_wait_for_each_other_forever():
    source = [{"id": n, "text": f"post {n // 4}"} for n in range(40)]
    stopped = run(source, slowly, sections={"budget": {"calls": 14}})
    assert stopped.summary.spent.calls == 15


def test_a_burst_at_the_service_passes_the_budget_by_at_most_one_item():
    async def burst():
        async with debate.open_service(config(slowly, budget={"calls": 10}), out="run") as service:
            asked = (service.judge(debate.Submission(text=f"post {n}")) for n in range(40))
            return await asyncio.gather(*asked, return_exceptions=True), service.spent.calls

    answers, calls = asyncio.run(burst())
    turned_away = [each for each in answers if isinstance(each, debate.ServiceError)]
    assert (calls, len(turned_away)) == (12, 36)
    assert "budget.calls is spent" in str(turned_away[0])


def test_an_item_that_holds_the_budget_and_waits_for_another_gives_it_up(monkeypatch):
    monkeypatch.setattr("debate.store.budget.STALL_SECONDS", 0.01)
    second_spoke = asyncio.Event()

    async def in_turn(floor):
        await floor.say(floor.advocates()[0])
        if floor.case.item.id == "r0":
            await second_spoke.wait()
        second_spoke.set()

    finished = run(rows(2), Model(), sections={"protocol": in_turn, "budget": {"calls": 100}})
    assert finished.summary.complete


def test_a_refusal_that_was_billed_counts():
    refusal = debate.Reply(refusal="No.", input_tokens=700, output_tokens=5)
    backend = debate.FunctionBackend(function=lambda request: refusal, price=PRICE)
    finished = run(rows(1), backend, sections={"protocol": "direct"})
    assert statuses(finished) == ["refused"]
    assert (finished.summary.spent.tokens, finished.summary.spent.cost) == (705, 0.007)


def test_a_protocol_that_swallows_exceptions_has_no_half_debate_judged():
    async def forgiving(floor):
        for peer in floor.peers(2):
            with suppress(Exception):
                await floor.say(peer)

    sections = {"protocol": forgiving, "judge": "majority", "budget": {"calls": 1}}
    stopped = run(rows(3), lambda request: "Answer: harmful", sections=sections)
    assert statuses(stopped) == ["decided", "pending", "pending"]
