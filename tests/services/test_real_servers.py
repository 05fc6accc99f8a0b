"""Against real Ollama and llama-server. Run with `make test-services`."""

import os

import pytest

import debate
from debate.components.registry import build, lookup
from debate.testing import BackendConformance
from tests.services.loopback import ROUTES, ask, request

pytestmark = pytest.mark.services

MEMES = lookup("examples", "demo")


def real(route, model="smolvlm"):
    provider, _, inner = route.partition("-")
    variable = "DEBATE_TEST_OLLAMA" if route.endswith("ollama") else "DEBATE_TEST_LLAMA_SERVER"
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
    return build("backends", real(request.param))


class TestConformance(BackendConformance):
    pass


def test_a_verdict_is_structured_and_has_probabilities(backend):
    question = request("Is the sky blue? yes or no", choices=("yes", "no"), max_tokens=32)
    reply = ask(backend, question)
    assert '"verdict"' in reply.text
    assert reply.probabilities.keys() == {"yes", "no"}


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


def test_ollama_knows_that_a_model_takes_only_text(tmp_path):
    config = {"backends": {"served": real("ollama", "smollm")}}
    with pytest.raises(debate.UsageError, match="takes only text"):
        debate.run(MEMES, config, out=tmp_path / "run", progress=False)
