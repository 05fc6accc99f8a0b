"""A service's failures, sorted into the errors that the runner acts on."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from pydantic_core import from_json

from debate.errors import DebateError, ItemError, Refusal, ServiceError, TransientError
from debate.util.retries import retry_after

_FILTERED = re.compile(
    r"content[ _](?:filter|policy|management|moderation|exists risk)|\binvalid_prompt\b"
    r"|(?:input|prompt|content|request) (?:was|is|has been) (?:flagged|blocked)|request blocked"
    r"|guardrail|safety (?:system|filter|polic|reasons)|prohibited_content|(?-i:\bSAFETY\b)"
    r"|data_inspection_failed|(?:inappropriate|unsafe or sensitive) content"
    r"|censorship|敏感内容",
    re.IGNORECASE,
)
# These words show that a 403 is about the caller, whatever else it says.
_ACCOUNT = re.compile(r"\b(?:api[ _-]?key|your key|key limit|your account|organi[sz]ation)\b", re.I)
_OVERFLOW = re.compile(
    r"context[ _](?:length|size|window)|prompt is too long|maximum model length"
    r"|exceeds the maximum number of tokens",
    re.IGNORECASE,
)
_NO_CREDIT = "The account is out of credit. Add some, then run again."
_BAD_KEY = "Check the key, and that api_key_env names its variable."
_NO_MODEL = (
    "Check model and base_url, and that the model is installed. "
    "An OpenAI-compatible base_url usually ends in /v1."
)
# What services say, under any status, when no call can succeed, and the remedy for each.
_REMEDIES = {
    r"insufficient_quota|credit balance is too low|insufficient (?:balance|credit)"
    r"|billing_hard_limit|specified .{0,20}usage limits": _NO_CREDIT,
    r"api[ _]key[ _](?:not valid|invalid|expired)|(?:incorrect|invalid)[ _]api[ _]key"
    r"|pass a valid api key": _BAD_KEY,
    r"location is not supported|unsupported_country": "The provider doesn't serve this region.",
    r"model_not_found|\bmodel '[^']*' not found|invalid model|not a valid model": _NO_MODEL,
    r"image(?:_url| input)s? (?:is|are) (?:not|only) supported|not a multimodal model"
    r"|(?:not|n't) support (?:image|vision|multimodal)|missing data required for image"
    r"|at most 0 image": (
        "The model takes only text. Give its backend `images: false`, and add a captioner to "
        "the config:\n  enrichers: [ocr, {name: caption, backend: embedded}]"
    ),
    r"at most \d+ image|(?:only supports|more than) (?:one|a single) image|too many images": (
        "Set the backend's max_images to what the model takes. More pictures are then joined."
    ),
    r"(?:tool|function).{0,200}v1/responses": (
        "Use `provider: openai`, or give the model `reasoning_effort: none`."
    ),
    r"(?:not|n't) support (?:tool|function call)|enable-auto-tool-choice|requires --jinja": (
        "Use a model and a server that take tools, or give the debaters none."
    ),
    r"does not support thinking": "Give the backend `think: false`.",
}
_STATUS_REMEDIES = {401: _BAD_KEY, 402: _NO_CREDIT, 407: _BAD_KEY} | dict.fromkeys(
    (404, 405, 410), _NO_MODEL
)
_RETRY_DELAY = re.compile(r"""retryDelay['"]: ?['"](\d{1,6}(?:\.\d+)?)s""")
_UNREACHABLE = {"ConnectError", "ClientConnectorError", "ConnectionRefusedError", "ConnectionError"}
_INTERRUPTED = {"TransportError", "DecodingError", "ClientError", "APIConnectionError", "OSError"}


class BadRequest(ItemError):
    """The service rejects something in the request, which may be an optional parameter."""


class Overflow(ItemError):
    """The prompt and the reply's token cap don't fit in the model's context."""


class Forbidden(ServiceError):
    """The service answered 403, and did not say whether it objects to the key or to the item."""


def status_error(status: int, body: str, headers: Mapping[str, str]) -> DebateError:
    """The error for an HTTP status other than success. Header names are in lower case."""
    said = f"HTTP {status}: {_message(body).rstrip('.') or 'no message'}."
    if 300 <= status < 400:
        # Following it would hand the configured headers to another address.
        return ServiceError(f"HTTP {status}, a redirect. Set base_url to the final address.")
    if status == 403 and _ACCOUNT.search(said):
        return ServiceError(f"{said} {_BAD_KEY}")
    # A filter comes before the other causes, since its error may quote the item.
    if status in (400, 403, 422, 451) and _FILTERED.search(f"{said} {body}"):
        return Refusal(f"The service's content filter declined. {said}")
    known = (remedy for words, remedy in _REMEDIES.items() if re.search(words, body, re.I))
    if remedy := next(known, _STATUS_REMEDIES.get(status)):
        return ServiceError(f"{said} {remedy}")
    # OpenAI forbids logprobs on some models with a 403.
    if status == 403 and "logprobs" not in said:
        return Forbidden(f"{said} {_BAD_KEY}")
    if status == 413 or (status != 429 and _OVERFLOW.search(body)):
        return Overflow(
            f"The prompt outgrew the model's context. {said} Give the model a larger one "
            "(Ollama: num_ctx), or use fewer rounds, or a lower max_tokens or max_images."
        )
    if status in (408, 409, 425, 429) or status >= 500:
        # Google asks for its wait in the body.
        asked = _RETRY_DELAY.search(body)
        wait = float(asked[1]) if asked else retry_after(headers)
        return TransientError(said, retry_after=wait, overloaded=status in (429, 503, 529))
    return BadRequest(said)


def client_error(error: Exception, where: str, *, answered: bool) -> DebateError | None:
    """The meaning of an SDK's exception, or None if it is not about the service.

    Classes are told by name, since the SDKs use several HTTP libraries and the core imports none.
    """
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, DebateError):
            return cause
        response = getattr(cause, "response", None)
        # Google's errors have their status in `code`.
        status = getattr(
            cause, "status_code", response is not None and getattr(cause, "code", None)
        )
        if type(status) is int:
            headers = getattr(response, "headers", {})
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
    """The error for a reply that can't be read."""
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
        body = f"{error['message']} ({details})" if details else str(error["message"])
    except (ValueError, AttributeError, KeyError, TypeError):
        with suppress(ValueError, KeyError, TypeError):
            body = str(from_json(body)["error"])
    return " ".join(body.split())
