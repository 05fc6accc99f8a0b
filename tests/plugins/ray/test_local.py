"""The Ray that a run starts for itself."""

import asyncio
import ipaddress
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

import debate
from tests.debate.harness import config, exported, rows, wait_until
from tests.plugins.ray.project import gone, spawn_run
from tests.plugins.web.servers import as_a_command, client_of

JOIN = "import sys, ray._raylet as r; r.GcsClient(address=sys.argv[1]).internal_kv_get(b'k', None)"


def is_loopback(address):
    address = ipaddress.ip_address(address.ip)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_it_is_private_and_ctrl_c_leaves_nothing_behind(project, ray_folder, monkeypatch):
    monkeypatch.delenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")
    project.write(range(4))
    project.hold(2)
    with spawn_run(1) as process:
        try:
            project.reached("2", process)
            children = psutil.Process(process.pid).children(recursive=True)
            sockets = [
                connection
                for part in [psutil.Process(process.pid), *children]
                for connection in part.net_connections()
            ]
            assert sockets
            assert all(is_loopback(each.raddr or each.laddr) for each in sockets)
            assert not any("dashboard.py" in " ".join(part.cmdline()) for part in children)
            [folder] = ray_folder.glob("debate-ray-????????")
            assert folder.stat().st_mode & 0o77 == 0
            server = next(part for part in children if part.name() == "gcs_server")
            port = next(c.laddr.port for c in server.net_connections() if c.status == "LISTEN")
            stranger = subprocess.run(
                [sys.executable, "-c", JOIN, f"127.0.0.1:{port}"],
                env=os.environ | {"RAY_AUTH_TOKEN": "another"},
                capture_output=True,
                text=True,
            )
            assert "AuthenticationError" in stranger.stderr
        finally:
            process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
    assert (process.returncode, errors[:12], errors.count("\n")) == (130, "Interrupted.", 1)
    wait_until(lambda: all(map(gone, children)))
    assert not list(ray_folder.glob("debate-ray*"))


def test_a_service_answers_from_replicas_and_takes_them_along_when_it_is_killed(project):
    project.write([], replicas=1)
    with as_a_command("serve", "-c", "debate.yaml") as (url, process), client_of(url) as client:
        answer = client.post("/v1/judge", json={"text": "post <1>"})
        children = psutil.Process(process.pid).children(recursive=True)
        agents = [child for child in children if "Agent" in " ".join(child.cmdline())]
    # Ray's two agents would spend a minute trying to report the death before they end.
    for agent in agents:
        with suppress(psutil.NoSuchProcess):
            agent.kill()
    assert len(agents) <= 2
    assert answer.json()["status"] == "decided", answer.text
    assert {call["pid"] for call in project.calls()} < {child.pid for child in children}
    wait_until(lambda: all(map(gone, children)))


def test_a_function_that_only_waits_has_replicas_with_its_limits_and_errors(project):
    async def waits(request):
        text = request.messages[-1].text + request.messages[0].text
        if "<1>" in text:
            await asyncio.sleep(3600)
        return request.choices[0] if request.choices else "So it is."

    backend = {"provider": debate.FunctionBackend, "function": waits, "timeout": 0.2, "retries": 0}
    debate.run(rows(1), config(backend), out="alone", progress=False)
    replicated = config(backend | {"replicas": 1, "concurrency": 2})
    run = debate.run(rows(2), replicated, out="run", cache="alone", progress=False)
    assert run.summary.cached_calls == 3
    assert exported(run).startswith(exported("alone"))
    assert "No reply within the timeout of 0.2 s" in list(run)[1]["reason"]
