"""Finding the answers that a reply marks as its own, such as `Verdict: harmful`."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from debate.util.text import sentence_ends

MAX_MARKED_CHARACTERS = 2000
MAX_MARKS = 50
KEYS = ("verdict", "answer", "label", "decision", "classification", "prediction")
SCORE_KEYS = ("score", "rating")
"""These mark an answer only on a scale. Elsewhere they give a confidence."""

_NAME = rf"""(?:(?:the|my|our)\ )?(?:(?:final|correct|right|best)[ _])?
    (?:{"|".join(KEYS + SCORE_KEYS)}|judge?ment|(?:correct|right|best)\ (?:option|choice))[*_]?"""
_SO = r"(?:so|therefore|thus|hence|overall|in\ conclusion),?\ "
# A marker starts a line or a sentence. Elsewhere it is reported, supposed or doubted.
_MARKER = re.compile(
    rf"""(?:^\ ?(?:\#{{1,6}}\ )?|(?<=[.!?]\ )|(?<=[。！]))(?:[^\x00-\u25ff\w]{{1,2}}\ ?|[*_])?
        (?:{_SO})?{_NAME}(?:\ ?[:：=][*_]?|\ [-–—]\ |\ *\n|(?P<sentence>\ is\b:?))\s*
    | (?<=,\ )(?P<last_sentence>{_SO}{_NAME}\ is\b:?)\s*(?=(?:[^\n.]|\.\d){{1,200}}\.?\Z)
    | ^\#\#\#\#\ (?=[-$]?[\d.,/]+\ *$)
    | (?P<box>\\(?:boxed|fbox)\ ?\{{)
    | <(?:answer|verdict)>(?P<tag>.{{1,{MAX_MARKED_CHARACTERS}}}?)</(?:answer|verdict)>""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE | re.DOTALL,
)
# An opening mark that never closes quotes the rest of its line.
_QUOTATION = re.compile(
    r"""```.*?(?:```|\Z) | `[^`\n]*` | ^\ {0,3}>[^\n]*
    | (?<![\w\\])"(?:[^"]{0,600}"|[^\n]*) | [“„](?:[^“”]{0,600}[“”]|[^\n]*)
    | [«「『](?:[^»」』]{0,600}[»」』]|[^\n]*)
    | (?<![\w)}\]])['‘](?:[^'’]|['’](?=\w)){0,600}+['’]
    | \w['’]s\ (?:final\ )?(?:answer|verdict|conclusion)(?::|\ is|\ was)[^.,;\n]*""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_BOLD = re.compile(r"(?<![\w)])\*\*|\*\*(?![\w(])|(?<!\w)__(?=\w)|(?<=[\w:])__(?!\w)")
_FENCED = re.compile(r"```(?:\w*\n|json)?((?:(?!```).)*)```", re.DOTALL)
_REJECTION = re.compile(r"\b(?:but|however|wrong|incorrect|mistaken?)\b", re.IGNORECASE)
_BRACE = re.compile(r"\\.|[{}]")
_FINISHED = re.compile(r".*(?:\n|[.!]\s|(?<!\d)[.!]\Z|[。！]|</\w+>|\}[$\s]*\Z)", re.DOTALL)


class Mark(NamedTuple):
    """A marker's place in a reply, and the text that should start with an answer."""

    start: int
    end: int
    text: str


def plain_text(reply: str) -> str:
    """Return a reply without bold type, or a code fence around the whole of it."""
    fenced = _FENCED.fullmatch(reply)
    return _BOLD.sub("", fenced[1] if fenced else reply).replace("\r\n", "\n").strip()


def finished_part(text: str) -> str:
    """Drop the last words of a reply that was cut, since `Answer: 7` may have been 72."""
    finished = _FINISHED.match(text)
    return finished[0] if finished else ""


def json_fields(text: str) -> list[tuple[str, Any]]:
    """Return the fields of a reply that is one JSON object. Numbers stay as they were written."""
    fenced = _FENCED.fullmatch(text)
    text = (fenced[1] if fenced else text).strip()
    if not text.startswith("{"):
        return []
    try:
        fields: list[tuple[str, Any]] = json.loads(
            text, object_pairs_hook=list, parse_float=str, parse_int=str, strict=False
        )
    except (ValueError, RecursionError):
        return []
    return fields


def find_marks(text: str, *, scores: bool = False) -> list[Mark]:
    """Return the marks that are not quoted, in order."""
    quotations = [quotation.span() for quotation in _QUOTATION.finditer(text)]
    marks = []
    for marker in list(_MARKER.finditer(text))[-MAX_MARKS:]:
        start, end = marker.span()
        if any(opening <= start < closing for opening, closing in quotations):
            continue
        if not scores and any(key in marker[0].casefold() for key in SCORE_KEYS):
            continue
        following = text[end : end + MAX_MARKED_CHARACTERS].partition("\n\n")[0]
        sentence = first_sentence(following)
        if marker["box"]:
            # "Agent 2 got \boxed{70}, but ..." reports an answer that it rejects.
            boxed = _braced(text, end)
            marks.append(Mark(start, end, "" if _REJECTION.search(sentence, len(boxed)) else boxed))
        elif marker["tag"]:
            marks.append(Mark(start, marker.start("tag"), marker["tag"].strip()))
        # After "The caption says:", a line is a quotation without the marks.
        elif "\\boxed" not in sentence and not text[:start].rstrip().endswith((":", "：")):
            is_prose = marker["sentence"] or marker["last_sentence"]
            marks.append(Mark(start, end, sentence if is_prose else following))
    return marks


def first_sentence(text: str) -> str:
    """Return a text up to the end of its first sentence or line. A displayed formula goes on."""
    # The colon keeps "5." from passing for the number of a list's item.
    sentence = text[: next((end - 2 for end in sentence_ends(f": {text}")), None)]
    return sentence if sentence.startswith(("$$", "\\[")) else sentence.partition("\n")[0]


def own_words(text: str) -> str:
    """Return a text without its quotations. A word or two in quotation marks is no quotation."""
    return _QUOTATION.sub(
        lambda q: q[0] if len(q[0].split()) < 3 and ":" not in q[0] else "…", text
    )


def boxes(text: str) -> Iterator[str]:
    r"""Yield what each `\boxed{...}` holds."""
    return (_braced(text, box.end()) for box in re.finditer(r"\\(?:boxed|fbox) ?\{", text))


def _braced(text: str, start: int) -> str:
    """Return the text up to the brace that closes the one before `start`, or none."""
    depth = 1
    for brace in _BRACE.finditer(text, start, start + MAX_MARKED_CHARACTERS):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return text[start : brace.start()].strip()
    return ""
