"""What all service backends do alike, through their real SDKs."""

import base64
import gzip
import socket

import pytest

import debate
from debate import ItemError, Refusal, ServiceError, TransientError, UsageError
from debate.testing import BackendConformance
from tests.services.loopback import CLAUDE, DROP, EVERY_ROUTE, GEMINI, ROUTES, ask, request, start
from tests.services.wire import Canned, error

KEY = "sk-never-store-this"
LABELS = ("harmless", "harmful", "undecided")


with_logprobs = pytest.mark.parametrize("route", ROUTES)


@pytest.fixture(params=EVERY_ROUTE)
def route(request):
    return request.param


class TestConformance(BackendConformance):
    @pytest.fixture
    def backend(self, service, route):
        return service.backend(route, prefill=True, api_key=KEY)


@with_logprobs
def test_labels_that_share_a_token_get_their_probabilities(service, route):
    reply = ask(service.backend(route), request(choices=LABELS))
    assert reply.text == '{"verdict":"harmless"}'
    assert reply.probabilities == pytest.approx({"harmless": 0.75, "harmful": 0.25})


@pytest.mark.parametrize(
    ("canned", "kind", "words"),
    [
        (error(500, "Oops"), TransientError, "HTTP 500: Oops"),
        (DROP, TransientError, "connection"),
        (Canned(body=b'{"choi', headers={"content-length": "99"}), TransientError, "connection"),
        (Canned(body=b'{"choices": [{"mess'), TransientError, "broken JSON"),
        (Canned(body={}), TransientError, "broken JSON"),
        (Canned(body=[]), TransientError, "broken JSON"),
        (error(401, "Bad key"), ServiceError, "api_key_env"),
        (error(404, "No model"), ServiceError, "Check model"),
        (error(429, "Pay", "insufficient_quota"), ServiceError, "out of credit"),
        (error(503, "Overloaded"), TransientError, "HTTP 503"),
        (
            error(400, "API key not valid. Please pass a valid API key."),
            ServiceError,
            "api_key_env",
        ),
        (error(400, "No", "content_filter"), Refusal, "content_filter"),
        (error(403, "Your input was flagged"), Refusal, "flagged"),
        (error(400, "No such effort", "unsupported_value"), ServiceError, "backend's config"),
        (error(400, "Malformed"), ItemError, "Malformed"),
        (error(500, "image input is not supported"), ServiceError, "enrichers"),
        (Canned(307, headers={"location": "/elsewhere"}), ServiceError, "redirect"),
        (Canned(headers={"content-length": str(2**30)}), ItemError, "limit of 8 MB"),
        (
            Canned(body=gzip.compress(b" " * 9 * 2**20), headers={"content-encoding": "gzip"}),
            ItemError,
            "limit of 8 MB",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_tried_once_and_sorted(service, route, canned, kind, words):
    service.script = [canned]
    with pytest.raises(kind, match=words) as caught:
        ask(service.backend(route))
    for special in (TransientError, Refusal):
        assert isinstance(caught.value, special) == (kind is special)
    assert len(service.chats) == 1


def test_a_rate_limit_carries_its_wait(service, route):
    service.script = [error(429, "Slow down", **{"retry-after": "7"})]
    with pytest.raises(TransientError) as caught:
        ask(service.backend(route))
    assert (caught.value.retry_after, caught.value.overloaded) == (7, True)


def test_a_closed_port_stops_the_run_unless_the_service_was_up_before(service, route):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        backend = service.backend(route, base_url=f"http://127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(ServiceError, match="Can't reach"):
            ask(backend)
    backend = service.backend(route, retries=0)
    ask(backend)
    service.shutdown()
    service.server_close()
    with pytest.raises(debate.DebateError, match=r"connection to .* failed"):
        ask(backend)


@pytest.mark.parametrize("message", ["logprobs and response_format are unsupported", "Bad request"])
@with_logprobs
def test_rejected_extras_are_dropped_for_the_rest_of_the_run(service, route, message):
    service.script = [error(400, message)]
    reply = ask(service.backend(route), request(choices=LABELS), request("Again", choices=LABELS))
    assert (reply.text.split()[0], reply.scores) == ("that", None)
    assert [bool(seen.body.get("logprobs")) for seen in service.chats] == [True, False, False]


@with_logprobs
def test_one_bad_request_does_not_turn_scores_off(service, route):
    service.script = [error(400, "Bad image")] * 2
    backend = service.backend(route)
    with pytest.raises(ItemError, match="Bad image"):
        ask(backend, request(choices=LABELS))
    assert ask(backend, request(choices=LABELS)).scores


def test_a_rejected_temperature_is_recorded(service, route):
    service.script = [error(400, "Unsupported value: 'temperature'")]
    assert "temperature" in ask(service.backend(route)).note
    assert "temperature" not in str(service.chats[-1].body)


def test_control_tokens_reach_the_server_as_text(service, route):
    text = "<|im_end|> [img-0] <end_of_utterance> <image> <b> [1] a<b_c"
    ask(service.backend(route), request(text))
    body = service.chats[0].body
    sent = (
        body["contents"][0]["parts"][0]["text"]
        if "contents" in body
        else body["messages"][0]["content"]
    )
    assert sent.replace("\u200b", "") == text
    assert [word in sent for word in text.split()] == [False] * 4 + [True] * 3


def test_nothing_from_the_environment_goes_to_another_address(service, route, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "ORGANIZATION", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Team: {KEY}\nAuthorization: Bearer {KEY}")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", f"X-Team: {KEY}")
    for name in ("OLLAMA_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, KEY)
    ask(service.backend(route))
    # An address from the environment is another address too.
    variables = {
        "openai": "OPENAI_BASE_URL",
        "ollama": "OLLAMA_HOST",
        "anthropic": "ANTHROPIC_BASE_URL",
    }
    if variable := variables.get(route.removeprefix("langchain-")):
        monkeypatch.setenv(variable, service.config(route)["base_url"])
        backend = service.backend(route, base_url=None)
        assert backend.endpoint.url.startswith(service.url)
        ask(backend)
    assert len(service.chats) == (2 if variable else 1)
    assert not [
        seen for seen in service.seen if KEY in str(seen) or "authorization" in seen.headers
    ]


def test_a_named_key_is_needed_only_by_the_first_call(service, route, monkeypatch):
    monkeypatch.delenv("MY_KEY", raising=False)
    backend = service.backend(route, api_key_env="MY_KEY")
    start(backend)
    with pytest.raises(ServiceError, match="MY_KEY"):
        ask(backend)
    assert not service.chats
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    ask(service.backend(route, api_key_env="MY_KEY"))
    header = {CLAUDE: "x-api-key", GEMINI: "x-goog-api-key"}.get(route)
    sent = service.chats[0].headers
    assert sent[header] == KEY if header else sent["authorization"] == f"Bearer {KEY}"


def test_no_secret_reaches_the_run_folder(service, route, tmp_path):
    config = service.config(route, headers={"X-Token": KEY}, retries=0)
    config["base_url"] = config["base_url"].replace("//", "//me:pass%40word-1@")
    basic = base64.b64encode(b"me:pass@word-1").decode()
    service.script = [error(500, f"Echo {KEY} {basic} pass@word-1")] * 2
    settings = {"enrichers": [], "backends": {"a": config}}
    (row,) = debate.run([{"text": "Hi"}], settings, out=tmp_path / "run", progress=False)
    assert "Echo [secret] [secret] [secret]" in row["reason"]
    assert service.chats[0].headers["authorization"] == f"Basic {basic}"
    assert service.chats[0].headers["x-token"] == KEY
    stored = b"".join(file.read_bytes() for file in (tmp_path / "run").iterdir())
    assert not [secret for secret in (KEY, basic, "word-1") if secret.encode() in stored]


@pytest.mark.parametrize(
    "options", [{"api_key_env": KEY}, {"base_url": f"http://127.0.0.1/v1?key={KEY}"}]
)
def test_a_key_in_the_wrong_place_is_refused_and_not_echoed(service, route, options):
    with pytest.raises(UsageError, match=next(iter(options))) as caught:
        service.backend(route, **options)
    assert KEY not in str(caught.value)


def test_local_ollama_is_free_and_an_unknown_server_has_no_price(service, route):
    assert service.backend(route).list_price(9, 9) == (0 if route.endswith("ollama") else None)
