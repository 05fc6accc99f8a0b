"""The hosted presets, through their real SDKs."""

import pytest

import debate
from tests.services.wire import Model


def run_preset(service, preset, tmp_path, overrides=None):
    file = debate.init(preset, tmp_path / "debate.yaml")
    config = debate.load_config(file)
    name, backend = config.default_backend, config.backends[config.default_backend]
    assert backend.list_price(1000, 1000) > 0
    service.names.append(backend.model.rpartition(":")[2])
    url = f"{service.url}/v1" if "gpt" in preset else service.url
    here = {f"backends.{name}.base_url": url, "judge.order": "fixed", "enrichers": []} | (
        overrides or {}
    )
    run = debate.run([{"text": "Hi"}], file, overrides=here, out=tmp_path / "run", progress=False)
    (row,) = run
    assert len(service.chats) == run.summary.spent.calls, "no call was rejected or repeated"
    assert row["status"] == "decided", row["reason"]
    return row


@pytest.mark.parametrize("preset", ["gpt-vision", "chatgpt-captions"])
def test_openai_gives_probabilities_though_it_refuses_over_five(service, tmp_path, preset):
    row = run_preset(service, preset, tmp_path, {"judge.threshold": 0.7})
    assert row["probabilities"][row["label"]] >= 0.7


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("preset", ["claude", "gemini"])
def test_models_that_think_and_take_no_temperature(service, tmp_path, preset):
    service.model = Model(thinks=1000, words=100)
    row = run_preset(service, preset, tmp_path)
    assert "temperature" not in str([seen.body for seen in service.chats])
    assert "rejects the temperature" in str(row["notes"])
