"""What plugins do wrong, and plugins that talk to a person."""

import asyncio
import math

import pytest

import debate
from tests.debate.harness import Model, config, rows, run, statuses
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder


class Buggy(debate.Judge):
    only: str | None = None

    async def decide(self, case, transcript):
        if self.only in (None, case.item.id):
            return {}["oops"]
        return debate.Verdict(label="harmful")


def test_a_bug_in_a_plugin_fails_its_item_and_says_where():
    first, second = run(rows(2), Model(), sections={"judge": Buggy(only="r0")})
    assert (first["status"], second["status"]) == ("failed", "decided")
    assert first["reason"].startswith("KeyError: 'oops' (test_pipeline.py, line")
    assert first["reason"].endswith("in decide)")
    assert len(first["turns"]) == 2


def test_a_bug_on_every_item_stops_the_run():
    model = Model()
    with pytest.raises(debate.UsageError, match="items in a row hit a bug: KeyError"):
        run(rows(500), model, sections={"judge": Buggy()})
    assert len(model.requests) < 100
    assert run(rows(30), model, sections={"judge": Buggy(only="none")}).summary.complete


def test_a_bug_in_a_backend_is_not_retried():
    [row] = run(rows(1), model := Model(lambda request: 1 / 0))
    assert row["reason"].startswith("Backend 'm': ZeroDivisionError")
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("verdict", "reason"),
    [
        (debate.Verdict(label="maybe"), "not one of the labels"),
        (debate.Verdict(label="harmful", probabilities={"harmful": math.nan}), "not numbers"),
        (debate.Verdict(label="harmful", reason="\ud83d"), "can't be stored"),
    ],
    ids=["label", "nan", "surrogate"],
)
def test_an_impossible_verdict_fails_its_item(verdict, reason):
    class Odd(debate.Judge):
        async def decide(self, case, transcript):
            return verdict

    [row] = finished = run(rows(1), Model(), sections={"judge": Odd()})
    assert (row["status"], row["label"]) == ("failed", None)
    assert reason in row["reason"]
    assert not finished.summary.complete


def test_a_judge_that_returns_no_verdict_stops_the_run():
    class Lazy(debate.Judge):
        async def decide(self, case, transcript):
            return "harmful"

    with pytest.raises(debate.UsageError, match=r"Lazy\.decide must return a Verdict"):
        run(rows(1), Model(), sections={"judge": Lazy()})


@pytest.mark.parametrize("asks_a_person", [True, False])
def test_an_interactive_component_gets_one_item_at_a_time_and_no_bar(
    asks_a_person, capsys, monkeypatch
):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    order = []

    class Person(debate.Debater):
        interactive = asks_a_person

        async def speak(self, case, cue):
            order.append(case.item.id)
            await asyncio.sleep(0)
            order.append(case.item.id)
            return cue.turn("I say so.")

    finished = debate.run(rows(3), config(Model(), debaters=Person()), out="run")
    assert statuses(finished) == ["decided"] * 3
    assert (order == sorted(order)) == asks_a_person
    assert (capsys.readouterr().err == "") == asks_a_person
