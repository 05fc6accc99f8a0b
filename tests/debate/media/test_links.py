import asyncio
from pathlib import Path

import httpx
import pytest

from debate import ItemError, Row
from debate.media import links
from debate.records import images
from tests.debate.media.link_server import PASSING_FAULTS, link_server, picture_for


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(links, "FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with link_server() as server:
        yield server


@pytest.fixture
def fetch(server, tmp_path):
    def fetch(*paths, hosts=(server.host,)):
        row = Row(id="1", images=[server.url + p if p[0] == "/" else p for p in paths])
        return asyncio.run(links.fetch_links(row, hosts, tmp_path)).images

    return fetch


def test_a_link_is_fetched_once_and_other_images_stay(fetch, server):
    first, kept, again = fetch("/ok/1?width=640", "cat.png", "/ok/1?width=640")
    assert (Path(first).read_bytes(), kept, again) == (picture_for("1"), "cat.png", first)
    assert fetch("/ok/1?width=640", hosts=()) == (first,)
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_passing_fault_is_tried_again(fetch, server, fault):
    assert Path(fetch(f"/{fault}/7")[0]).read_bytes() == picture_for("7")
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("fault", "requests", "message"),
    [
        ("gone", 1, "answered 404"),
        ("broken", 3, "answered 500"),
        ("page", 1, "is not an image"),
        ("loop", 6, "redirects more than 5"),
        ("huge", 1, "over the limit"),
        ("endless", 1, "over the limit"),
        ("drip", 1, "over the limit of 0.3 seconds"),
    ],
)
def test_a_dead_link_fails_its_item(fetch, server, tmp_path, monkeypatch, fault, requests, message):
    monkeypatch.setattr(images, "MAX_IMAGE_BYTES", 20_000)
    monkeypatch.setattr(links, "MAX_FETCH_SECONDS", 0.3 if fault == "drip" else 60)
    with pytest.raises(ItemError, match=message):
        fetch(f"/{fault}/1")
    assert len(server.requests) <= requests
    assert not list(tmp_path.iterdir())


def test_an_unlisted_host_is_never_asked_even_by_a_redirect(fetch, server):
    with link_server() as other:
        for link in (f"{other.url}/ok/1", f"/to/1?{other.url}/ok/1"):
            with pytest.raises(ItemError, match=f"{other.host}, which input.fetch doesn't list"):
                fetch(link)
        assert not other.requests
        assert fetch(f"/to/1?{other.url}/ok/1", hosts=[server.host, other.host])


def test_no_cookie_or_password_is_sent_or_shown(fetch, server):
    fetch(f"http://me:hunter2@{server.host}/to/1?/ok/1")
    assert len(server.requests) == 2
    assert not {"Cookie", "Authorization"} & {n for _, sent in server.requests for n in sent}
    with pytest.raises(ItemError, match=f"^{server.url}/gone/1 can't be fetched"):
        fetch(f"http://me:hunter2@{server.host}/gone/1?signature=secret")


@pytest.mark.parametrize(
    ("link", "listed"),
    [
        ("https://CDN.example.com/a", True),
        ("https://a.b.example.org/a", True),
        ("https://example.net:8443/a", True),
        ("https://example.net/a", False),
        ("https://badexample.org/a", False),
        ("https://cdn.example.com.example.net/a", False),
        ("https://cdn.example.com@example.net/a", False),
        ("ftp://cdn.example.com/a", False),
    ],
)
def test_which_hosts_a_list_covers(link, listed):
    hosts = ["Cdn.Example.com", "*.example.org", "example.net:8443"]
    assert links._is_listed(httpx.URL(link), list(map(links.checked_host, hosts))) == listed


@pytest.mark.parametrize("host", ["https://example.com", "example.com/a", "*", ""])
def test_a_list_holds_only_hosts(host):
    with pytest.raises(ValueError, match="is not a host"):
        links.checked_host(host)
