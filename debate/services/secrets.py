"""Keeping secrets among free-form options out of the stored config."""

import re
from typing import Any

from pydantic import SecretStr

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
