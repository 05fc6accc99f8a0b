"""Small rules about text that several parts share."""

import re

# A stop, any closing quotes, then the end or a space. "Dr." and initials don't count.
_SENTENCE_END = re.compile(
    r"""(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|vs))(?<!\bMrs)(?<!\b[ei]\.[ge])(?<!^\d)
    [.!?]{1,16}["'”’)\]*]{0,16}(?=\s|$) | [。！？]""",
    re.VERBOSE | re.MULTILINE,
)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def sentence_ends(text: str) -> list[int]:
    """The offset after each whole sentence. A stop inside a quotation ends none."""
    ends, start, quotes = [], 0, 0
    for match in _SENTENCE_END.finditer(text):
        quotes += text.count('"', start, match.end())
        start = match.end()
        if quotes % 2 == 0:
            ends.append(start)
    return ends


def valid_unicode(text: str) -> str:
    """JSON can hold half of an emoji, which UTF-8 and SQLite can't."""
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def printable(text: str) -> str:
    """Text that can't move a terminal's cursor, change its colours or reverse its direction."""
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))
