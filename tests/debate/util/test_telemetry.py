import json
import subprocess
import sys

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import debate
from debate.util.telemetry import CONTENT_VARIABLE
from tests.billing.anthropic import Anthropic
from tests.debate.harness import Model, config, hosted, rows, run
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server
from tests.loopback import Status


@pytest.fixture
def spans(monkeypatch):
    """The finished spans whose names start with a word. A real provider can be set only once."""
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    monkeypatch.delenv(CONTENT_VARIABLE, raising=False)
    return lambda word="": [s for s in exporter.get_finished_spans() if s.name.startswith(word)]


def test_each_call_is_one_span_inside_its_items(server, spans):
    server.fault = lambda call: None if server.count else Status(500)
    run(rows(4), hosted(server, price={"input": 1, "output": 1}))
    items = {span.context.span_id: span for span in spans("invoke_workflow")}
    assert (len(items), len(spans("chat m")), len(server.answered)) == (4, 12, 12)
    for call in spans("chat"):
        item = items[call.parent.span_id].attributes
        assert item["gen_ai.conversation.id"] == call.attributes["gen_ai.conversation.id"]
        assert item["debate_toolkit.statuses"] == ("decided",)
        assert call.kind == trace.SpanKind.CLIENT
        assert call.attributes["gen_ai.provider.name"] == "openai"
        assert call.attributes["gen_ai.usage.input_tokens"] == 100
        assert call.attributes["debate_toolkit.cost"] == pytest.approx(110e-6)
    assert "advocate-harmful" in {
        call.attributes.get("gen_ai.agent.name") for call in spans("chat")
    }


def test_stored_calls_and_dry_runs_make_no_call_span(spans):
    debate.dry_run(rows(2), config(Model()))
    assert not spans()
    run(rows(2), Model(), "first")
    run(rows(2), Model(), "second", cache="first")
    assert len(spans("chat")) == 6


def test_a_batchs_calls_are_one_span_each_though_the_sdk_could_add_its_own(spans):
    with Anthropic() as server:
        run(rows(4), server.config(batch=True))
    assert len(spans()) - len(spans("invoke_workflow")) == server.account.paid.total() == 12


@pytest.mark.parametrize("asked", [False, True])
def test_content_is_there_only_when_asked_for(server, spans, monkeypatch, asked):
    if asked:
        monkeypatch.setenv(CONTENT_VARIABLE, "true")
    server.fault = lambda call: Status(400, call.prompt) if "<1>" in call.prompt else None
    run(rows(2), hosted(server))
    shown = "".join(span.to_json() for span in spans())
    assert ("post <0>" in shown, "post <1>" in shown, "settles it" in shown) == (asked,) * 3
    assert any(span.attributes.get("error.type") for span in spans("chat"))
    if asked:
        [message] = json.loads(spans("chat")[-1].attributes["gen_ai.input.messages"])
        assert (message["role"], message["parts"][0]["type"]) == ("user", "text")


@pytest.mark.slow
def test_a_run_without_a_provider_imports_nothing_of_it():
    code = """
import sys, debate
debate.run([{"text": "Hm"}], {"backends": {"f": lambda request: "harmless"}}, out="run")
assert not [name for name in sys.modules if name.startswith("opentelemetry")]
"""
    subprocess.run([sys.executable, "-c", code], check=True)
