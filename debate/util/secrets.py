"""Keeping keys out of replies and errors."""

import logging
import re
import traceback
from collections.abc import Collection
from typing import Any

from pydantic import SecretStr

from debate.errors import (
    DebateError,
    ItemError,
    Refusal,
    ServiceError,
    StorageError,
    TransientError,
    UsageError,
    describe_crash,
)
from debate.util.text import printable, valid_unicode

MAX_ERROR_CHARACTERS = 2000
# A shorter key is a placeholder such as "none", and removing it would garble replies.
MIN_SECRET_LENGTH = 8

log = logging.getLogger("debate.tracebacks")
_KINDS = (Refusal, ItemError, ServiceError, StorageError, UsageError, DebateError)


def redact(text: str, secrets: Collection[str]) -> str:
    for secret in secrets:
        if len(secret) >= MIN_SECRET_LENGTH:
            text = text.replace(secret, "[secret]")
    return valid_unicode(text)


def safe_error(
    error: Exception,
    secrets: Collection[str],
    prefix: str = "",
    unexpected: type[DebateError] = ItemError,
) -> DebateError:
    """A short copy of an error, with no secret.

    Raise it outside the `except` block, so that it has no chain back to an SDK's headers.
    """
    text = str(error) if isinstance(error, DebateError) else describe_crash(error)
    if not isinstance(error, DebateError) and log.isEnabledFor(logging.DEBUG):
        log.debug(printable(redact("".join(traceback.format_exception(error)), secrets)))
    message = prefix + redact(text, secrets)[:MAX_ERROR_CHARACTERS]
    if isinstance(error, TransientError):
        return TransientError(message, retry_after=error.retry_after, overloaded=error.overloaded)
    return next((kind for kind in _KINDS if isinstance(error, kind)), unexpected)(message)


_SECRET_NAME = re.compile(r"key|secret|token(?!s|iz)|passw|credential|auth|header|cookie", re.I)
_URL_WITH_SECRET = re.compile(r"://[^/\s]*@|://\S*\?")


def hide_secrets(value: Any, *, secret: bool = False) -> Any:
    """The same data, with each string that may be a secret as a `SecretStr`."""
    if isinstance(value, dict):
        return {
            name: hide_secrets(part, secret=secret or bool(_SECRET_NAME.search(str(name))))
            for name, part in value.items()
        }
    if isinstance(value, list | tuple):
        return [hide_secrets(part, secret=secret) for part in value]
    if isinstance(value, str) and (secret or _URL_WITH_SECRET.search(value)):
        return SecretStr(value)
    return value


def reveal_secrets(value: Any, found: list[str]) -> Any:
    """Undo `hide_secrets`, and add each secret to `found`."""
    if isinstance(value, dict):
        return {name: reveal_secrets(part, found) for name, part in value.items()}
    if isinstance(value, list):
        return [reveal_secrets(part, found) for part in value]
    if isinstance(value, SecretStr):
        found.append(value.get_secret_value())
        return found[-1]
    return value
