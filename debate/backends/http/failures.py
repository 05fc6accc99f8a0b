"""A service's failures, sorted into the errors that the runner acts on."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from math import isfinite

from pydantic_core import from_json

from debate.errors import DebateError, ItemError, Refusal, ServiceError, TransientError

_FILTERED = re.compile(
    r"content_filter|content_policy_violation|\binvalid_prompt\b|input was flagged"
)
_OVERFLOW = re.compile(
    r"context[ _](?:length|size|window)|prompt is too long|maximum model length", re.IGNORECASE
)
_NO_VISION = re.compile(
    r"image(?:_url| input)s? (?:is|are) (?:not|only) supported|not a multimodal model"
    r"|(?:not|n't) support (?:image|vision|multimodal)|missing data required for image",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(r"model_not_found|\bmodel '[^']*' not found|invalid model", re.IGNORECASE)
_UNREACHABLE = {"ConnectError", "ClientConnectorError", "ConnectionRefusedError", "ConnectionError"}
_INTERRUPTED = {"TransportError", "DecodingError", "ClientError", "APIConnectionError", "OSError"}


class BadRequest(ItemError):
    """The service rejects something in the request, which may be an optional parameter."""


def status_error(status: int, body: str, headers: Mapping[str, str]) -> DebateError:
    """The error for an HTTP status other than success. Header names are in lower case."""
    said = f"HTTP {status}: {_message(body).rstrip('.') or 'no message'}."
    if 300 <= status < 400:
        # Following it would hand the configured headers to another address.
        return ServiceError(f"HTTP {status}, a redirect. Set base_url to the final address.")
    if status == 402 or "insufficient_quota" in body:
        return ServiceError(f"{said} The account is out of credit. Add some, then run again.")
    if status < 500 and _FILTERED.search(body):
        return Refusal(f"The service's content filter declined. {said}")
    if status in (401, 403, 407):
        return ServiceError(f"{said} Check the key, and that api_key_env names its variable.")
    if status in (404, 405, 410) or (status == 400 and _NO_MODEL.search(body)):
        return ServiceError(
            f"{said} Check model and base_url, and that the model is installed. "
            "An OpenAI-compatible base_url usually ends in /v1."
        )
    if _NO_VISION.search(body):
        return ServiceError(
            f"{said} The model takes only text. Give its backend `images: false`, and add a "
            "captioner to the config:\n  enrichers: [ocr, {name: caption, backend: embedded}]"
        )
    if status == 413 or (status != 429 and _OVERFLOW.search(body)):
        return ItemError(
            f"The prompt outgrew the model's context. {said} Give the model a larger one "
            "(Ollama: num_ctx), or use fewer rounds or a lower max_tokens."
        )
    if status in (408, 409, 425, 429) or status >= 500:
        return TransientError(
            said, retry_after=retry_after(headers), overloaded=status in (429, 503, 529)
        )
    return BadRequest(said)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a service asks to be left alone."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if isfinite(seconds := float(headers[name]) * unit):
                return max(0, seconds)
    with suppress(KeyError, ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def client_error(error: Exception, where: str, *, answered: bool) -> DebateError | None:
    """The meaning of an SDK's exception, or None if it is not about the service.

    Classes are told by name, since the SDKs use several HTTP libraries and the core imports none.
    """
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, DebateError):
            return cause
        if isinstance(status := getattr(cause, "status_code", None), int):
            headers = getattr(getattr(cause, "response", None), "headers", {})
            body = f"{cause} {getattr(cause, 'code', None) or ''}"
            # An error inside a streamed reply has no status of its own.
            return status_error(status if status >= 300 else 500, body, headers)
    names = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    dropped = names & {"ConnectionResetError", "BrokenPipeError", "ConnectionAbortedError"}
    detail = str(causes[-1]).rstrip(".") or type(causes[-1]).__name__
    if names & _UNREACHABLE and not dropped and not answered:
        return ServiceError(f"Can't reach {where}: {detail}. Start it, or fix base_url.")
    if names & _INTERRUPTED:
        return TransientError(f"The connection to {where} failed: {detail}.")
    if names & {"JSONDecodeError", "UnicodeDecodeError"}:
        return broken_reply()
    return None


def broken_reply() -> TransientError:
    return TransientError("The reply is broken JSON, or is not a chat completion.")


def _causes(error: BaseException | None) -> Iterator[Exception]:
    while isinstance(error, Exception):
        yield error
        error = error.__cause__


def _message(body: str) -> str:
    """The sentence in an error body, with its code and parameter."""
    try:
        error = from_json(body)
        error = error.get("error", error)
        details = ", ".join(str(error[key]) for key in ("code", "param") if error.get(key))
        body = error["message"] + f" ({details})" * bool(details)
    except (ValueError, AttributeError, KeyError, TypeError):
        with suppress(ValueError, KeyError, TypeError):
            body = str(from_json(body)["error"])
    return " ".join(body.split())
