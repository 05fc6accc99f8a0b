"""On a real cluster of two worker nodes, which can't see the driver's folder."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import debate
from debate_ray import blueprint, pool, replica
from tests.debate.harness import cli, exported, statuses, wait_until
from tests.plugins.ray.project import gone, spawn_run


@pytest.fixture
def two(cluster):
    """One on each node."""
    return {"count": 2, "cpus": 2, "address": cluster.address}


def test_the_export_is_the_single_process_one_and_each_item_stays_on_one_replica(
    project, cluster, two, monkeypatch
):
    project.write([*range(24), "refuse", "bug", "damaged", "missing"])
    Path("damaged.png").write_text("no image")
    Path("missing.png").unlink()
    alone = project.alone()
    monkeypatch.setattr(replica, "CHUNK_BYTES", 3)

    run = project.run("run", two | {"gpus": 1})

    assert exported(run) == alone
    assert statuses(run.path)[-5:] == ["decided", "refused", "failed", "failed", "failed"]
    assert "I see that plainly [(23, 9, 9)]" in alone
    calls = project.calls()
    assert len({call["node"] for call in calls}) == 2
    assert {(call["threads"], call["gpus"]) for call in calls} == {("2", "7")}
    visits = {(call["item"], call["pid"]) for call in calls}
    assert len(visits) == 27 < len(calls)
    # Both are given their share of the first items, before either has finished one.
    first = Counter(pid for item, pid in visits if item in ["0", "1", "2", "3"])
    assert sorted(first.values()) == [2, 2]
    assert all(Path(call["plugin"]).is_relative_to(cluster.folder) for call in calls)
    assert not any(call["sees_project"] for call in calls) or not cluster.hidden
    assert not list(cluster.folder.glob("debate-replica*"))
    assert project.run("cached", cache="run").summary.cached_calls >= 24 * 3
    assert statuses(project.run("run").path) == statuses(run.path)


def test_an_enricher_sends_back_its_images_and_errors_from_a_disk_of_its_own(project, cluster):
    if not cluster.hidden:
        pytest.skip("This system has no mount namespaces to hide the driver's folder with.")
    project.write(range(4), enrichers=["shrink"])
    alone = project.alone()
    run = project.run("run", {"address": cluster.address}, of=["enrichers.0"])
    assert exported(run) == alone
    assert "It is black." in alone
    assert "[(101, 109, 109)]" in alone
    assert len(list(Path("run/media").glob("*/*"))) == 3
    seen = {(call["sees_project"], call["gpus"]) for call in project.calls("shrink")}
    assert seen == {(False, "")}
    assert project.calls("0")[0]["sees_project"]


def test_judge_and_explain_use_replicas_and_an_error_that_stops_a_run_still_does(project, cluster):
    project.write([0, 1])
    project.alone()
    setting = ["-c", "debate.yaml", "--set", f"backends.m.replicas.address={cluster.address}"]
    assert cli("judge", "alone", "-o", "judged", *setting).exit_code == 0
    Path("in.jsonl").write_text('{"text": "post <stop>", "label": "harmful"}')
    stopped = cli("explain", "in.jsonl", "-o", "explained", *setting)
    assert (stopped.exit_code, stopped.stderr) == (2, "Error: Backend 'm': Not this one.\n")
    assert {call["item"] for call in project.calls() if call["node"]} == {"0", "1", "stop"}


def test_a_killed_worker_is_restarted_and_nothing_is_lost(project, cluster):
    project.write(range(8))
    alone, hold = project.alone(), project.hold(3)
    with spawn_run({"address": cluster.address}) as process:
        psutil.Process(project.reached("3", process)["pid"]).kill()
        hold.unlink()
        output, errors = process.communicate()
    assert process.returncode == 0, errors
    assert "raylet" not in output + errors
    assert "A replica of the backend 'colours' died" in errors
    assert exported("run") == alone
    assert len({call["pid"] for call in project.calls("3")}) == 2


def test_a_killed_driver_frees_the_cluster_and_its_rerun_repeats_no_finished_call(project, two):
    project.write(range(12))
    alone, hold = project.alone(), project.hold(8)
    with spawn_run(two) as process:
        project.reached("8", process)
        workers = [psutil.Process(pid) for pid in {call["pid"] for call in project.calls()}]
        process.kill()
    wait_until(lambda: all(map(gone, workers)))
    hold.unlink()
    finished = [row["id"] for row in debate.Run("run") if row["status"] == "decided"]
    assert 0 < len(finished) < 12
    assert exported(project.run("run", two | {"count": 1})) == alone
    assert all(len(project.calls(item)) == 3 for item in finished)


def test_an_item_that_kills_every_worker_fails_alone(project, cluster):
    project.write([0, "poison", 2, 3], concurrency=4)
    run = project.run("run", {"address": cluster.address})
    assert statuses(run.path) == ["decided", "failed", "decided", "decided"]
    assert "It killed 3 replicas of the backend 'colours'" in list(run)[1]["reason"]
    assert len({call["pid"] for call in project.calls("poison")}) == 3


def test_a_run_stops_if_every_item_kills_the_workers(project, cluster, monkeypatch):
    monkeypatch.setattr(pool, "SHARED_DEATHS", 0)
    monkeypatch.setattr(pool, "MAX_KILLERS_IN_A_ROW", 2)
    project.write([f"poison{n}" for n in range(9)])
    with pytest.raises(debate.ServiceError, match="Every item kills the replicas"):
        project.run("run", {"address": cluster.address})
    assert len(project.calls()) == 2


def test_what_the_cluster_cannot_give_is_said_at_once_and_not_waited_for_without_end(
    project, two, caplog
):
    project.write([0])
    with pytest.raises(debate.ServiceError, match="placed 0 of the 2 replicas of the backend"):
        project.run("run", two | {"gpus": 2, "wait": 0.2})
    assert "have 4 CPUs and 2 GPUs in all" in caplog.text


def test_a_worker_with_other_code_is_refused(project, cluster, monkeypatch):
    project.write([0])
    monkeypatch.setattr(blueprint, "code_versions", lambda component: {"debate-toolkit": "9.9"})
    with pytest.raises(debate.UsageError, match=r"has debate-toolkit .*this machine has 9\.9\."):
        project.run("run", {"address": cluster.address})
    assert not project.calls()


def test_the_other_node_takes_over_from_one_that_is_lost(project, cluster, two):
    project.write(range(12))
    alone, hold = project.alone(), project.hold(5)
    with spawn_run(two) as process:
        worker = psutil.Process(project.reached("5", process)["pid"])
        node = next(parent for parent in worker.parents() if parent.name() == "raylet")
        for part in [node, *node.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                part.kill()
        hold.unlink()
        errors = process.communicate()[1]
    cluster.add_node()
    assert process.returncode == 0, errors
    assert exported("run") == alone
    assert len({call["node"] for call in project.calls("5")}) == 2
