"""What is settled before any Ray runs."""

import socket
import sys
import threading

import pytest

import debate
from debate_ray.blueprint import Blueprint
from debate_ray.resources import Resources, allot
from debate_ray.scratch import scratch_folder
from tests.debate.harness import Model, config, rows

HOSTED = {"provider": "openai", "model": "m", "base_url": "http://127.0.0.1:1"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"judge.replicas": 2}, "nothing for the judge 'llm'.*give `replicas` to that"),
        ({"debaters.replicas": 2}, "nothing for the debater 'llm'"),
        ({"enrichers": {"name": "caption", "replicas": 2}}, "nothing for the enricher 'caption'"),
        ({"enrichers": {"name": "ocr", "backend": "m", "replicas": 2}}, "the enricher 'ocr'"),
        ({"backends.m": HOSTED | {"replicas": 2}}, "Raise its `concurrency` instead"),
        ({"protocol.replicas": 2}, "Unknown key 'protocol.replicas'"),
        ({"backends.m.replicas": 0}, "replicas.count: Input should be greater than or equal to 1"),
        ({"backends.m.replicas": True}, "replicas.count: Input should be a valid integer"),
        ({"backends.m.replicas.gpu": 1}, "Did you mean 'gpus'"),
        ({"backends.m.replicas.gpus": 1.5}, "Give a whole number, or a fraction"),
        ({"backends.m.replicas.cluster": "rey"}, "Did you mean 'ray'"),
        (
            {"backends.m.replicas.address": "a:1"}
            | {"enrichers": {"name": "ocr", "replicas": {"address": "b:1"}}},
            "A run has one cluster",
        ),
    ],
)
def test_a_key_that_cannot_work_is_refused(overrides, message):
    with pytest.raises(debate.UsageError, match=message):
        debate.load_config(config(Model()), overrides)


def test_the_key_is_in_nothing_that_a_run_stores():
    plain = debate.load_config(config(Model(), enrichers="ocr"))
    overrides = {"backends.m.replicas": 2, "backends.m.replicas.cpus": 4}
    replicated = debate.load_config(
        config(Model(), enrichers={"name": "ocr", "replicas": 3}), overrides
    )
    assert replicated.backends["m"].replicas == debate.Replicas(count=2, cpus=4)
    assert (replicated.identity(), replicated.describe()) == (plain.identity(), plain.describe())


def test_without_the_extra_a_dry_run_works_and_a_run_gives_the_command(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "debate_ray.connection", raising=False)
    project.write([0], replicas=2)
    assert debate.dry_run("in.jsonl", "debate.yaml").usage.calls == 3
    with pytest.raises(debate.UsageError, match=r"debate-toolkit\[ray\]"):
        project.run("run", 2)


def test_a_wrong_address_is_refused(project):
    project.write([0])
    for address in ("ray://127.0.0.1:10001", "127.0.0.1", "127.0.0.1:port"):
        with pytest.raises(debate.UsageError, match="HOST:PORT"):
            project.run("run", {"address": address})
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(debate.ServiceError, match="No Ray answers at"):
            project.run("run", {"address": f"127.0.0.1:{silent.getsockname()[1]}"})


def test_a_local_ray_without_its_token_is_refused(project, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    with pytest.raises(debate.UsageError, match="any user of this machine"):
        debate.run(rows(1), config(Model()), overrides=["backends.m.replicas=1"], out="run")


def order(function=print, **replicas):
    return debate.Order(debate.FunctionBackend(function=function), debate.Replicas(**replicas))


def test_what_cannot_be_copied_is_named():
    lock = threading.Lock()
    with pytest.raises(debate.UsageError, match=r"'FunctionBackend'.*cannot pickle '_thread.lock'"):
        Blueprint.of(order(lambda request: lock), travels=True)


@pytest.mark.parametrize(
    ("wishes", "cpus", "threads"),
    [
        ([{"count": 2}], 8, "8"),
        ([{"count": 3}], 5, "5"),
        ([{"count": 2}, {"count": 3, "cpus": 4}], 2, "2"),
        ([{"count": 48}], 0.333, "1"),
    ],
)
def test_replicas_share_this_machines_spare_cores(monkeypatch, wishes, cpus, threads):
    monkeypatch.setattr("ray.nodes", lambda: [{"Alive": True, "Resources": {"CPU": 16}}])
    first = allot([order(**wish) for wish in wishes], own=True)[0]
    assert first == Resources(cpus, 0)
    assert first.actor_options()["runtime_env"]["env_vars"]["OMP_NUM_THREADS"] == threads


def test_more_than_this_machine_has_is_refused(monkeypatch):
    monkeypatch.setattr("ray.nodes", lambda: [{"Alive": True, "Resources": {"CPU": 16}}])
    with pytest.raises(debate.UsageError, match=r"has 16 CPUs and 0 GPUs, .* 2 replicas with 8"):
        allot([order(count=2, gpus=1)], own=True)


def test_a_killed_process_loses_its_scratch_folder_and_a_live_one_does_not(tmp_path):
    (left := tmp_path / "x-0123abcd").mkdir()
    (left / "weights").touch()
    with scratch_folder("x", tmp_path) as live, scratch_folder("x", tmp_path):
        assert live.is_dir()
        assert not left.exists()
    assert not list(tmp_path.iterdir())
