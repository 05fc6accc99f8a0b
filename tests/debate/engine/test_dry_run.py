from pathlib import Path

import pytest

import debate
from tests.debate.harness import Model, cli, config, hosted, rows, run, write_project
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server
from tests.debate.harness import plugin_file_writer as plugin_file_writer


def test_a_dry_run_shows_prompts_and_cost_with_no_call_and_no_folder(server):
    write_project(rows(300), hosted(server, price={"input": 1, "output": 2}))
    outcome = cli("run", "in.jsonl", "--dry-run")
    assert outcome.exit_code == 0
    assert outcome.stdout.count("> post <") == 3
    assert "300 items would take about 900 calls" in outcome.stdout
    assert "for $" in outcome.stdout
    assert server.count == 0
    assert sorted(path.name for path in Path().iterdir()) == ["debate.yaml", "in.jsonl"]


@pytest.mark.parametrize("protocol", ["direct", {"rounds": 3}, "cross-examination"])
def test_the_estimate_has_the_calls_of_the_real_run(protocol):
    estimate = debate.dry_run(rows(9), config(Model(), protocol=protocol), limit=4)
    real = run(rows(9), Model(), sections={"protocol": protocol}, limit=4)
    assert estimate.usage.calls == real.summary.spent.calls
    assert estimate.usage.cost is None


def test_a_dry_run_reports_rows_that_would_fail():
    source = [{"id": "lost", "image": "lost.png"}, *rows(1)]
    [problem] = debate.dry_run(source, config(Model())).problems
    assert "lost.png" in problem


def test_a_sample_is_seeded_projects_the_whole_and_counts_toward_it(server):
    backend = hosted(server, price={"input": 10, "output": 0})
    pilot = run(rows(40), backend, sample=5)
    chosen = [row["id"] for row in pilot]
    assert len(chosen) == 5
    assert chosen != [row["id"] for row in rows(5)]
    assert (pilot.summary.projection.calls, pilot.summary.projection.tokens) == (120, 13_200)
    assert pilot.summary.projection.cost == pytest.approx(0.12)

    assert [row["id"] for row in run(rows(40), Model(), "same", sample=5)] == chosen
    other = run(rows(40), Model(), "other", sample=5, sections={"seed": 1})
    assert [row["id"] for row in other] != chosen

    assert [row["id"] for row in run(rows(40), backend)] == [row["id"] for row in rows(40)]
    assert server.count == 120


def test_a_plugin_that_raises_on_a_placeholder_makes_the_estimate_incomplete(server, plugin_file):
    source = """
import json
import debate

async def planned(floor):
    plan = await floor.say(floor.speaker("planner"), "List the points as JSON.")
    for point in json.loads(plan.text):
        await floor.say(floor.advocates()[0], point)

@debate.hookimpl
def debate_protocols():
    return {"planned": planned}
"""
    write_project(rows(30), hosted(server), plugins=[plugin_file(source)], protocol="planned")
    shown = " ".join(cli("run", "in.jsonl", "--dry-run").stdout.split())
    assert "The estimate is incomplete. 30 of the 30 rows" in shown
    assert "JSONDecodeError" in shown
    assert "in planned" in shown
