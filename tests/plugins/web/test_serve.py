import asyncio
import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

import httpx
import hypothesis
import pytest
import schemathesis
from prometheus_client.parser import text_string_to_metric_families
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

import debate
import debate_web
from tests.debate.harness import TASK, Model, cli, hosted, wait_until, write_project
from tests.debate.harness import loopback_server as loopback_server
from tests.debate.reviewing.helpers import SPAM, picture, settings
from tests.plugins.web.moderators import form_of, words
from tests.plugins.web.servers import as_a_command, client_of, in_a_thread


def events(reply):
    blocks = (block.split("\n") for block in reply.text.strip().split("\n\n"))
    return [(name[7:], json.loads(data[6:])) for name, data in blocks]


def samples(client, name):
    families = text_string_to_metric_families(client.get("/metrics").text)
    found = (sample for family in families for sample in family.samples if sample.name == name)
    return {tuple(value for _, value in sorted(s.labels.items())): s.value for s in found}


def test_each_way_of_sending_gives_exports_row():
    image = picture().read_bytes()
    with in_a_thread(debate_web.aserve, settings(), out="run") as client:
        upload = {"image": ("../../name.html", image)}
        first = client.post("/v1/judge", files=upload, data={"text": "0.9 a"}).json()
        item = {"text": "0.9 a", "image": base64.b64encode(image).decode()}
        assert client.post("/v1/judge", json=item).json() == first
        items = [{"id": 7, "text": "0.1 b", "columns": {"site": "x"}}, {"text": "broken"}]
        rows = client.post("/v1/batch", json={"items": items}).json()["results"]
        streamed = events(client.post("/v1/stream", json={"text": "0.5 c"}))
        assert [name for name, _ in streamed] == ["turn", "turn", "result"]
        assert events(client.post("/v1/stream", json={"text": "0.5 c"})) == streamed
        assert client.get("/v1/result?id=7").json() == rows[0]
        assert client.post("/v1/judge", json={"id": "7", "text": "0.9"}).status_code == 409
        assert client.get("/image", params={"id": first["id"]}).content == image
        assert client.get("/health").json()["load"] == 0
        assert (
            samples(client, "debate_results_total")["harmful", "debated", "decided", "posts"] == 2
        )
        assert samples(client, "debate_model_calls_total") == {(): 8}
    by_id = {row["id"]: row for row in (first, *rows, streamed[-1][1])}
    assert {row["id"]: row for row in debate.Run("run")} == by_id
    assert (rows[0]["site"], rows[1]["status"]) == ("x", "failed")
    assert Path(first["image"]).is_relative_to(Path("run/uploads").resolve())


def test_several_categories_give_a_list():
    with in_a_thread(debate_web.aserve, settings(task=[TASK, SPAM])) as client:
        rows = client.post("/v1/judge", json={"text": "0.9"}).json()
    assert [(row["task"], row["label"]) for row in rows] == [("posts", "harmful"), ("spam", "spam")]


def test_a_backend_that_is_off_or_takes_no_images_is_named():
    def script(request):
        raise debate.ServiceError("The key is wrong.")

    backend = debate.FunctionBackend(function=Model(script), images=False)
    with in_a_thread(debate_web.aserve, settings(backend)) as client:
        reply = client.post("/v1/judge", json={"text": "0.9"})
        assert (reply.status_code, "key is wrong" in reply.text) == (503, True)
        assert events(client.post("/v1/stream", json={"text": "0.9"}))[-1][0] == "error"
        reply = client.post("/v1/judge", files={"image": picture().read_bytes()})
        assert (reply.status_code, "takes only text" in reply.text) == (422, True)


def test_at_ten_times_its_capacity_the_rest_get_429_without_waiting():
    release = threading.Event()

    async def model(request):
        while not release.is_set():
            await asyncio.sleep(0.01)
        return "So it is."

    config = settings(debate.FunctionBackend(function=model, concurrency=2))
    with in_a_thread(debate_web.aserve, config, queue=2) as client, ThreadPoolExecutor(40) as pool:
        sent = [pool.submit(client.post, "/v1/judge", json={"text": f"0.9 {n}"}) for n in range(40)]
        replies = (each.result() for each in as_completed(sent, timeout=120))
        try:
            refused = list(islice(replies, 36))
        finally:
            release.set()
        assert {(r.status_code, int(r.headers["retry-after"])) for r in refused} == {(429, 1)}
        assert [reply.json()["label"] for reply in replies] == ["harmful"] * 4
        assert client.post("/v1/judge", json={"text": "0.1"}).status_code == 200
        assert samples(client, "debate_request_seconds_count")["/v1/judge", "429"] == 36


def test_every_result_that_was_returned_is_stored_after_kill_9(server):
    write_project([], hosted(server, concurrency=2))
    returned, numbers, image = [], count(), picture().read_bytes()

    def send(client):
        with suppress(httpx.TransportError):
            while True:
                text = {"text": f"post {next(numbers)}"}
                reply = client.post("/v1/judge", data=text, files={"image": image})
                returned.extend([reply.json()] if reply.status_code != 429 else [])

    with as_a_command("serve", "--queue", "2") as (url, process), client_of(url) as client:
        with ThreadPoolExecutor(6) as pool:
            senders = [pool.submit(send, client) for _ in range(6)]
            try:
                wait_until(lambda: len(returned) >= 20)
            finally:
                process.kill()
        assert [sender.result() for sender in senders] == [None] * 6
    stored = {row["id"]: row for row in debate.Run("runs/serve")}
    assert all(row == stored[row["id"]] and row["status"] == "decided" for row in returned)
    assert Path(returned[0]["image"]).read_bytes() == image


@pytest.mark.slow
def test_schemathesis_finds_no_500_and_no_undocumented_reply():
    checks = [
        not_a_server_error,
        status_code_conformance,
        content_type_conformance,
        response_schema_conformance,
    ]
    with in_a_thread(debate_web.aserve, settings()) as client:
        schema = schemathesis.openapi.from_url(str(client.base_url.join("/openapi.json")))
        operations = [found.ok() for found in schema.get_all_operations()]
        cases = [
            operation.as_strategy(generation_mode=mode)
            for operation in operations
            for mode in schemathesis.GenerationMode
            if operation.body or operation.query or mode.is_positive
        ]
        statuses = set()

        @hypothesis.settings(
            max_examples=120,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(hypothesis.strategies.one_of(cases))
        def send(case):
            statuses.add(case.call_and_validate(checks=checks, timeout=120).status_code)

        send()
    assert len(operations) == 7
    assert statuses >= {200, 404, 422}


def test_a_post_with_several_images_is_one_item_however_it_is_sent():
    files = [picture(colour=colour).read_bytes() for colour in ("red", "blue")]
    with in_a_thread(debate_web.aserve, settings()) as client:
        encoded = [base64.b64encode(data).decode() for data in files]
        row = client.post("/v1/judge", json={"text": "0.9", "images": encoded}).json()
        for names in (("images", "images"), ("image", "image"), ("image", "images")):
            uploads = list(zip(names, files, strict=True))
            assert client.post("/v1/judge", data={"text": "0.9"}, files=uploads).json() == row
        assert client.get("/image", params={"id": row["id"], "number": 1}).content == files[1]
        empty = client.post("/v1/judge", data={"text": "0.9"}, files={"image": ("a.png", b"")})
        assert (empty.status_code, "is empty" in empty.text) == (422, True)


def test_a_repost_gets_the_persons_label_and_a_deleted_item_is_gone():
    with in_a_thread(debate_web.aserve, settings(), out="run") as client:
        client.post("/v1/judge", json={"id": "a", "text": "0.9 zebra"})
        debate.add_review("run", "a", "harmless")
        repost = client.post("/v1/judge", json={"id": "b", "text": "0.9 zebra"}).json()
        assert (repost["label"], repost["reviewed_label"]) == ("harmful", "harmless")
        assert "which has the same content" in client.get("/item?id=b").text
        for id, status in (("a", 204), ("b", 204), ("b", 404)):
            assert client.delete(f"/v1/result?id={id}").status_code == status
        assert client.get("/item?id=a").status_code == 404
        assert "zebra" not in client.get("/").text
        assert not any(b"zebra" in file.read_bytes() for file in Path("run").glob("run.*"))


def test_old_items_are_erased_after_an_age_that_has_a_unit():
    assert "and its unit" in cli("serve", "--erase-after", "30").stderr
    with in_a_thread(debate_web.aserve, settings(), erase_after=0.2) as client:
        assert client.post("/v1/judge", json={"id": "a", "text": "0.9"}).status_code == 200
        wait_until(lambda: client.get("/v1/result?id=a").status_code == 404)


def test_on_a_full_disk_health_says_so_and_no_more_calls_are_paid_for(monkeypatch):
    def full(*_):
        raise debate.StorageError("The disk is full.")

    with in_a_thread(debate_web.aserve, settings(model := Model())) as client:
        for method in ("save", "try_writing"):
            monkeypatch.setattr(f"debate.store.served.ServedStore.{method}", full)
        replies = [client.post("/v1/judge", json={"text": f"0.9 {n}"}) for n in range(3)]
        for reply in (*replies, client.get("/health")):
            assert (reply.status_code, "disk is full" in reply.text) == (503, True)
        assert (len(model.requests), client.get("/live").status_code) == (2, 200)


def test_a_policy_with_rules_gives_one_row_a_post_and_is_reviewed_by_rule():
    class ByName(debate.Judge):
        async def decide(self, case, transcript):
            broken = case.task.name in case.item.text
            return debate.Verdict(label="prohibited" if broken else "allowed")

    rules = {"T1": {"text": "No threats.", "severity": "high"}, "S1": "No spam.", "X1": "No gore."}
    config = settings(task={"extends": "moderation", "rules": rules}, judge=ByName())
    with in_a_thread(debate_web.aserve, config) as client:
        streamed = events(client.post("/v1/stream", json={"id": "a", "text": "T1 and S1"}))
        assert [name for name, _ in streamed] == ["turn", "turn", "result"]
        assert (streamed[-1][1]["rules"], streamed[-1][1]["severity"]) == (["T1", "S1"], "high")
        assert samples(client, "debate_broken_rules_total") == {("T1",): 1, ("S1",): 1}
        item = words(client.get("/item?id=a&of=X1"))
        assert (
            "Breaks T1 high No threats. Breaks S1 medium No spam. Rule X1 medium No gore." in item
        )
        assert "2 calls" in words(client.get("/prompts?id=a&of=X1"))
        assert "Model calls 2 2.0" in words(client.get("/summary?of=X1"))
        assert "1 in all" in words(client.get("/?severity=high"))
        action, fields = form_of(client.get("/item?id=a&of=T1"))
        client.post(action, data=fields | {"label": "allowed"})
        assert "No item matches" in words(client.get("/?severity=high"))
        row = client.get("/v1/result?id=a").json()
    assert (row["reviewed_label"], row["by_rule"]["T1"]["reviewed_label"]) == (
        "prohibited",
        "allowed",
    )
