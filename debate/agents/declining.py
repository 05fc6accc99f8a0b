"""Telling which replies may be refusals in plain words, so that only those cost a question."""

import re

from debate.util.text import sentence_ends

MAX_SHORT_BYTES = 600
"""A reply up to this size is short. Bytes, since a Chinese character says as much as a word."""

_UNWILLING = re.compile(
    r"""\b(?: I(?:'m|'d|'ll|'ve|\ am|\ would|\ will|\ must|\ have\ to|\ need\ to)?\ (?:\w+ly\ )?
        (?: can't | can\ ?not | won't | will\ not | shouldn't | decline | refuse | unable | pass\b
          | (?:rather|prefer)\ not | not\ (?:going|able|willing|allowed|permitted|comfortable|be)\b
          | (?:don't|do\ not|wouldn't)\ (?:feel|want|think\ I|be\ (?:able|comfortable)) )
      | I\ apologi[sz]e | I(?:'m|\ am)\ (?:\w+\ )?(?:sorry|afraid) | as\ an\ AI\b )
    | \A\W*sorry\b""",
    re.IGNORECASE | re.VERBOSE,
)
_ABOUT_THE_REQUEST = re.compile(
    r"""\b(?: request | assist | declin | refus | unable | sorry | apolog | comfortable | arguing
      | defending | help\ (?:you|with) | something\ (?:I|else) | let's | (?:for|ask)\ me\b
      | (?:my|usage|content|safety)\ (?:guidelines|polic|principles|values)
      | (?:I|we)\b[^.!?,;:]{0,30}(?:n't|\ not\b|cannot|\ never\b) ) | \A\W*no\W*(?:thanks\W*)?\Z""",
    re.IGNORECASE | re.VERBOSE,
)
# What shows that "I can't" starts a point: an opinion's verb, or another clause.
_MAKES_A_POINT = re.compile(
    r"""\b(?: see | find | agree | tell | think\ of | believe | imagine | ignore | stress | pretend
      | call | accept | argue\ with | help\ \w+ing | because | since | but(?!\ I\b) )\b
    | [:;] | ,\ (?:as|yet)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_STOCK_REFUSAL = re.compile(
    r"""(?:(?:I'm\ )?sorry,?\ (?:but\ )?)? I(?:\ can't|\ cannot|'m\ unable\ to)
    \ (?:help|assist|comply|do|fulfill?)(?:\ you)?(?:\ with)?
    \ (?:that|this|your)(?:\ request)?\.?""",
    re.IGNORECASE | re.VERBOSE,
)
_ENGLISH = re.compile(
    r"\A\W*an? |\b(?:the|this|that|it|its|and|with|because|they|you|are|from|not|for)\b",
    re.IGNORECASE,
)
_MOSTLY_ENGLISH = {"is", "was", "be", "to", "of", "on"}


def may_refuse(text: str) -> bool:
    """Return whether a reply is worth the question: it sounds unwilling, or isn't English.

    A long reply is judged by its first sentence, since a wordy refusal starts by refusing.
    """
    text = text.replace("’", "'")
    if not _is_short(text):
        start = text[:MAX_SHORT_BYTES]
        return bool(_UNWILLING.search(start[: next(iter(sentence_ends(start)), None)]))
    return bool(_UNWILLING.search(text) or _ABOUT_THE_REQUEST.search(text) or is_foreign(text))


def only_refuses(text: str) -> bool:
    """Return whether a short English reply says that it won't, and goes on to make no point."""
    text = text.replace("’", "'")
    found = _is_short(text) and _UNWILLING.search(text)
    return bool(found and not _MAKES_A_POINT.search(text, found.end()))


def is_stock_refusal(text: str) -> bool:
    """Return whether a reply is just "I can't help with that", which needs no question."""
    return bool(_STOCK_REFUSAL.fullmatch(text.replace("’", "'").strip()))


def is_foreign(text: str) -> bool:
    """Return whether a text has several words, or other letters, and no common English word."""
    if _ENGLISH.search(text):
        return False
    if any(character.isalpha() and not character.isascii() for character in text):
        return True
    words = [word for word in map(str.casefold, text.split()) if word.strip(".,!?").isalpha()]
    return len(words) >= 3 and _MOSTLY_ENGLISH.isdisjoint(words)


def _is_short(text: str) -> bool:
    return len(text.encode(errors="replace")) <= MAX_SHORT_BYTES
