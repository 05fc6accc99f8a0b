"""Reading the answer that a model's reply states. Nothing is guessed from its prose."""

import re

from debate.records.items import Item
from debate.tasks.answers.base import UNDECIDED, Answers
from debate.tasks.answers.marks import (
    KEYS,
    SCORE_KEYS,
    Mark,
    find_marks,
    finished_part,
    first_sentence,
    json_fields,
    own_words,
    plain_text,
)
from debate.tasks.answers.thoughts import without_thoughts
from debate.tasks.rules import RATIONALE
from debate.tasks.task import Task

MAX_READ_CHARACTERS = 20_000

_ABSTENTION = re.compile(
    rf"\W*(?:{UNDECIDED}\W*?(?:[.\n]|\Z)|I (?:don['’]t know|do not know|can['’]t tell)\W*\Z)", re.I
)
# These only ever send a reply back for a second question.
_RETRACTION = re.compile(
    r"\b(?:actually|wait\W|hmm|hold on|oops|correction|scratch that|on (?:second|reflection|closer)"
    r"|reconsider|revis(?:e|ed|ing)\b|retract|take (?:that|it) back|my mind|mistaken|I was wrong)",
    re.IGNORECASE,
)
_CONFIDENCE = re.compile(
    r"""\bconfidence(?:\ (?:level|score))?["*_]*(?:\ ?[:=]|\ is|\ of)?[ "*_]*
    (\d{1,3}(?:\.\d+)?|\.\d+)(\ ?%)?(?![\d/]|\.\d|\ ?[-–]\ ?\d|\ out\ of)""",
    re.IGNORECASE | re.VERBOSE,
)


def read_label(
    reply: str, task: Task, item: Item | None = None, *, marked_only: bool = False
) -> str | None:
    """Return the answer that a reply states beyond doubt, or None.

    It is a field of a JSON reply, the whole reply, or what every unquoted mark such as
    `Verdict: harmless` says. Pass `marked_only` for a reply that was cut short, of which only a
    finished mark counts.
    """
    answer = read_answer(reply, task, item, cut=marked_only)
    return None if answer == UNDECIDED and UNDECIDED not in task.spellings(item) else answer


def read_answer(
    reply: str, task: Task, item: Item | None, *, cut: bool = False, can_ask: bool = False
) -> str | None:
    """Read as `read_label` does, but return `UNDECIDED` where the reply says that it can't tell.

    With `can_ask`, the model can still be asked again. A label that only opens some prose is then
    not taken, since it may be a heading, or a view that the prose rejects.
    """
    answers, text = task.answers(item), without_thoughts(reply)
    if fields := json_fields(text):
        keys = KEYS + SCORE_KEYS if task.scale else KEYS
        keyed = [value for key, value in fields if key.casefold().removeprefix("final_") in keys]
        return _agreed([_of_field(value, answers) for value in keyed], answers)
    whole = len(text) <= MAX_READ_CHARACTERS
    text = plain_text(text[-MAX_READ_CHARACTERS:])
    if marks := find_marks(finished_part(text) if cut else text, scores=bool(task.scale)):
        shown = "\n".join([item.text, *item.context.values()]) if item else ""
        return _of_marks(text, [m for m in marks if not _echoes(m, text, shown)], answers, cut=cut)
    if cut or not whole or text.startswith('{"'):
        return None
    answer = UNDECIDED if _ABSTENTION.match(text) else answers.unmarked(text)
    if answer is None and not can_ask:
        answer = answers.opening(text)
    return None if answer and answers.spellings and _RETRACTION.search(text) else answer


def read_question(
    reply: str, question: str, task: Task, item: Item, *, cut: bool = False
) -> str | None:
    """Read the answer to one of several named questions, from JSON or a line `NAME: answer`."""
    answers, text = task.answers(item), without_thoughts(reply)[-MAX_READ_CHARACTERS:]
    if fields := json_fields(text):
        given = [value for key, value in fields if key.casefold() == question.casefold()]
        return _agreed([_of_field(value, answers) for value in given], answers)
    text = own_words(plain_text(finished_part(text) if cut else text))
    pattern = re.compile(rf"^(?:[-*•] )?(?:rule )?{re.escape(question)} ?[:：=] ?(.*)", re.I | re.M)
    lines = pattern.findall(text)
    if _RETRACTION.search(text) or pattern.search(item.text):
        return None
    return _agreed([read_answer(line, task, item) for line in lines], answers)


def read_rationale(reply: str) -> str | None:
    """Return the reasoning of a reply, without the line that gives its answer."""
    text = without_thoughts(reply)
    if fields := json_fields(text):
        reasons = (v for k, v in fields if k.casefold() in (RATIONALE, "reasoning", "reason"))
        return next((each.strip() for each in reasons if isinstance(each, str)), None) or None
    text = plain_text(text[-MAX_READ_CHARACTERS:])
    marks = find_marks(text, scores=True)
    text = (marks and text[: marks[-1].start].strip()) or text
    return None if text.startswith("{") else text or None


def read_confidence(reply: str) -> float | None:
    """Return the confidence that a reply states, as in `Confidence: 90%`, from 0 to 1."""
    text = without_thoughts(reply)[-MAX_READ_CHARACTERS:]
    stated = _CONFIDENCE.findall(text if json_fields(text) else own_words(text))
    # Without a percent sign, 8 may be out of ten.
    shares = {float(n) / (100 if percent or float(n) > 10 else 1) for n, percent in stated}
    return shares.pop() if len(shares) == 1 and max(shares) <= 1 else None


def _of_field(value: object, answers: Answers) -> str | None:
    if isinstance(value, bool):
        return answers.stated("yes" if value else "no") or answers.stated(str(value))
    if isinstance(value, str):
        return _stated(value, answers)
    return UNDECIDED if value is None else None


def _stated(text: str, answers: Answers) -> str | None:
    return UNDECIDED if _ABSTENTION.match(text) else answers.stated(text)


def _of_marks(text: str, marks: list[Mark], answers: Answers, *, cut: bool) -> str | None:
    """Return the answer that all marks agree on, unless what follows takes it back."""
    stated = [_stated(mark.text, answers) for mark in marks]
    if not stated or stated[-1] is None:
        return None
    if answers.spellings:
        before, after = text[: marks[0].start], text[marks[-1].end :]
        # In the middle of unfinished reasoning, a label may be one that it was about to reject.
        if (cut and before and "\n" in after) or answers.contradicts(after, stated[-1]):
            return None
        first_line = before.partition("\n")[0].strip()
        stated.append(answers.unmarked(first_line) or answers.opening(first_line))
    # An open answer's own words, such as "actually", take nothing back.
    end = marks[-1].end + (0 if answers.spellings else len(first_sentence(marks[-1].text)))
    if _RETRACTION.search(own_words(text[end:])):
        return None
    return _agreed([answer for answer in stated if answer is not None], answers)


def _agreed(stated: list[str | None], answers: Answers) -> str | None:
    first, *others = dict.fromkeys(stated or [None])
    agree = first is not None and all(other and answers.same(other, first) for other in others)
    return first if agree else None


def _echoes(mark: Mark, text: str, shown: str) -> bool:
    """Tell whether a mark in a longer reply is the item's own attempt at a verdict."""
    line = text[mark.start : mark.end] + re.split(r"[\n.!]", mark.text, maxsplit=1)[0]
    words, everything = (" ".join(part.casefold().split()) for part in (line, shown))
    return len(text) > len(line) + 2 and words in everything
