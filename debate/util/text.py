"""Small rules about text that several parts share."""

import re

# A stop, any closing quotes, then the end or a space.
_STOP = re.compile(r"""[.!?؟۔।]{1,16}["'”’»)\]*]{0,16}(?=\s|$)|[。！？][”」』]?""")
# What a full stop may follow in mid-sentence: initials, a list's number, or a short form.
_SHORT_FORM = re.compile(
    r"""(?: \b(?:[A-Z]|Mrs?|Ms|Dr|St|Prof|Sec|Art|Fig|Para|Abs|Nr|vs|cf|approx|incl|esp|[ei]\.[ge])
          | ^[ *#]{0,6}\d{1,2} )\Z""",
    re.VERBOSE | re.MULTILINE,
)
# These are short forms only before a number or a small letter: "No. 5", "etc. and".
_SHORT_FORM_IN_CONTEXT = re.compile(
    r"""\b(?:[A-Z][a-z]{1,3}|no|pp?|sec|art|para|ch|cl|vol|fig)\.\ (?:[§(]|[A-Z]?\d)
      | \b(?:etc|Inc|Ltd|Co|Jr|Sr|al|[ap]\.m)\.\ [a-z]
      | \b(?:[a-zа-я]\.\ (?=\w\.|e[jx]\.) | (?:bzw|sog|ggf|vgl|z\.B|d\.h|e[jx]|т\.\ ?е)\.\ \w)""",
    re.VERBOSE,
)
_LOOK_BACK = 12
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def sentence_ends(text: str) -> list[int]:
    """Return the offset after each whole sentence. A stop inside a quotation ends none."""
    ends, start, straight, curly = [], 0, 0, 0
    for stop in _STOP.finditer(text):
        passed, start = text[start : stop.end()], stop.end()
        straight += passed.count('"')
        # German closes a quotation with the mark that opens an English one.
        curly = max(0, curly + passed.count("“") - passed.count("”") - passed.count("„"))
        if straight % 2 == 0 and not curly and not _is_mid_sentence(text, stop):
            ends.append(start)
    return ends


def _is_mid_sentence(text: str, stop: re.Match[str]) -> bool:
    if stop[0] != ".":
        # The stop belongs to a quotation if the sentence goes on after it.
        return stop[0][-1] in '"”’»)' and text[stop.end() : stop.end() + 2].islower()
    before = max(0, stop.start() - _LOOK_BACK)
    if _SHORT_FORM.search(text, before, stop.start()):
        return True
    near = _SHORT_FORM_IN_CONTEXT.finditer(text, before, stop.end() + 3)
    return any(found.start() < stop.start() < found.end() for found in near)


def valid_unicode(text: str) -> str:
    """Replace any half of an emoji, which JSON can hold and UTF-8 and SQLite can't."""
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def printable(text: str) -> str:
    """Replace characters that move a terminal's cursor, or change its colours or direction."""
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))
