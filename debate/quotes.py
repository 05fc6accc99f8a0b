"""Checking what an argument quotes against the item."""

import re
from collections.abc import Iterable

from debate.items import Item
from debate.transcript import Quote

_QUOTED = re.compile(r'"([^"]{1,2000})"|“([^“”]{1,2000})”')


def check_quotes(text: str, item: Item, evidence: Iterable[str] = ()) -> tuple[Quote, ...]:
    """Each quotation, verified if the item or the named evidence has its words, in order."""
    found = [(plain or curly).strip() for plain, curly in _QUOTED.findall(text)]
    if not found:
        return ()
    private = [item.evidence.get(name, "") for name in evidence]
    parts = [item.text, *item.context.values(), *item.options.values(), *private]
    sources = [_words(part) for part in parts]
    return tuple(
        Quote(text=quote, verified=any(_words(quote) in source for source in sources))
        for quote in dict.fromkeys(found)
        if _words(quote).strip()
    )


def _words(text: str) -> str:
    # Scripts without spaces are compared character by character.
    words = re.findall(
        r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+", text.casefold()
    )
    return f" {' '.join(words)} "
