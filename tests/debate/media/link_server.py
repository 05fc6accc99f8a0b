"""A loopback server of pictures, whose links go wrong in the ways that real ones do."""

import io
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import PIL.Image

PASSING_FAULTS = ("busy", "dropped", "cut")
LASTING_FAULTS = ("gone", "broken", "page", "loop", "huge")


def picture_for(path):
    number = int("0" + "".join(filter(str.isdecimal, path.partition("?")[0])))
    picture = PIL.Image.new("RGB", (64, 64), (number % 256, number // 256 % 256, 0))
    picture.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


class Handler(BaseHTTPRequestHandler):
    """A path is /KIND/NUMBER. A passing fault happens only the first time."""

    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        self.server.counts[self.path] += 1
        kind, body = self.path.split("/")[1], picture_for(self.path)
        if kind in PASSING_FAULTS and self.server.counts[self.path] > 1:
            kind = "ok"
        with suppress(ConnectionError):
            self.answer(kind, body)

    def answer(self, kind, body):
        match kind:
            case "ok":
                self.reply(200, body)
            case "busy" | "gone" | "broken":
                self.reply({"busy": 429, "gone": 404, "broken": 500}[kind], b"No.")
            case "page":
                self.reply(200, b"<html>Please sign in</html>")
            case "cut":
                self.reply(200, body[:80], {"Content-Length": len(body)})
            case "huge":
                self.reply(200, body, {"Content-Length": 2**40})
            case "loop" | "to":
                target = unquote(self.path.partition("?")[2]) or self.path
                self.reply(302, b"", {"Location": target, "Set-Cookie": "session=1; Path=/"})
            case "drip" | "endless":
                self.send_response(200)
                self.end_headers()
                while True:
                    self.wfile.write(body)
                    time.sleep(0.05 if kind == "drip" else 0)

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def link_server():
    with Server(("127.0.0.1", 0), Handler) as server:
        server.requests, server.counts = [], Counter()
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
