"""Runs that are stopped from outside, in real processes."""

import resource
import signal
import sqlite3
from contextlib import closing

import pytest

import debate
from tests.debate.harness import (
    cli,
    exported,
    hosted,
    rows,
    run,
    spawn,
    statuses,
    wait_until,
    write_project,
)
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server
from tests.loopback import HANG

ITEMS, IN_FLIGHT, ANSWERED = 40, 4, 50


@pytest.fixture
def stuck(server):
    """A run that has had some replies, and whose calls in flight now hang."""
    server.fault = lambda call: HANG if server.count >= ANSWERED else None
    write_project(rows(ITEMS), hosted(server, concurrency=IN_FLIGHT))
    with spawn("run", "in.jsonl") as process:
        try:
            wait_until(lambda: server.count == ANSWERED + IN_FLIGHT)
            yield process
        finally:
            process.kill()


def resume(server):
    """Finish the run, check it against a clean one, and count the calls that it took in all."""
    server.fault = None
    assert cli("run", "in.jsonl").exit_code == 0
    count = server.count
    assert exported("runs/in") == exported(run(rows(ITEMS), hosted(server), "clean"))
    return count


def test_after_kill_9_a_rerun_repeats_only_the_calls_in_flight(server, stuck):
    stuck.kill()
    assert stuck.wait() == -signal.SIGKILL
    assert set(statuses("runs/in")) == {"decided", "pending"}
    assert resume(server) == 3 * ITEMS + IN_FLIGHT


def test_ctrl_c_keeps_finished_work_and_says_so(server, stuck):
    stuck.send_signal(signal.SIGINT)
    _, said = stuck.communicate()
    assert stuck.returncode == 130
    assert said.splitlines()[1:] == [
        "Interrupted. Finished work is kept: the same command resumes it."
    ]
    assert resume(server) == 3 * ITEMS + IN_FLIGHT


def test_a_second_process_may_read_but_not_write(server, stuck):
    second = cli("run", "in.jsonl")
    assert second.exit_code == 2
    assert "Another process is writing runs/in" in second.stderr
    assert len(cli("export", "runs/in").stdout.splitlines()) == ITEMS
    assert stuck.poll() is None
    assert server.count == ANSWERED + IN_FLIGHT


def test_a_full_disk_keeps_finished_work_and_says_so(server):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (800_000, 800_000))

    write_project(rows(ITEMS), hosted(server, concurrency=IN_FLIGHT))
    with spawn("run", "in.jsonl", preexec_fn=small_disk) as process:
        _, said = process.communicate()
    assert process.returncode == 1
    assert "The disk is full" in said
    assert "Traceback" not in said
    assert set(statuses("runs/in")) == {"decided", "pending"}
    with closing(sqlite3.connect("runs/in/run.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    assert resume(server) <= 3 * ITEMS + 2 * IN_FLIGHT


def test_a_folder_that_cannot_be_made_is_named(server):
    write_project(rows(1), hosted(server))
    with pytest.raises(debate.StorageError, match=r"in\.jsonl/run can't be written"):
        run(rows(1), hosted(server), "in.jsonl/run")
