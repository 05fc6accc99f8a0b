"""A run that can't work stops after about twenty items, and one that can never does."""

import asyncio
from pathlib import Path

import pytest

import debate
from tests.debate.harness import TASK, Model, cli, hosted, prompt, rows, run, write_project
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server


def items_seen(model):
    return len({prompt(request).partition("<")[2].partition(">")[0] for request in model.requests})


@pytest.mark.parametrize("error", [debate.ItemError, KeyError])
def test_one_failure_for_all_stops_the_run_and_is_named(error):
    def fail(request):
        raise error(f"At most 0 pictures may be sent (request req_{len(model.requests)})")

    model = Model(fail)
    with pytest.raises(debate.DebateError, match="At most 0 pictures") as stop:
        run(rows(300), model)
    assert items_seen(model) <= 21
    assert not stop.value.some_ran


def test_a_threshold_without_probabilities_stops_and_can_be_removed_in_place():
    model = Model()
    with pytest.raises(debate.ServiceError, match="Remove the threshold"):
        run(rows(200), model, sections={"task": TASK | {"threshold": 0.8}})
    assert items_seen(model) <= 21
    assert run(rows(200), model).summary.counts == {"decided": 200}
    assert len(model.requests) == 600


def test_a_judges_doubt_and_refusals_never_stop_it():
    def refuse(request):
        raise debate.Refusal("Filtered.")

    unsure = Model(lambda request: "undecided" if request.choices else None)
    assert run(rows(40), unsure).summary.counts == {"undecided": 40}
    assert run(rows(40), Model(refuse), "refused").summary.counts == {"refused": 40}


@pytest.mark.parametrize("damaged", [False, True], ids=["missing", "damaged"])
def test_rows_own_bad_files_never_stop_it(server, damaged):
    if damaged:
        Path("bad.png").write_text("<html>Not found</html>")
    source = [row | {"image": "bad.png"} for row in rows(40)] + [{"id": "good", "text": "Hi."}]
    assert run(source, hosted(server)).summary.counts == {"failed": 40, "decided": 1}


def test_quick_failures_among_slow_successes_never_stop_it():
    async def model(request):
        if "<0>" not in prompt(request):
            raise debate.ItemError("The prompt is too long.")
        await asyncio.sleep(0.03)
        return "harmless"

    assert run(rows(60), model).summary.counts == {"failed": 59, "decided": 1}
    assert run(rows(60), model).summary.counts == {"failed": 59, "decided": 1}


def test_the_summary_groups_the_reasons_for_having_no_verdict(server):
    source = [{"id": f"r{n}", "text": "Hi.", "image": f"gone-{n}.png"} for n in range(12)]
    write_project(source, hosted(server))
    assert "12 failed, such as: There is no image at" in cli("run", "in.jsonl").stderr
