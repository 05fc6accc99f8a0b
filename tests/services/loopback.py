"""A loopback server that speaks OpenAI's and Ollama's chat protocols, with scripted faults."""

import asyncio
import json
import math
import os
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from debate import Message, Request
from debate.components.registry import build

CONTEXT = 4096
IMAGE_TOKENS = 64
ROUTES = ["openai", "ollama", "langchain-openai", "langchain-ollama"]


@dataclass
class Canned:
    """A response to send in place of the model's."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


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
        self.abilities = ["completion", "vision"]
        self.digest = "d1"

    @property
    def chats(self):
        return [seen for seen in self.seen if "/chat" in seen.path]

    def config(self, route, **options):
        provider, _, inner = route.partition("-")
        return {
            "provider": provider,
            "model": f"{inner}:tiny" if inner else "tiny",
            "base_url": self.url + "/v1" * route.endswith("openai"),
        } | options

    def backend(self, route, **options):
        return build("backends", self.config(route, **options))

    def handle_error(self, request, client_address):
        """Clients hang up on purpose here."""

    def answer(self, seen):
        if seen.path == "/api/tags":
            return Canned(body={"models": [{"model": "tiny:latest", "digest": self.digest}]})
        if seen.body["model"] != "tiny":
            return Canned(404, {"error": f"model '{seen.body['model']}' not found"})
        if seen.path == "/api/show":
            return Canned(body={"model_info": {}, "capabilities": self.abilities})
        if self.script:
            return self.script.pop(0)
        return ollama_chat(seen.body) if seen.path == "/api/chat" else openai_chat(seen.body)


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


def token(text, probability=1.0, others=None):
    top = {text: probability} | (others or {})
    listed = [{"token": name, "logprob": math.log(p)} for name, p in top.items()]
    return listed[0] | {"top_logprobs": listed}


def write(schema, cap):
    """The model: it tells a story, or picks the first choice at 3 to 1 against the second."""
    if not schema:
        return [token(" word")] * min(cap, 10), "length" if cap < 10 else "stop"
    first, second, *_ = schema["properties"]["verdict"]["enum"]
    shared = os.path.commonprefix([first, second])  # noqa: RUF071 (labels, not paths)
    rest = token(first[len(shared) :], 0.75, {second[len(shared) :]: 0.25})
    return [token('{"verdict":"'), *[token(shared)] * bool(shared), rest, token('"}')], "stop"


def count(messages):
    total = 0
    for message in messages:
        content = message.get("content", "")
        for part in [{"text": content}] if isinstance(content, str) else content:
            total += len(part["text"].split()) if "text" in part else IMAGE_TOKENS
        total += IMAGE_TOKENS * len(message.get("images") or [])
    return total


def openai_chat(body):
    read = count(body["messages"])
    if read > CONTEXT:
        return Canned(400, {"error": {"message": "Too long", "code": "context_length_exceeded"}})
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    tokens, finish = write(schema, body.get("max_tokens") or body["max_completion_tokens"])
    return completion(
        "".join(one["token"] for one in tokens),
        {"finish_reason": finish, "logprobs": {"content": tokens} if "logprobs" in body else None},
        usage={"prompt_tokens": read, "completion_tokens": len(tokens)},
    )


def completion(text, choice=None, **fields):
    said = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return Canned(body={"choices": [said | (choice or {})]} | fields)


def ollama_chat(body):
    read = count(body["messages"])
    if read > CONTEXT:
        if body.get("truncate") is False:
            return Canned(400, {"error": "the input length exceeds the context length"})
        read = count(body["messages"][-1:])
    tokens, finish = write(body.get("format"), body["options"]["num_predict"])
    reply = {
        "message": {"role": "assistant", "content": "".join(one["token"] for one in tokens)},
        "done": True,
        "done_reason": finish,
        "prompt_eval_count": read,
        "eval_count": len(tokens),
        "logprobs": tokens if body.get("logprobs") else None,
    }
    return Canned(body=reply)


@pytest.fixture
def service(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "OLLAMA_", "LANGSMITH_", "LANGCHAIN_")):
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
