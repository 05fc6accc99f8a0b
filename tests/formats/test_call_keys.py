"""Keys that format 1 gave. If one changes, users lose calls that they have paid for."""

import pytest

import debate
from debate.backends.keys import backend_identity, call_key
from debate.components.registry import build

PICTURE = debate.Image(path="/a.png", sha256="ab" * 32)
REQUEST = debate.Request(
    messages=(
        debate.Message(role="system", text="Be brief."),
        debate.Message(text="Très bien?", image=PICTURE),
    ),
    max_tokens=9,
    temperature=0.5,
    seed=7,
    choices=("yes", "no"),
)


def key(backend, request=REQUEST):
    return call_key(backend_identity("m", backend, "r1"), request)


@pytest.mark.parametrize(
    ("provider", "model", "expected"),
    [
        ("openai", "m", "ff7bf4fea9be48a74e5a7e990cb2920a"),
        ("ollama", "m", "1335a9bfdadbab38befed37e0c884fcf"),
        ("langchain", "openai:m", "1c9a8f68baa598fe5c0976cc5a20b750"),
        ("transformers", "m", "5836c8ac4de69045dd20c455907a4028"),
    ],
)
def test_a_built_in_backends_key_is_as_it_was(provider, model, expected, monkeypatch):
    for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE", "OLLAMA_HOST"):
        monkeypatch.delenv(name, raising=False)
    assert key(build("backends", {"provider": provider, "model": model})) == expected


def test_a_function_backends_key_is_as_it_was():
    assert key(debate.FunctionBackend(function=str)) == "c4a9fc5ff4275576db65a8f2da45dff3"


def test_a_later_field_of_a_request_counts_only_when_set():
    class Wider(debate.Request):
        effort: str | None = None

    backend = debate.FunctionBackend(function=str)
    assert key(backend, Wider(**dict(REQUEST))) == key(backend)
    assert key(backend, Wider(**dict(REQUEST), effort="high")) != key(backend)


def test_a_later_option_of_a_backend_counts_only_when_set():
    class Wider(debate.FunctionBackend):
        stored_name = debate.FunctionBackend.stored_name
        effort: debate.Later[str | None] = None

    Wider.__module__ = debate.FunctionBackend.__module__
    plain = key(debate.FunctionBackend(function=str))
    assert key(Wider(function=str)) == plain
    assert key(Wider(function=str, effort="high")) != plain
