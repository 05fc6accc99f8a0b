import pytest

import debate
from tests.debate.harness import Model, cli, hosted, rows, run, statuses, write_project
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
