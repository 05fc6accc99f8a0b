"""Real servers on loopback: in a thread, which is quick, or as the command in its own process."""

import asyncio
import re
import socket
import threading
from contextlib import contextmanager, suppress

import httpx

from tests.debate.harness import spawn


@contextmanager
def in_a_thread(start, *arguments, **options):
    """Yields a client of `debate_web.aview`, `astudy` or `aserve`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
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


def client_of(url):
    return httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False)
