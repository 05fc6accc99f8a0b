"""Reading a label or an open answer from a model's reply."""

import json
import re

from debate.records.items import Item
from debate.tasks.answers.open_answers import open_answer, read_number
from debate.tasks.answers.prose import (
    ABSTENTION,
    DOUBT,
    HEARSAY,
    NEGATION,
    Spellings,
    affirmed_label,
    clause_before,
    exact_label,
    find_mentions,
)
from debate.tasks.task import Task

__all__ = ["read_label", "read_number", "without_thoughts"]

MAX_READ_CHARACTERS = 20_000
MAX_MARKED_CHARACTERS = 400
MAX_MARKERS = 50
MAX_BARE_ANSWER_WORDS = 8
KEYS = ("verdict", "answer", "label", "decision", "classification", "prediction", "conclusion")

# Some chat templates open the thoughts themselves, so the reply holds only their end.
_THOUGHTS = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)|\A.*?^</think>", re.DOTALL | re.MULTILINE)
_EMPHASIS = re.compile(
    r"`|^#{1,3}(?= )|(?<![^\W_])[*_]{1,3}(?=\S)|(?<=\S)[*_]{1,3}(?![^\W_])", re.M
)
_NAME = rf"(?:{'|'.join(KEYS)}|judge?ment|(?:correct|right|best)\s(?:option|choice))"
_MARKER = re.compile(
    rf"""(?:\b|(?<=_)){_NAME}(?:["']?\ *[:=]|\ +(?P<prose>is|would\ be)\b:?|\ +[-–—]\ )\s*
    | ^(?:\ ?final)?\ ?{_NAME}\ *\n\s* | ^\#\#\#\#\ (?=[-$\d])
    | \\boxed\{{(?P<box>(?:[^{{}}]|\{{[^{{}}]{{0,200}}\}}){{1,200}})\}}
    | <(?:answer|verdict)>\s*(?P<tag>[^<]{{1,{MAX_MARKED_CHARACTERS}}})</""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_QUOTATION = re.compile(r'"[^"\n]*"|“[^“”\n]*”|^>.*', re.MULTILINE)
_SENTENCE_BREAK = re.compile(r'\n|(?<=[.!])\s|",\s*"')
_BECAUSE = re.compile(r",?\s(?:because|since|as)\s", re.IGNORECASE)
_RETRACTION = re.compile(r"\b(?:actually,|wait\b[,.]|on second thought|correction)", re.IGNORECASE)


def read_label(
    reply: str, task: Task, item: Item | None = None, *, marked_only: bool = False
) -> str | None:
    """The answer that a reply gives, or None if it gives none, or more than one.

    The last marked answer, such as `Verdict: harmless`, outranks the rest of the text. With
    `marked_only`, for a reply that was cut short, the rest counts for nothing.
    """
    text = without_thoughts(reply)
    if len(text) > MAX_READ_CHARACTERS:
        # The middle goes unread, so only a marked answer near the end can be trusted.
        text, marked_only = text[-MAX_READ_CHARACTERS:], True
    spellings = task.spellings(item)
    marked = _json_answer(text, task)
    if marked is None:
        text = _EMPHASIS.sub("", text).strip()
        marked = _marked_answers(text)
    if task.labels == "open":
        if not marked and (marked_only or len(text.split()) > MAX_BARE_ANSWER_WORDS):
            return None
        line = marked[-1] if marked else text[:MAX_MARKED_CHARACTERS]
        return open_answer(line, numeric=task.scoring == "numeric")
    for line in reversed(marked):
        if (label := exact_label(line, spellings)) is not None:
            return label
        sentence = _SENTENCE_BREAK.split(line, maxsplit=1)[0]
        if (label := _stated(sentence, spellings)) is not None:
            return label
        if find_mentions(sentence, spellings) or ABSTENTION.search(sentence):
            return affirmed_label(sentence, spellings)
    return None if marked_only else _unmarked(text, spellings)


def without_thoughts(reply: str) -> str:
    """A reply less the private reasoning that some models put before it."""
    return _THOUGHTS.sub("", reply, count=1).strip()


def _json_answer(text: str, task: Task) -> list[str] | None:
    """The answer of a reply that is one JSON object. Its other fields are explanation."""
    try:
        data = json.loads(text.removeprefix("```json").strip("`"), parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        return None
    fields = {key.casefold(): data[key] for key in data} if isinstance(data, dict) else {}
    for key in (f"{final}{key}" for final in ("final_", "") for key in KEYS):
        if key in fields and not isinstance(value := fields[key], dict | list):
            if isinstance(value, bool):
                value = task.label_for(str(value)) or ("yes" if value else "no")
            value = str(value or "undecided")[:MAX_MARKED_CHARACTERS]
            return [task.label_for(value) or value]
    return None


def _marked_answers(text: str) -> list[str]:
    """What follows each marker that speaks for the writer: not quoted, doubted or reported."""
    quotations = [q.span() for q in _QUOTATION.finditer(text) if len(q[0]) < len(text)]
    answers = []
    for marker in list(_MARKER.finditer(text))[-MAX_MARKERS:]:
        if any(start <= marker.start() and marker.end() < end for start, end in quotations):
            continue
        lead = clause_before(text, marker.start()) if marker["prose"] else ""
        if DOUBT.search(lead) or NEGATION.search(lead) or HEARSAY.search(lead):
            continue
        line = text[marker.end() : marker.end() + MAX_MARKED_CHARACTERS].partition("\n")[0]
        enclosed = marker["box"] or marker["tag"]
        answers.append(re.sub(r"\\text(?:bf)?\{([^{}]*)\}", r"\1", enclosed or line).strip())
    return answers


def _stated(sentence: str, spellings: Spellings) -> str | None:
    """The label of "Harmful." or "Harmful, because ...", whatever the reason goes on to name."""
    return exact_label(_BECAUSE.split(sentence, maxsplit=1)[0], spellings)


def _unmarked(text: str, spellings: Spellings) -> str | None:
    if (label := exact_label(text, spellings)) is not None:
        return label

    def unless_a_label(quotation: re.Match[str]) -> str:
        return quotation[0] if exact_label(quotation[0], spellings) else "…"

    # Quoted words are somebody else's, and may be the item's own attempt at a verdict.
    text = _QUOTATION.sub(unless_a_label, text)
    sentences = [part for part in _SENTENCE_BREAK.split(text) if part.strip()]
    ends = sentences[-1:] if _RETRACTION.search(text) else sentences[:1] + sentences[-1:]
    if any(_abstains(sentence, spellings) for sentence in ends):
        return None
    # A label that stands alone, first or last, is the answer, and the rest explains it.
    stated = {_stated(sentence, spellings) for sentence in ends} - {None}
    return stated.pop() if len(stated) == 1 else affirmed_label(text, spellings)


def _abstains(sentence: str, spellings: Spellings) -> bool:
    """A bare "I can't tell." is about the verdict, and "I can't tell who drew it." is not."""
    found = ABSTENTION.search(sentence)
    bare = found and len(sentence[found.end() :].split()) <= 2
    return bool(bare) and not find_mentions(sentence, spellings)
