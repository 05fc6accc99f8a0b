"""Keeping keys out of replies and errors."""

from collections.abc import Iterable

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
from debate.text import valid_unicode

MAX_ERROR_CHARACTERS = 2000
# A shorter key is a placeholder such as "none", and removing it would garble replies.
MIN_SECRET_LENGTH = 8

_KINDS = (Refusal, ItemError, ServiceError, StorageError, UsageError, DebateError)


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= MIN_SECRET_LENGTH:
            text = text.replace(secret, "[secret]")
    return valid_unicode(text)


def safe_error(
    error: Exception,
    secrets: Iterable[str],
    prefix: str = "",
    unexpected: type[DebateError] = ItemError,
) -> DebateError:
    """A short copy of an error, with no secret.

    Raise it outside the `except` block, so that it has no chain back to an SDK's headers.
    """
    text = str(error) if isinstance(error, DebateError) else describe_crash(error)
    message = prefix + redact(text, secrets)[:MAX_ERROR_CHARACTERS]
    if isinstance(error, TransientError):
        return TransientError(message, retry_after=error.retry_after, overloaded=error.overloaded)
    return next((kind for kind in _KINDS if isinstance(error, kind)), unexpected)(message)
