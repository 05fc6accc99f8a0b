import PIL.Image
import pytest

import debate
from debate import ServiceError, TransientError, UsageError
from debate_ollama.backend import OllamaBackend
from tests.services.loopback import Canned, ask, request, start

both_routes = pytest.mark.parametrize("route", ["ollama", "langchain-ollama"])


@both_routes
def test_the_revision_is_the_models_digest(service, route):
    service.digest = "pulled-again"
    assert start(service.backend(route)).revision == "pulled-again"
    assert not service.chats


@both_routes
def test_the_run_records_the_quantization(service, route, tmp_path):
    config = {"backends": {"a": service.config(route)}}
    run = debate.run([{"text": "Hi"}], config, out=tmp_path / "run", progress=False)
    assert run.meta["quantization"] == {"a": "Q4_K_M"}


@both_routes
def test_an_image_for_a_text_model_is_refused_before_any_call(service, route, tmp_path):
    service.abilities = ["completion"]
    PIL.Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    rows = [{"text": "Hi", "image": str(tmp_path / "a.png")}]
    with pytest.raises(UsageError, match="name: caption"):
        debate.run(rows, {"backends": {"a": service.config(route)}}, out=tmp_path / "run")
    assert not service.chats


@both_routes
def test_half_a_reply_is_retried(service, route):
    service.script = [
        Canned(body={"message": {"role": "assistant", "content": "I"}, "done": False})
    ]
    with pytest.raises(TransientError):
        ask(service.backend(route))


def test_a_missing_model_stops_the_run_at_its_start(service):
    with pytest.raises(ServiceError, match="'absent' not found"):
        start(service.backend("ollama", model="absent"))


def test_settings_reach_the_server(service):
    backend = service.backend("ollama", num_ctx=8192, options={"top_k": 3}, keep_alive="1h")
    ask(backend, request(temperature=0.5, seed=7, max_tokens=9))
    body = service.chats[0].body
    wanted = {"num_predict": 9, "temperature": 0.5, "seed": 7, "num_ctx": 8192, "top_k": 3}
    assert body["options"] == wanted
    assert [body[key] for key in ("think", "truncate", "shift")] == [False] * 3
    assert body["keep_alive"] == "1h"


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("box", "http://box:11434"),
        ("box:1234", "http://box:1234"),
        (":1234", "http://127.0.0.1:1234"),
        ("https://box/ollama/", "https://box/ollama"),
    ],
)
def test_ollama_host(service, monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert OllamaBackend(model="tiny").endpoint.url == url


def test_ollamas_cloud_gets_its_key_and_is_not_free(service, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "cloud-key")
    cloud = OllamaBackend(model="big", base_url="https://ollama.com")
    assert (cloud.endpoint.key, cloud.list_price(1, 1)) == ("cloud-key", None)
    assert OllamaBackend(model="big:cloud").list_price(1, 1) is None


@pytest.mark.parametrize("preset", ["llava", "explainhm"])
def test_presets_debate_a_meme(service, tmp_path, preset):
    file = debate.init(preset, tmp_path / "debate.yaml")
    here = {"backends.llava.base_url": service.url, "backends.llava.model": "tiny"}
    (row,) = debate.demo(file, overrides=here, out=tmp_path / "run", limit=1, progress=False)
    assert row["status"] in ("decided", "undecided")
    assert all(seen.body["messages"][0]["images"] for seen in service.chats)
    if preset == "explainhm":
        options = [seen.body["options"] for seen in service.chats]
        assert [(o["temperature"], o["num_predict"]) for o in options] == [(0, 256)] * 3
        assert "undecided" not in str(service.chats[-1].body)
