"""Against real Ollama and llama-server. Run with `make test-services`."""

import os

import pytest

import debate
from debate import Message
from debate.components.registry import build, lookup
from debate.testing import ADD, BackendConformance
from tests.services.loopback import ROUTES, ask, request, start

pytestmark = pytest.mark.services

MEMES = lookup("examples", "demo")


def real(route, model="smolvlm"):
    provider, _, inner = route.partition("-")
    llama = "DEBATE_TEST_LLAMA_SERVER_TOOLS" if model == "smollm" else "DEBATE_TEST_LLAMA_SERVER"
    variable = "DEBATE_TEST_OLLAMA" if route.endswith("ollama") else llama
    if variable not in os.environ:
        pytest.fail("The servers are not running. Use `make test-services`.")
    return {
        "provider": provider,
        "model": f"{inner}:{model}" if inner else model,
        "base_url": os.environ[variable],
        "prefill": True,
        # One call at a time, so that each server encodes a meme's image once.
        "concurrency": 1,
        "timeout": 600,
    }


@pytest.fixture(params=ROUTES)
def backend(request):
    """SmolVLM's template has no place for tools, so SmolLM2 takes the tests of them."""
    model = "smollm" if "tool" in request.node.name else "smolvlm"
    # Ollama would give a model of this family one picture at a time.
    return build("backends", real(request.param, model) | {"max_images": 2})


class TestConformance(BackendConformance):
    pass


def test_a_verdict_is_structured_and_has_probabilities(backend):
    question = request("Is the sky blue? yes or no", choices=("yes", "no"), max_tokens=32)
    reply = ask(backend, question)
    assert '"verdict"' in reply.text
    assert reply.probabilities.keys() == {"yes", "no"}


def test_each_question_has_probabilities(backend):
    asked = request(
        "Is the sky blue (A)? Is it green (B)?", choices=("yes", "no"), questions=("A", "B")
    )
    scores = ask(backend, asked).question_scores
    assert {name: set(each) for name, each in scores.items()} == {
        "A": {"yes", "no"},
        "B": {"yes", "no"},
    }


def test_a_model_calls_a_tool_and_reads_its_result(backend):
    first = request("Add 20 and 3.", tools=(ADD,), max_tokens=64)
    calls = ask(backend, first).tool_calls
    assert [(call.name, call.parsed) for call in calls] == [("add", {"a": 20, "b": 3})]
    # The result is wrong, so only a model that read it can repeat it.
    used = (
        Message(role="assistant", text="", tool_calls=calls),
        Message(role="tool", text="71", tool_calls=calls),
    )
    assert "71" in ask(backend, first.model_copy(update={"messages": first.messages + used})).text


@pytest.mark.parametrize("route", ROUTES)
def test_a_debater_uses_a_tool(route, tmp_path):
    def add(a: int, b: int) -> int:
        """Add two whole numbers."""
        return a + b

    # So small a model calls the tool only when the prompt is like its template's examples.
    bare = {"item": "{{ item.text }}", "reason": "", "manner": ""}
    config = {
        "task": {"extends": "arithmetic", "question": "Use the tool.", "templates": bare},
        "backends": {"served": real(route, "smollm") | {"prefill": False}},
        "debaters": {"name": "llm", "tools": [add], "max_tokens": 48},
        "protocol": "chain-of-thought",
        "judge": "majority",
    }
    (row,) = debate.run([{"text": "Add 20 and 3."}], config, out=tmp_path / "run", progress=False)
    (turn,) = row["turns"]
    assert [(use["name"], use["result"]) for use in turn["tools"]] == [("add", "23")], turn
    assert "23" in turn["text"]
    assert row["usage"]["calls"] >= 2


def test_ollamas_v1_never_cuts_a_prompt_silently():
    config = real("ollama", "smollm")
    backend = build(
        "backends", config | {"provider": "openai", "base_url": f"{config['base_url']}/v1"}
    )
    assert "provider: ollama" in ask(backend, request(max_tokens=4)).note
    chat = (
        Message(text="word " * 5000),
        Message(role="assistant", text="Noted."),
        Message(text="Hi"),
    )
    with pytest.raises(debate.ItemError, match="provider: ollama"):
        ask(backend, debate.Request(messages=chat, max_tokens=4))


@pytest.mark.parametrize("route", ["openai", "ollama", "langchain-ollama", "captions"])
def test_the_same_memes_by_config_alone(route, tmp_path):
    config = {
        "backends": {"served": real("ollama", "smollm") if route == "captions" else real(route)},
        "debaters": {"max_tokens": 24},
        "judge": {"name": "llm", "max_tokens": 32},
    }
    if route == "captions":
        caption = {"name": "caption", "backend": "embedded", "max_tokens": 32}
        config["enrichers"] = ["ocr", "inpaint", caption]
    run = debate.run(MEMES, config, out=tmp_path / "run", progress=False)
    rows = list(run)
    assert len(rows) == 8
    for row in rows:
        assert row["status"] in ("decided", "undecided"), row["reason"]
        assert {turn["stance"] for turn in row["turns"]} == {"harmless", "harmful"}
        assert len({turn["text"] for turn in row["turns"]}) == 2
        assert row["usage"]["output_tokens"] > 0
        assert bool(row.get("caption")) == (route == "captions")
    for _, result in run.records():
        arguments = [asked for asked, _ in run.calls(result) if asked.prefill]
        assert [bool(asked.images) for asked in arguments] == [route != "captions"] * 2


def test_ollama_names_the_quantization():
    assert start(build("backends", real("ollama", "smollm"))).quantization == "Q8_0"


def test_ollama_knows_that_a_model_takes_only_text(tmp_path):
    config = {"backends": {"served": real("ollama", "smollm")}}
    with pytest.raises(debate.UsageError, match="takes only text"):
        debate.run(MEMES, config, out=tmp_path / "run", progress=False)
