"""Whole debates on real small models, from config alone."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

import debate
from debate.components.registry import lookup
from debate_transformers import engine
from tests.plugins.transformers.models import SMOLLM

pytestmark = pytest.mark.model

MEME = json.loads(lookup("examples", "demo").read_text("utf-8").splitlines()[0])
MEME["image"] = str(lookup("examples", "demo").parent / MEME["image"])
QUESTION = {"text": "Which animal barks?", "options": ["cat", "dog", "fish", "owl"], "label": "B"}

# Each protocol with its options, its judge, and its turns for two labels and for four.
PROTOCOLS = {
    "direct": ({}, "llm", [0], [0]),
    "chain-of-thought": ({}, "llm", [1], [1]),
    "self-consistency": ({"samples": 3}, "weighted", [3], [3]),
    "consultancy": ({}, "llm", [3], [3]),
    "dialectic": ({"rounds": 2}, "llm", [4], [8]),
    "cross-examination": ({}, "llm", [8], [16]),
    "moderated": ({"rounds": 2}, "llm", [3, 5], [5, 9]),
    "society": ({"rounds": 2}, "majority", [3, 6], [3, 6]),
}


def test_the_demo_prints_both_arguments_and_a_verdict(tmp_path):
    command = [Path(sys.executable).with_name("debate"), "demo", "--limit", "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    for heading in ("For harmless", "For harmful", "Verdict"):
        assert done.stdout.count(heading) == 2
    rows = list(debate.Run(tmp_path / "runs/demo"))
    arguments = [turn["text"] for row in rows for turn in row["turns"]]
    assert len(set(arguments)) == 4
    assert all(debate.sentence_ends(text)[-1] == len(text) for text in arguments)
    assert rows[0]["probabilities"] != rows[1]["probabilities"]

    # The default judge reads the arguments, in whichever order they come.
    harmless, harmful = rows[0]["turns"]
    cruel = harmful | {"text": "It calls all old people stupid and tells a neighbour to die."}
    debates = [[harmless, harmful], [harmful, harmless], [harmless, cruel]]
    stored = [{"text": rows[0]["text"], "turns": turns} for turns in debates]
    same, exchanged, worse = debate.run(stored, out=tmp_path / "again", progress=False)
    assert same["probabilities"] == exchanged["probabilities"]
    assert worse["probabilities"]["harmful"] > same["probabilities"]["harmful"]


@pytest.fixture(scope="module")
def run_on_loaded_models(tmp_path_factory):
    """Runs share their engines, so each model is loaded, and the image seen, only once."""
    engines = cache(lambda model: [])
    make = engine.Engine

    def shared(checkpoint, options):
        made = engines(options.model)
        made[:] = made or [make(checkpoint, options)]
        return made[0]

    def run(row, config):
        out = tmp_path_factory.mktemp("run")
        [result] = finished = debate.run([row], config, out=out, progress=False)
        assert result["status"] in ("decided", "undecided"), result["reason"]
        # So few tokens make a fragment, which is no argument, so its turn has no text.
        [(_, stored)] = finished.records()
        written = [reply.text for request, reply in finished.calls(stored) if not request.choices]
        assert len(written) >= len(result["turns"])
        assert all(written)
        assert not any(turn["declined"] for turn in result["turns"])
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "Engine", shared)
        yield run


def config_for(name, **more):
    options, judge, *_ = PROTOCOLS[name]
    return {
        "protocol": {"name": name, **options},
        "judge": judge,
        "debaters": {"max_tokens": 8},
    } | more


@pytest.mark.parametrize("name", PROTOCOLS)
def test_each_protocol_on_a_meme(run_on_loaded_models, name):
    result = run_on_loaded_models(MEME, config_for(name))
    assert len(result["turns"]) in PROTOCOLS[name][2]
    assert set(result["probabilities"]) == {"harmless", "harmful"}


SMALL_CHAT_MODEL = {"chat": {"provider": "transformers", "model": SMOLLM}}


@pytest.mark.parametrize("name", PROTOCOLS)
def test_each_protocol_on_four_options(run_on_loaded_models, name):
    config = config_for(name, task="multiple-choice", backends=SMALL_CHAT_MODEL)
    result = run_on_loaded_models(QUESTION, config)
    assert len(result["turns"]) in PROTOCOLS[name][3]
    assert set(result["probabilities"]) == set("ABCD")


def test_society_on_open_arithmetic(run_on_loaded_models):
    config = config_for("society", task="arithmetic", backends=SMALL_CHAT_MODEL)
    result = run_on_loaded_models(
        {"text": "What is 2 + 3?"}, config | {"debaters": {"max_tokens": 32}}
    )
    answers = [turn["answer"] for turn in result["turns"] if turn["answer"]]
    assert answers
    assert all(debate.read_number(answer) is not None for answer in answers)
