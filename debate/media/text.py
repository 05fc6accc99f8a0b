"""Cutting a long text into pieces, for a model with a short window."""

import re
from collections.abc import Callable

from debate.util.text import sentence_ends

_SPACE = re.compile(r"\s+")
# No token is this long, so a longer stretch need not be measured.
MAX_CHARACTERS_A_UNIT = 32


def text_pieces(text: str, limit: int, measure: Callable[[str], int] = len) -> list[str]:
    """Cut a text into overlapping pieces, of which none measures more than `limit`.

    A text that fits is its only piece. Cuts fall between sentences where they can, or else
    between words. `measure` may count a tokenizer's tokens.

    >>> text_pieces("Lovely day. Nice dog. Get out.", 22)
    ['Lovely day. Nice dog.', 'Nice dog. Get out.']
    """
    if measure(text) <= limit:
        return [text]
    pieces: list[str] = []
    start = 0
    while True:
        size = _longest_fit(text[start : start + limit * MAX_CHARACTERS_A_UNIT], limit, measure)
        if start + size == len(text):
            return [*pieces, text[start:].strip()]
        # One more character shows whether the piece ends with a whole word.
        size = _break_between(text[start : start + size + 1], size // 2, size, last=True)
        piece = text[start : start + size]
        pieces.append(piece.strip())
        start += _break_between(piece, size // 2, size * 3 // 4, last=False)


def _longest_fit(text: str, limit: int, measure: Callable[[str], int]) -> int:
    fits, too_long = 1, len(text) + 1
    while too_long - fits > 1:
        size = (fits + too_long) // 2
        fits, too_long = (size, too_long) if measure(text[:size]) <= limit else (fits, size)
    return fits


def _break_between(text: str, low: int, high: int, *, last: bool) -> int:
    """Find the last or first place in a range that ends a sentence, or failing that a word."""
    for ends in (sentence_ends(text), [space.start() for space in _SPACE.finditer(text)]):
        if places := [end for end in ends if max(low, 1) <= end <= high]:
            return places[-1] if last else places[0]
    return max(high, 1)
