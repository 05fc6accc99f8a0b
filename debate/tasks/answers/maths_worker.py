"""The child process of `maths`. It answers one line of JSON with another."""

import faulthandler
import json
import signal
import sys
from functools import lru_cache
from typing import Any

MAX_BYTES = 2**30
MAX_DIGITS = 200


@lru_cache(maxsize=4096)
def _parse(expression: str) -> Any:
    from math_verify import LatexExtractionConfig, parse

    # Its other reader, for plain expressions, hands text to `eval`.
    config = [LatexExtractionConfig(boxed_match_priority=0)]
    boxed = f"$\\boxed{{{expression}}}$"
    return parse(boxed, config, extraction_mode="first_match", parsing_timeout=None)


def equal(answer: str, gold: str) -> bool:
    from math_verify import verify

    return bool(verify(_parse(gold), _parse(answer), timeout_seconds=None))


def rational(expression: str) -> str | None:
    value = _parse(expression)[0].doit()
    text = str(value) if value.is_Rational or value.is_Float else None
    return text if text and len(text) <= MAX_DIGITS and "e" not in text else None


def _end_process_after(seconds: float) -> None:
    """Set a timer that ends even a computation which never returns to Python. 0 clears it."""
    if sys.platform != "win32":
        # It counts CPU time, so that a busy machine changes no mark.
        signal.setitimer(signal.ITIMER_PROF, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def serve(seconds: float) -> None:
    """Answer until the parent closes the pipe. A job that runs too long ends this process."""
    replies, sys.stdout = sys.stdout, sys.stderr
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    # The first comparison loads the parser, which must not count against an answer's time.
    print(equal("x + x", "2x"), file=replies, flush=True)
    for line in sys.stdin:
        job, *expressions = json.loads(line)
        _end_process_after(seconds)
        try:
            result = equal(*expressions) if job == "equal" else rational(*expressions)
        except Exception:
            result = None
        _end_process_after(0)
        print(json.dumps(result), file=replies, flush=True)


if __name__ == "__main__":
    serve(float(sys.argv[1]))
