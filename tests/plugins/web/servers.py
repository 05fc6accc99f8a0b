"""Real servers on loopback: in a thread, which is quick, or as the command in its own process."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.debate.harness import spawn, wait_until

MANUAL = Path(__file__).parents[3] / "docs/serving.md"


@contextmanager
def in_a_thread(start, *arguments, **options):
    """Yields a client of `debate_web.aview`, `astudy` or `aserve`."""
    port = free_port()
    loop = asyncio.new_event_loop()
    task = loop.create_task(start(*arguments, port=port, **options))
    thread = threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([task])])
    thread.start()
    try:
        with client_of(f"http://127.0.0.1:{port}") as client:
            while not task.done():
                with suppress(httpx.TransportError):
                    client.get("/static/icon.svg")
                    break
                thread.join(0.02)
            else:
                task.result()
            yield client
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
        loop.close()


@contextmanager
def as_a_command(*arguments):
    """Yields its address and its process, which ends as by `kill -9`."""
    with spawn(*arguments, "--port", "0") as process:
        try:
            said = ""
            while not (found := re.search(r"http://\S+(?=/ )", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            yield found[0], process
        finally:
            process.kill()


@contextmanager
def behind_nginx(upstream):
    """Yields a client of nginx with TLS, which has the manual's `server` block."""
    nginx, port, folder = program("nginx", "/usr/sbin/nginx"), free_port(), Path("nginx").resolve()
    folder.mkdir()
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    files = ["-keyout", folder / "key.pem", "-out", folder / "cert.pem"]
    subprocess.run([program("openssl"), *make.split(), *files], check=True, capture_output=True)
    server = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    server = server.replace("listen 443", f"listen 127.0.0.1:{port}")
    server = server.replace(":8720", f":{upstream}").replace("/etc/ssl/moderation", str(folder))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {} "
        f"http {{ access_log off; {scratch} {server} }}"
    )

    def answers():
        assert process.poll() is None, "nginx did not start."
        with suppress(httpx.TransportError):
            return client.get("/live")

    command = [nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process, client_of(f"https://127.0.0.1:{port}") as client:
        try:
            wait_until(answers)
            yield client
        finally:
            process.kill()


def program(*names):
    """The path of a program that a test needs. Without it the test is skipped, except in CI."""
    if (path := next(filter(None, map(shutil.which, names)), None)) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH.")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def client_of(url):
    return httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False)
