"""math-verify in a child process, so that no expression can hang a run, on any thread."""

import atexit
import json
import subprocess
import sys
import threading
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any

from debate.errors import UsageError

MAX_SECONDS = 5
MAX_CHARACTERS = 1000

_lock = threading.Lock()
_running: list["subprocess.Popen[str]"] = []


def equal(answer: str, gold: str) -> bool:
    """Tell whether two expressions in LaTeX are equal. Past the limits, they are not."""
    return bool(_ask("equal", answer, gold))


def rational(expression: str) -> Fraction | None:
    """Return the value of an expression in LaTeX, if it is a rational number."""
    value = _ask("rational", expression)
    return None if value is None else Fraction(value)


@lru_cache(maxsize=65_536)
def _ask(job: str, *expressions: str) -> Any:
    if max(map(len, expressions)) > MAX_CHARACTERS:
        return None
    with _lock:
        reply = ""
        try:
            worker = _running[0] if _running else _start()
            assert worker.stdout is not None
            with suppress(OSError):
                print(json.dumps([job, *expressions]), file=worker.stdin, flush=True)
                reply = worker.stdout.readline()
        finally:
            # It ran out of time, or an interrupt left its reply unread.
            if not reply:
                _stop()
    return json.loads(reply or "null")


def _start() -> "subprocess.Popen[str]":
    script = Path(__file__).with_name("maths_worker.py")
    worker = subprocess.Popen(
        [sys.executable, "-P", script, str(MAX_SECONDS)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    _running.append(worker)
    if not (worker.stdout and worker.stdout.readline()):
        raise UsageError(
            "math-verify, which compares mathematical answers, did not start. To see why, run: "
            f'{sys.executable} -c "import math_verify"'
        )
    return worker


@atexit.register
def _stop() -> None:
    while _running:
        with suppress(OSError), _running.pop() as worker:
            worker.kill()
