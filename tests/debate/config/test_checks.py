"""Slips that would otherwise pass without a word."""

from pathlib import Path

import PIL.Image
import pytest

import debate
from tests.debate import harness
from tests.debate.harness import TASK, Model, rows, run
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder


async def own_move(debate, to: str = "judge"):
    first, _ = debate.advocates()
    await debate.say(first, move="rebuts", to=to)


OWN_MOVE = {"task": TASK | {"templates": {"rebuts": "Go."}}, "protocol": own_move}


@pytest.mark.parametrize(
    ("typo", "meant"),
    [("argu", "argue"), ("Judge", "judge"), ("argue_opening", "argue.opening")],
)
def test_a_misspelled_template_is_refused(typo, meant):
    with pytest.raises(debate.UsageError, match=f"Did you mean '{meant}'"):
        debate.load_config({"task": TASK | {"templates": {typo: "Go."}}})


def test_a_template_that_nothing_uses_is_mentioned(caplog):
    templates = {"whisper": "Go.", "whisper.opening": "Psst"}
    debate.load_config({"task": TASK | {"templates": templates}})
    assert "'whisper', which no built-in uses" in caplog.text


def test_the_built_in_tasks_have_no_stray_template(caplog):
    for entry in debate.plugins()["tasks"]:
        debate.load_config({"task": {"extends": entry["name"], "policy": "Be kind."}})
    assert not caplog.text


@pytest.mark.parametrize("to", ["judge", "advocate-harmful"])
def test_a_plugin_may_have_its_own_move_and_name_a_silent_speaker(to):
    finished = run(rows(1), Model(), sections=OWN_MOVE, overrides={"protocol.to": to})
    assert finished.summary.complete


def test_a_turn_for_nobody_is_refused():
    with pytest.raises(debate.UsageError, match="'nobody', who is not in the debate"):
        run(rows(1), Model(), sections=OWN_MOVE, overrides={"protocol.to": "nobody"})


def test_a_run_may_not_hide_images_of_its_input(caplog):
    Path("memes/old").mkdir(parents=True)
    for name in ("a", "old/b"):
        PIL.Image.new("RGB", (8, 8)).save(f"memes/{name}.png")
    for out in ("memes", "memes/old"):
        with pytest.raises(debate.UsageError, match="holds images of the input"):
            run("memes", Model(), out)
    assert [len(run("memes", Model(), "memes/run")) for _ in range(2)] == [2, 2]
    assert caplog.text.count("inside the input folder") == 1


def test_gold_is_checked_even_where_no_one_debates(caplog):
    harness.run(
        [{"text": "Hi.", "label": "harmfull"}], harness.Model(), sections={"protocol": "direct"}
    )
    assert "harmfull" in caplog.text
