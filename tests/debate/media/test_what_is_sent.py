"""Whole posts, as a service really receives them."""

import base64
import json

import pytest

import debate
from debate_memes import lettering
from tests.debate.media.link_server import link_server
from tests.debate.media.posts import hidden_messages
from tests.loopback import Loopback


class Recorder(Loopback):
    """Keeps the pictures of each request."""

    def __init__(self):
        super().__init__()
        self.sent = []

    async def _handle(self, request):
        content = json.loads(await request.read())["messages"][-1]["content"]
        urls = [part["image_url"]["url"] for part in content if "image_url" in part]
        self.sent.append([base64.b64decode(url.partition(",")[2]) for url in urls])
        return await super()._handle(request)


def config(server, **more):
    backend = {"provider": "openai", "model": "m", "base_url": server.url, "api_key": "none"}
    return {"backends": {"hosted": backend}} | more


@pytest.mark.slow
def test_what_a_first_look_misses_reaches_every_speaker_legibly(tmp_path):
    for post in hidden_messages(tmp_path):
        with Recorder() as server:
            [row] = debate.run([post], config(server), out=tmp_path / post["id"], progress=False)
        assert (row["status"] != "failed", len(server.sent)) == (True, 4)
        [last] = {pictures[-1] for pictures in server.sent}
        (tmp_path / "sent").write_bytes(last)
        assert post["id"] in lettering._find(debate.Image.from_path(tmp_path / "sent")).text


def test_a_file_of_links_runs_and_resumes_with_nothing_fetched_twice(tmp_path):
    with link_server() as pictures, Recorder() as server:
        paths = ["/ok/1", "/gone/2", "/ok/3", "/ok/1"]
        lines = [f"{n},post {n},{pictures.url}{path}\n" for n, path in enumerate(paths)]
        (posts := tmp_path / "posts.csv").write_text("".join(["id,text,media_url\n", *lines]))
        settings = config(server, input={"fetch": [pictures.host]})
        for _ in range(2):
            done = list(debate.run(posts, settings, out=tmp_path / "run", progress=False))
    assert [row["status"] == "failed" for row in done] == [False, True, False, False]
    assert pictures.counts == {"/ok/1": 1, "/gone/2": 2, "/ok/3": 1}
    assert [len(each) for each in server.sent] == [1] * 12
