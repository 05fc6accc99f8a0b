"""A loopback server that speaks each provider's chat protocol, with scripted faults."""

import asyncio
import json
import os
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from debate import Message, Request
from debate.components.registry import build
from tests.services import wire
from tests.services.wire import Canned

ROUTES = ["openai", "ollama", "langchain-openai", "langchain-ollama"]
CLAUDE, GEMINI = "langchain-anthropic", "langchain-google_genai"
EVERY_ROUTE = [*ROUTES, CLAUDE, GEMINI]
CHATS = {
    "/chat/completions": wire.openai_chat,
    "/api/chat": wire.ollama_chat,
    "/v1/messages": wire.anthropic_chat,
    ":generateContent": wire.gemini_chat,
}
DROP = Canned(status=0)


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict


class Service(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen = []
        self.script = []
        self.abilities = ["completion", "vision", "tools"]
        self.details = {"families": ["qwen3vl"], "quantization_level": "Q4_K_M"}
        self.digest = "d1"
        self.model = wire.Model()
        self.names = ["tiny"]

    @property
    def chats(self):
        return [seen for seen in self.seen if any(path in seen.path for path in CHATS)]

    def config(self, route, **options):
        provider, _, inner = route.partition("-")
        return {
            "provider": provider,
            "model": f"{inner}:tiny" if inner else "tiny",
            "base_url": f"{self.url}/v1" if route.endswith("openai") else self.url,
        } | options

    def backend(self, route, **options):
        return build("backends", self.config(route, **options))

    def handle_error(self, request, client_address):
        """Clients hang up on purpose here."""

    def answer(self, seen):
        if seen.path == "/api/tags":
            return Canned(body={"models": [{"model": "tiny:latest", "digest": self.digest}]})
        if seen.body.get("model", "tiny") not in self.names:
            return Canned(404, {"error": f"model '{seen.body['model']}' not found"})
        if seen.path == "/api/show":
            shown = {"model_info": {}, "capabilities": self.abilities, "details": self.details}
            return Canned(body=shown)
        if self.script:
            return self.script.pop(0)
        (chat,) = (chat for path, chat in CHATS.items() if path in seen.path)
        return chat(self.model, seen.body)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.path, headers, json.loads(content or "{}"))
        self.server.seen.append(seen)
        canned = self.server.answer(seen)
        if canned is DROP:
            return
        body = canned.body if isinstance(canned.body, bytes) else json.dumps(canned.body).encode()
        self.send_response(canned.status)
        for name, value in ({"content-type": "application/json"} | canned.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *args):
        pass


@pytest.fixture
def service(monkeypatch):
    for name in list(os.environ):
        if name.startswith(
            ("OPENAI_", "OLLAMA_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "LANGSMITH_", "LANGCHAIN_")
        ):
            monkeypatch.delenv(name)
    with Service() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def request(text="Hello", image=None, **fields):
    return Request(messages=(Message(text=text, image=image),), **fields)


def ask(backend, *requests):
    """The last reply to requests that are made in turn."""

    async def in_turn():
        try:
            await backend.start()
            return [await backend.complete(one) for one in requests or [request()]][-1]
        finally:
            await backend.close()

    return asyncio.run(in_turn())


def start(backend):
    async def and_close():
        try:
            return await backend.start()
        finally:
            await backend.close()

    return asyncio.run(and_close())
