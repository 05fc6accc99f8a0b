import asyncio
import json

import pytest
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI

from debate import ItemError, Refusal, ServiceError, TransientError, UsageError
from debate.components.description import describe
from debate.components.registry import build
from tests.services.loopback import DROP, Canned, ask, request, start

KEY = "sk-never-store-this"


def wrap(model, **options):
    return build("backends", {"provider": "langchain", "model": model, **options})


def saying(content, **metadata):
    message = AIMessage(content, response_metadata=metadata)
    return wrap(FakeMessagesListChatModel(responses=[message]))


def chat_openai(service, **options):
    settings = {"model": "tiny", "api_key": KEY, "max_retries": 0} | options
    return ChatOpenAI(base_url=f"{service.url}/v1", **settings)


def test_an_object_follows_each_requests_settings_and_is_left_unchanged(service):
    model = chat_openai(service, temperature=1)
    reply = ask(wrap(model), request(max_tokens=3))
    assert (reply.output_tokens, reply.finish) == (3, "length")
    assert service.chats[0].body["temperature"] == 0
    assert (model.temperature, model.max_tokens) == (1, None)


@pytest.mark.parametrize(
    ("canned", "kind"),
    [
        (Canned(429, {"error": {"message": "Slow"}}), TransientError),
        (Canned(429, {"error": {"message": "Pay", "code": "insufficient_quota"}}), ServiceError),
        (Canned(400, {"error": {"message": "No", "code": "content_filter"}}), Refusal),
        (Canned(401), ServiceError),
        (Canned(body=b'{"choi'), TransientError),
        (DROP, TransientError),
    ],
)
def test_an_objects_errors_are_sorted(service, canned, kind):
    service.script = [canned]
    with pytest.raises(kind):
        ask(wrap(chat_openai(service)))


def test_an_objects_settings_but_not_its_key_identify_its_calls(service):
    def revision(**options):
        return start(wrap(chat_openai(service, **options))).revision

    assert revision() == revision(api_key="sk-another-key", max_retries=3)
    assert len({revision(), revision(top_p=0.5), revision(model="other")}) == 3


def test_an_objects_key_is_redacted_and_not_stored(service):
    backend = wrap(chat_openai(service))
    assert KEY in backend.secrets()
    assert KEY not in json.dumps(describe(backend)) + repr(backend)


def test_an_ollama_object_cannot_cut_the_prompt_or_leak_the_cloud_key(service, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", KEY)
    backend = wrap(ChatOllama(model="tiny", base_url=service.url, num_ctx=4096))
    with pytest.raises(ItemError, match="outgrew"):
        ask(backend, request("word " * 5000))
    assert service.chats[0].body["options"]["num_ctx"] == 4096
    assert KEY not in str(service.seen)


def test_content_blocks_are_read_without_their_reasoning():
    blocks = [{"type": "reasoning", "reasoning": "Hmm"}, {"type": "text", "text": "harmless"}]
    reply = ask(saying(blocks, stop_reason="max_tokens"))
    assert (reply.text, reply.finish, reply.input_tokens) == ("harmless", "length", None)


@pytest.mark.parametrize("metadata", [{"stop_reason": "refusal"}, {"finish_reason": "SAFETY"}])
def test_other_providers_refusals(metadata):
    assert ask(saying("", **metadata)).refusal


def test_secrets_in_kwargs_are_sent_but_not_stored(service):
    kwargs = {"top_p": 0.5, "extra_body": {"access_token": KEY}}
    backend = service.backend("langchain-openai", kwargs=kwargs)
    ask(backend)
    assert service.chats[0].body["access_token"] == KEY
    assert describe(backend)["kwargs"] == {"top_p": 0.5, "extra_body": {"access_token": "*" * 10}}
    assert KEY in backend.secrets()


def test_any_provider_at_another_address_gets_a_placeholder_key(service, monkeypatch):
    built = {}

    def record(model, **arguments):
        built.update(arguments)
        return FakeMessagesListChatModel(responses=[])

    monkeypatch.setattr("langchain.chat_models.init_chat_model", record)
    start(wrap("groq:any", base_url=service.url))
    assert built == {"base_url": service.url, "api_key": "none", "max_retries": 0}


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("gpt-6-luna", {}, "provider:name"),
        ("llava:13b", {}, "llava:13b"),
        (42, {}, "BaseChatModel"),
        ("openai:x", {"kwargs": {"openai_api_base": "http://127.0.0.1"}}, "base_url"),
        ("upstage:x", {}, "langchain-upstage"),
    ],
)
def test_a_wrong_config_says_what_to_write(model, options, words):
    with pytest.raises(UsageError, match=words):
        start(wrap(model, **options))


def test_a_missing_key_is_named_in_plain_words(monkeypatch):
    for name in ("GOOGLE_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(ServiceError, match="GOOGLE_API_KEY") as raised:
        ask(wrap("google_genai:tiny"))
    assert "input_value" not in str(raised.value)


@pytest.mark.parametrize(
    ("status", "words", "kind"),
    [(503, "Busy", TransientError), (400, "API key not valid.", ServiceError)],
)
def test_a_gemini_objects_errors_are_sorted(service, status, words, kind):
    from langchain_google_genai import ChatGoogleGenerativeAI

    model = ChatGoogleGenerativeAI(model="tiny", api_key=KEY, base_url=service.url, max_retries=0)
    service.script = [Canned(status, {"error": {"code": status, "message": words}})]
    backend = wrap(model)

    async def fail():
        try:
            await backend.complete(request())
        finally:
            await model.aclose()

    with pytest.raises(kind, match=words):
        asyncio.run(fail())
    assert len(service.chats) == 1
