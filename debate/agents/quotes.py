"""Checking what an argument quotes against the item."""

import re
import unicodedata
from collections.abc import Iterable

from debate.records.items import Item
from debate.records.transcript import Quote

MAX_QUOTES = 50

# The mark in 6" is inches, and opens nothing.
_QUOTED = re.compile(
    r"""<quote>(?P<tagged>(?:(?!</?quote>).)*+)</quote>
    | (?<![0-9])"(?:(?!<quote>)[^"])*+" | “[^“”]*” | „[^„“”]*[“”] | «[^«»]*» | 「[^「」]*」""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
# Thai, Lao, Japanese and Chinese, which have no spaces, are compared character by character.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")


def check_quotes(
    text: str,
    item: Item,
    evidence: Iterable[str] = (),
    labels: Iterable[str] = (),
    tool_results: Iterable[str] = (),
) -> tuple[Quote, ...]:
    """Find the quotations, each verified if the item, the named evidence or a tool has it.

    A label in quotation marks claims nothing about the item, and is left out.
    """
    inner = (q[0][1:-1] if q["tagged"] is None else q["tagged"] for q in _QUOTED.finditer(text))
    found = dict.fromkeys(quoted.strip() for quoted in inner)
    if not found:
        return ()
    private = [item.evidence.get(name, "") for name in evidence]
    parts = [item.text, *item.context.values(), *item.options.values(), *private, *tool_results]
    sources = [_words(part) for part in parts]
    no_claims = {_words(""), *map(_words, labels)}
    return tuple(
        Quote(text=quote, verified=any(words in source for source in sources))
        for quote in list(found)[:MAX_QUOTES]
        if (words := _words(quote)) not in no_claims
    )


def _words(text: str) -> str:
    """Strip a text of its case, punctuation and layout, and put a space around each word."""
    text = unicodedata.normalize("NFKC", text).casefold()
    spacing = {ord(character): _spaced(character) for character in set(text)}
    return f" {' '.join(text.translate(spacing).split())} "


def _spaced(character: str) -> str:
    if character in "'’":
        # As a word break, it would let "I can" pass for "I can't".
        return ""
    kind = unicodedata.category(character)[0]
    if kind in "PZC":
        return " "
    return f" {character} " if kind == "S" or _UNSPACED.match(character) else character
