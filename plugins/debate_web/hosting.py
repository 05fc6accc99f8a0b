"""Putting an app on a port."""

import socket
import sys

import uvicorn
from fastapi import FastAPI

from debate import UsageError, printable

SHUTDOWN_SECONDS = 30


def listen(host: str, port: int) -> socket.socket:
    """Open the port. This comes before any model loads, so a busy one is reported at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise UsageError(
            f"Can't listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from error
    # A reply's headers and body are written apart, which otherwise costs 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def host_app(app: FastAPI, listener: socket.socket, purpose: str, hint: str = "") -> None:
    host, port = listener.getsockname()[:2]
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
    config = uvicorn.Config(
        app,
        # Its own logging config would close every handler of the program that hosts it.
        log_config=None,
        log_level="warning",
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    config.load()
    print(f"{printable(purpose)} at {url} (Ctrl-C stops it)", file=sys.stderr, flush=True)
    if hint:
        print(hint.format(url=url), file=sys.stderr, flush=True)
    server = uvicorn.Server(config)
    try:
        await server.serve([listener])
    finally:
        if server.started and not server.should_exit:
            # It was cancelled, which uvicorn doesn't clean up after.
            await server.shutdown([listener])
