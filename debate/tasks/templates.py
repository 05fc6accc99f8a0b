"""Prompt templates, rendered in Jinja's sandbox."""

import json
import re
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from debate.errors import UsageError
from debate.util.text import sentence_ends

_BLANK_FIRST_LINES = re.compile(r"\A\s*\n")


def quote(text: object) -> str:
    """Put text in quotation marks that it can't close. Several lines are kept, as a `block`."""
    if len(str(text).strip().splitlines()) > 1:
        lines = block(_BLANK_FIRST_LINES.sub("", str(text).rstrip()))
        return f'"\n{lines}\n"'
    return json.dumps(" ".join(str(text).split()), ensure_ascii=False)


def block(text: object) -> str:
    """Mark each line of a text as quoted, and keep its indentation."""
    return "\n".join(f"> {line}" for line in str(text).splitlines())


def first_sentence(text: object) -> str:
    return str(text)[: next(iter(sentence_ends(str(text))), None)]


_environment = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_environment.filters |= {"quote": quote, "block": block, "first_sentence": first_sentence}
_environment.globals = {}


@lru_cache(maxsize=512)
def _compile(source: str) -> Template:
    return _environment.from_string(source)


def check_template(name: str, source: str) -> None:
    try:
        _compile(source)
    except TemplateSyntaxError as error:
        raise ValueError(f"template '{name}', line {error.lineno}: {error.message}") from None


def render(name: str, source: str, variables: dict[str, Any]) -> str:
    try:
        return _compile(source).render(variables).strip()
    except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
        raise UsageError(f"The task's template '{name}' can't be filled: {error}") from error
