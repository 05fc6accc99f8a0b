"""The `anthropic` backend, through the real SDK and a server that keeps the published rules."""

import json

import PIL.Image
import pytest
from aiohttp import web

import debate
from debate.components.registry import build
from debate.testing import BackendConformance
from tests.billing.anthropic import Anthropic
from tests.billing.model import Said
from tests.debate.harness import config, rows, run, statuses
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder

KEY = "sk-ant-0123456789abcdef"
DIRECT = {"protocol": "direct"}


@pytest.fixture
def server():
    with Anthropic() as server:
        yield server


class TestConformance(BackendConformance):
    @pytest.fixture
    def backend(self, server):
        return build("backends", server.config(api_key=KEY))


def test_several_pictures_and_a_schema_reach_the_model(server):
    for colour in ("red", "blue"):
        PIL.Image.new("RGB", (280, 140), colour).save(f"{colour}.png")
    [row] = run([{"images": ["red.png", "blue.png"], "text": "Hm"}], server.config(effort="low"))
    _, body = server.last
    assert row["status"] == "decided"
    assert [block["type"] for block in body["messages"][0]["content"]].count("image") == 2
    assert body["output_config"]["effort"] == "low"
    assert body["output_config"]["format"]["type"] == "json_schema"


def test_a_model_that_thinks_gets_room_and_its_thought_back_with_a_tools_result(server):
    server.account.thought_tokens = 1000
    [row] = finished = run(
        rows(1), server.config(), sections={"debaters": {"tools": ["calculator"]}}
    )
    assert row["status"] == "decided"
    assert [turn["tools"][0]["result"] for turn in row["turns"]] == ["42", "42"]
    assert "signed" not in json.dumps(row)
    assert finished.summary.spent.cost == pytest.approx(server.account.dollars)


def test_a_thinking_budget_leaves_room_for_the_words(server):
    run(rows(1), server.config(thinking="enabled", max_thought_tokens=2000), sections=DIRECT)
    _, body = server.last
    assert body["thinking"] == {"type": "enabled", "budget_tokens": 2000}
    assert body["max_tokens"] == 2000 + 256


def test_a_refusal_is_billed_and_stored(server):
    server.account.script = lambda prompt: Said("I", refused=True)
    finished = run(rows(1), server.config(), sections=DIRECT)
    assert statuses(finished) == ["refused"]
    assert finished.summary.spent.cost == pytest.approx(server.account.dollars) != 0
    assert run(rows(1), server.config(), "again", sections=DIRECT, cache="run").summary.cached_calls


def test_an_overloaded_service_is_retried_and_an_empty_account_stops_the_run(server):
    faults = [web.json_response(server.error("Overloaded", "overloaded_error"), status=529)]
    server.before = lambda request: faults.pop() if faults else None
    assert statuses(run(rows(1), server.config(), sections=DIRECT)) == ["decided"]
    broke = server.error("Your credit balance is too low to access the Anthropic API.")
    server.before = lambda request: web.json_response(broke, status=400)
    with pytest.raises(debate.ServiceError, match="credit"):
        run(rows(30), server.config(), "other")


@pytest.mark.parametrize("batch", [False, True])
def test_only_a_key_that_config_names_goes_to_another_address(server, monkeypatch, batch):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", f"x-gateway: {KEY}")
    seen = []
    server.before = lambda request: seen.append(dict(request.headers))
    run(rows(2), server.config(batch=batch), sections=DIRECT)
    assert KEY not in json.dumps(seen)
    seen.clear()
    run(rows(2), server.config(batch=batch, api_key_env="ANTHROPIC_API_KEY"), "named")
    assert {{k.lower(): v for k, v in each.items()}["x-api-key"] for each in seen} == {KEY}


@pytest.mark.parametrize(
    ("model", "tokens"),
    [
        ("claude-sonnet-5-5", 512),
        ("claude-opus-5", 512),
        ("claude-sonnet-5", 1024),
        ("claude-opus-4-8", 1024),
        ("claude-haiku-4-5-20251001", 4096),
    ],
)
def test_the_shortest_cached_prefix_follows_the_model(model, tokens):
    assert build("backends", {"provider": "anthropic", "model": model}).cache_minimum == tokens


def test_a_dry_run_needs_no_key_and_has_the_list_price(monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"):
        monkeypatch.delenv(name, raising=False)
    estimate = debate.dry_run(rows(3), config({"provider": "anthropic", "model": "claude-opus-5"}))
    assert estimate.cheaper == {"batch": pytest.approx(estimate.usage.cost / 2)}
