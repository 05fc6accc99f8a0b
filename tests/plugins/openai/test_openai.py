import base64
import io

import PIL.Image
import pytest
from openai.types import ChatModel

import debate
from debate import Image, ServiceError, TransientError, openai_fields
from debate.components.description import describe
from debate_openai.backend import OpenAIBackend
from tests.services.loopback import ask, request
from tests.services.wire import Canned, completion


@pytest.mark.parametrize(
    "choice", [{"message": {"refusal": "No."}}, {"finish_reason": "content_filter"}]
)
@pytest.mark.parametrize("route", ["openai", "langchain-openai"])
def test_a_refusal_with_status_200(service, route, choice):
    if "message" in choice:
        choice = {"message": {"role": "assistant", **choice["message"]}}
    service.script = [completion("Half an ans", choice)]
    reply = ask(service.backend(route))
    assert (reply.text, bool(reply.refusal)) == ("", True)


@pytest.mark.parametrize("route", ["openai", "langchain-openai"])
def test_a_bare_server_gives_text_and_nothing_else(service, route):
    service.script = [completion("yes")]
    reply = ask(service.backend(route), request(choices=("yes", "no")))
    assert reply == debate.Reply(text="yes")


@pytest.mark.parametrize("route", ["openai", "langchain-openai"])
def test_ollamas_compatible_endpoint_leaves_a_note(service, route):
    service.script = [completion("Hi", system_fingerprint="fp_ollama")]
    assert "provider: ollama" in ask(service.backend(route)).note


def test_an_error_inside_a_200(service):
    service.script = [Canned(body={"error": {"message": "Busy", "code": 429}})]
    with pytest.raises(TransientError, match="429: Busy"):
        ask(service.backend("openai"))


def test_an_echoed_prefill_is_removed(service):
    service.script = [completion("It is harmless")]
    assert (
        ask(service.backend("openai", prefill=True), request(prefill="It is")).text == " harmless"
    )


def test_only_what_is_set_is_sent(service):
    ask(service.backend("openai", extra_body={"top_k": 5}, query={"api-version": "1"}))
    (seen,) = service.chats
    assert seen.path == "/v1/chat/completions?api-version=1"
    assert seen.body.keys() == {"model", "messages", "max_tokens", "temperature", "top_k"}


def test_a_key_in_the_body_is_sent_but_not_stored(service):
    backend = service.backend("openai", extra_body={"api_key": "never-store-this"})
    ask(backend)
    assert service.chats[0].body["api_key"] in backend.secrets()
    assert "never-store-this" not in str(describe(backend))


def test_the_cap_is_renamed_for_a_server_that_asks(service):
    message = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    service.script = [Canned(400, {"error": {"message": message}})]
    assert ask(service.backend("openai"), request(max_tokens=3)).output_tokens == 3
    assert "max_tokens" not in service.chats[-1].body


def test_a_large_image_is_scaled_down(service, tmp_path):
    PIL.Image.new("RGB", (3000, 1500)).save(tmp_path / "wide.bmp")
    ask(service.backend("openai"), request(image=Image.from_path(tmp_path / "wide.bmp")))
    url = service.chats[0].body["messages"][0]["content"][0]["image_url"]["url"]
    data = base64.b64decode(url.removeprefix("data:image/jpeg;base64,"))
    assert PIL.Image.open(io.BytesIO(data)).size == (1024, 512)


@pytest.mark.parametrize(
    ("url", "own"),
    [
        (None, True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://example.invalid/api.openai.com", False),
    ],
)
def test_only_openai_gets_its_key_and_its_prices(service, monkeypatch, url, own):
    """The backend is only inspected; it makes no call."""
    monkeypatch.setenv("OPENAI_API_KEY", "sk-from-the-environment")
    backend = OpenAIBackend(model="gpt-6-luna", base_url=url)
    assert (backend.endpoint.key is not None) == own
    assert ("openai-organization" not in backend.endpoint.withheld) == own
    assert (backend.list_price(1000, 1000) is not None) == own
    fields = openai_fields(request(), {"max_tokens": 256, "old_cap_name": True}, backend.endpoint)
    assert fields == (
        {"max_completion_tokens": 256, "store": False} if own else {"max_tokens": 256}
    )


def test_an_unknown_model_has_no_price(service):
    assert OpenAIBackend(model="unheard-of").list_price(1000, 1000) is None


def test_openai_without_a_key_fails_before_sending(service, monkeypatch):
    monkeypatch.setattr(OpenAIBackend, "send", lambda *_: pytest.fail("It tried to send."))
    with pytest.raises(ServiceError, match="OPENAI_API_KEY"):
        ask(OpenAIBackend(model="gpt-6-luna"))


@pytest.mark.parametrize("preset", ["gpt-vision", "chatgpt-captions"])
def test_presets_name_a_current_model_with_a_price(service, tmp_path, preset):
    config = debate.load_config(debate.init(preset, tmp_path / "debate.yaml"))
    backend = config.backends[config.default_backend]
    assert backend.model in ChatModel.__args__
    assert backend.list_price(1000, 1000) > 0


def test_flex_is_asked_for_and_waited_for(service):
    backend = service.backend("openai", service_tier="flex")
    assert (ask(backend).tier, backend.timeout) == ("flex", 900)
    assert service.backend("openai", service_tier="flex", timeout=5).timeout == 5
