"""The guards, on servers that listen on loopback alone. Other names are only ever headers."""

import http.client

import pytest

import debate_web
from debate_web import guard
from tests.debate.harness import cli
from tests.debate.reviewing.helpers import judged, settings
from tests.plugins.web.servers import in_a_thread

TOKEN = "a token of some length"


@pytest.fixture(params=["view", "serve"])
def start(request):
    if request.param == "view":
        return lambda **options: in_a_thread(debate_web.aview, judged(["0.9"]), **options)
    return lambda **options: in_a_thread(debate_web.aserve, settings(), **options)


def test_host_and_origin_are_checked_and_every_reply_has_the_policy(start):
    with start() as client:
        own = f"http://127.0.0.1:{client.base_url.port}"
        cases = [
            ({}, 303),
            ({"host": "localhost:1", "origin": "http://localhost:1"}, 303),
            ({"host": "[::1]:1"}, 303),
            ({"origin": own}, 303),
            ({"host": "other.example"}, 400),
            ({"host": "localhost.example"}, 400),
            ({"host": "other.example@localhost"}, 400),
            ({"host": "["}, 400),
            ({"origin": "http://other.example"}, 403),
            ({"origin": "http://127.0.0.1:1"}, 403),
            ({"origin": "null"}, 403),
            ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 403),
        ]
        for headers, status in cases:
            reply = client.post("/reviewer", headers=headers)
            assert reply.status_code == status, headers
            policy = reply.headers["content-security-policy"]
            assert policy.startswith("default-src 'none';")
            assert "unsafe" not in policy
        for destination, status in (("document", 200), ("image", 403)):
            headers = {"sec-fetch-site": "cross-site", "sec-fetch-dest": destination}
            assert client.get("/", headers=headers).status_code == status


def test_a_token_guards_everything_but_the_way_in(start, monkeypatch):
    monkeypatch.setenv("DEBATE_TOKEN", TOKEN)
    with start(allow_hosts=["Review.example"]) as client:
        for path in ("/", "/image?id=r0", "/version", "/metrics", "/health", "/openapi.json"):
            assert client.get(path).status_code == 401
        for wrong in (b"Bearer ", b"Bearer \xe9", f"Basic {TOKEN}".encode()):
            assert (
                client.post("/v1/judge", headers={"authorization": wrong.strip()}).status_code
                == 401
            )
        for host, status in (("review.example", 200), ("other.example", 400)):
            headers = {"authorization": f"Bearer {TOKEN}", "host": host}
            assert client.get("/", headers=headers).status_code == status
        assert client.get("/", headers={"accept": "text/html"}).headers["location"] == "/login"
        assert client.post("/login", data={"token": "wrong"}).status_code == 401
        cookie = client.post("/login", data={"token": TOKEN}).headers["set-cookie"]
        assert ("HttpOnly" in cookie, TOKEN in cookie) == (True, False)
        assert client.get("/").status_code == 200


@pytest.mark.parametrize("command", [["view", "run"], ["serve"]])
def test_no_other_address_is_opened_without_a_strong_token(command, monkeypatch):
    judged(["0.9"])
    monkeypatch.setattr("debate_web.hosting.listen", lambda *address: pytest.fail("It listened."))
    for options in (["--host", "0.0.0.0"], ["--host", ""], ["--allow-host", "review.example"]):
        refused = cli(*command, *options)
        assert (refused.exit_code, "DEBATE_TOKEN=" in refused.stderr) == (2, True)
    monkeypatch.setenv("DEBATE_TOKEN", "short")
    assert "at least 16" in cli(*command, "--host", "0.0.0.0").stderr


def test_uploads_are_capped_in_size_and_time_and_name_no_path(monkeypatch, tmp_path):
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", 2**20)
    with in_a_thread(debate_web.aserve, settings()) as client:
        json = {"content-type": "application/json"}
        assert client.post("/v1/judge", files={"image": bytes(2**20)}).status_code == 413
        unstated = iter([b" " * 2**19] * 3)
        assert client.post("/v1/judge", content=unstated, headers=json).status_code == 413
        for place in (str(tmp_path / "a.png"), str(client.base_url.join("/static/icon.svg"))):
            for body in ({"json": {"image": place}}, {"data": {"image": place}}):
                assert "never read" in client.post("/v1/judge", **body).json()["detail"]
        monkeypatch.setattr(guard, "BODY_SECONDS", 0.05)
        stalled = http.client.HTTPConnection("127.0.0.1", client.base_url.port)
        stalled.request("POST", "/v1/judge", b"{", json | {"content-length": "9"})
        assert stalled.getresponse().status == 408
        stalled.close()


def test_liveness_needs_no_token_and_tells_nothing(start):
    with start(token=TOKEN) as client:
        reply = client.get("/live", headers={"host": "any.example"})
        assert (reply.status_code, reply.text) == (200, "ok\n")
        assert client.head("/live").status_code == 200


def test_signing_in_leads_only_to_this_site(start):
    with start(token=TOKEN) as client:
        for wanted in ("//other.example", "/\\other.example", "https://other.example", "/\t/x"):
            reply = client.post("/login", data={"token": TOKEN, "next": wanted})
            assert reply.headers["location"] == "/"
