import math
from pathlib import Path

import PIL.Image
import pytest

import debate
from tests.debate.harness import Model, exported, hosted, rows, run, statuses
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server
from tests.loopback import Loopback


def test_a_cached_rerun_makes_no_call_and_exports_the_same(server):
    backend = hosted(server, price={"input": 1, "output": 1})
    first = run(rows(5), backend, "first", cache="caches/calls.sqlite")
    second = run(rows(5), backend | {"concurrency": 2}, "second", cache="caches/calls.sqlite")
    assert server.count == second.summary.cached_calls == 15
    assert second.summary.spent == debate.Usage()
    assert exported(second) == exported(first)
    Path("caches/calls.sqlite").unlink()
    assert [len(second.calls(result)) for _, result in second.records()] == [3] * 5


def test_another_run_serves_as_a_cache_and_is_not_written():
    model = Model()
    run(rows(2), model, "first")
    before = Path("first/run.sqlite").read_bytes()
    run(rows(3), model, "second", cache="first")
    assert len(model.requests) == 9
    assert Path("first/run.sqlite").read_bytes() == before


def test_another_model_gets_no_hit(server):
    run(rows(1), hosted(server), "first")
    run(rows(1), hosted(server, model="other"), "second", cache="first")
    assert server.count == 6


def test_images_and_texts_are_keyed_by_content():
    for name, colour in {"red": "red", "blue": "blue", "copy": "red"}.items():
        PIL.Image.new("RGB", (8, 8), colour).save(f"{name}.png")
    pairs = [("red", "one"), ("blue", "one"), ("red", "two"), ("copy", "one")]
    source = [{"id": n, "image": f"{i}.png", "text": t} for n, (i, t) in enumerate(pairs)]
    finished = run(source, model := Model())
    assert len(model.requests) == 9
    assert [row["usage"]["calls"] for row in finished] == [3] * 4


def test_two_functions_never_share_a_reply():
    def saying(label):
        return lambda request: label

    direct = {"protocol": "direct"}
    [first] = run(rows(1), saying("harmful"), "first", sections=direct)
    [second] = run(rows(1), saying("harmless"), "second", sections=direct, cache="first")
    assert (first["label"], second["label"]) == ("harmful", "harmless")

    backends = {"a": Model(lambda r: "harmful"), "b": Model(lambda r: "harmless")}
    debaters = [{"backend": "a"}, {"backend": "b"}]
    both = {"backends": backends, "debaters": debaters, "judge": "majority"}
    [row] = run(rows(1), None, sections=both | {"protocol": {"name": "society", "rounds": 1}})
    assert {turn["text"] for turn in row["turns"]} == {"harmful", "harmless"}


def test_a_score_of_minus_infinity_survives_the_cache():
    scores = {"harmful": 0, "harmless": -math.inf}
    model = Model(lambda request: debate.Reply(text="harmful", scores=scores))
    run(rows(1), model, "first")
    second = run(rows(1), model, "second", cache="first")
    assert statuses(second) == ["decided"]
    [(_, result)] = second.records()
    assert second.calls(result)[-1][1].scores == scores


def test_a_file_that_is_no_cache_is_refused_and_kept():
    Path("notes.txt").write_text("My notes. " * 100)
    with pytest.raises(debate.StorageError, match="not a run or a cache"):
        run(rows(1), Model(), cache="notes.txt")
    assert Path("notes.txt").read_text() == "My notes. " * 100
    assert not Path("run").exists()


def test_a_server_that_has_moved_keeps_its_run_and_its_calls(server):
    run(rows(4), hosted(server), limit=2)
    with Loopback() as moved:
        with pytest.raises(debate.UsageError, match=f"--set backends.m.moved_from={server.url}"):
            run(rows(4), hosted(moved))
        backend = hosted(moved, moved_from=server.url)
        assert run(rows(4), backend).summary.counts == {"decided": 4}
        assert run(rows(4), backend, "other", cache="run").summary.cached_calls == 12
        assert (server.count, moved.count) == (6, 6)
