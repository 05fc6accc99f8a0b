"""The options of a multiple-choice row, and the labels that name them."""

import random
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice
from string import ascii_uppercase
from typing import Any, Literal, get_args

from debate.errors import UsageError
from debate.inputs.options import LOOKAHEAD_ROWS, NumberReading
from debate.inputs.values import UnusableField, as_text, structured
from debate.records.calls import digest
from debate.records.items import Row


def read_options(value: Any) -> dict[str, str]:
    """Each option's text by its label, from a list or a mapping."""
    value = structured("options", value)
    if not value:
        return {}
    # ARC and CommonsenseQA pair each label with its text, as two lists or as a list of pairs.
    if isinstance(value, dict) and _is_pair(value) and isinstance(value["label"], list):
        if not isinstance(value["text"], list) or len(value["text"]) != len(value["label"]):
            raise UnusableField("options", "it doesn't have one text for each label")
        pairs = list(zip(value["label"], value["text"], strict=True))
    elif isinstance(value, dict):
        pairs = list(value.items())
    elif not isinstance(value, list):
        raise UnusableField("options", "it is neither a list nor a mapping")
    elif any(map(_is_pair, value)):
        if not all(map(_is_pair, value)):
            raise UnusableField("options", "not every option has a label and a text")
        pairs = [(part["label"], part["text"]) for part in value]
    elif len(value) > len(ascii_uppercase):
        raise UnusableField("options", "a list is limited to 26; a mapping may hold more")
    else:
        pairs = list(zip(ascii_uppercase, value, strict=False))
    texts = ((as_text(label).strip(), as_text(text)) for label, text in pairs)
    return {label: text for label, text in texts if text.strip()}


def _is_pair(value: Any) -> bool:
    return isinstance(value, dict) and {"label", "text"} <= value.keys()


def shuffled(row: Row, seed: int | None) -> Row:
    """The row with its options in an order that depends only on the seed and the row's words."""
    if not row.options or row.turns is not None or row.verdict is not None:
        return row
    order = list(row.options)
    words = unicodedata.normalize("NFKC", " ".join([row.text, *row.options.values()])).split()
    random.Random(digest([seed or 0, words])).shuffle(order)
    moved = dict(zip(order, row.options, strict=True))
    options = {new: row.options[old] for old, new in moved.items()}
    gold = moved.get(_named_label(row) or "", row.gold)
    return row.model_copy(update={"options": options, "gold": gold})


def resolve_labels(rows: Iterator[Row], reading: NumberReading | None) -> Iterator[Row]:
    """Give a label that could mean several of its row's options the one that the file means."""
    return _resolve_numbers(_resolve_letters(rows, reading == "text"), reading)


def _resolve_letters(rows: Iterator[Row], said_to_be_text: bool) -> Iterator[Row]:
    """A `c` may be option C, or the option that says "c". The other rows' labels tell which."""
    styles: set[str | None] = {"text" if said_to_be_text else None}
    for row in rows:
        styles.add(_style(row))
        if "either" in styles:
            ahead = [row, *islice(rows, LOOKAHEAD_ROWS - 1)]
            styles.update(map(_style, ahead))
            yield from (_with_letter_resolved(each, styles) for each in chain(ahead, rows))
            return
        yield row


def _with_letter_resolved(row: Row, styles: set[str | None]) -> Row:
    # Where no other row tells, a label that is spelled exactly as a letter is that letter.
    is_text = "text" in styles or not ("letter" in styles or row.gold in row.options)
    if is_text and _style(row) == "either":
        return row.model_copy(update={"gold": _option(row, "text")})
    return row


def _style(row: Row) -> Literal["text", "letter", "either"] | None:
    """How the row's label names an option. None where that doesn't matter, or it names none."""
    if not row.options or row.verdict is not None:
        return None
    by_text, by_letter = _option(row, "text"), _named_label(row)
    if by_text == by_letter:
        return None
    return "either" if by_text and by_letter else "text" if by_text else "letter"


def _named_label(row: Row) -> str | None:
    gold = (row.gold or "").strip("().").casefold()
    return next((label for label in row.options if label.casefold() == gold), None)


def _resolve_numbers(rows: Iterator[Row], reading: NumberReading | None) -> Iterator[Row]:
    """Turn a label that counts options into its option's label.

    A 2 may be the second option, the third, or the one that says "2", so the rows must tell.
    """
    for row in rows:
        if _is_numbered(row):
            ahead = [row, *islice(rows, 0 if reading else LOOKAHEAD_ROWS - 1)]
            reading = reading or _only_reading(ahead)
            yield from (_resolved(each, reading) for each in chain(ahead, rows))
            return
        if row.gold in row.options.values():
            reading = reading or "text"
        yield row


def _is_numbered(row: Row) -> bool:
    gold = (row.gold or "").removesuffix(".0")
    is_number = gold.isascii() and gold.isdigit() and len(gold) < 10
    return is_number and bool(row.options) and gold not in row.options and row.verdict is None


def _option(row: Row, reading: NumberReading) -> str | None:
    if reading == "text":
        return next((label for label, text in row.options.items() if text == row.gold), None)
    index = int(float(row.gold or 0)) - (reading == "from-1")
    labels = list(row.options)
    if all(len(label) == 1 and label in ascii_uppercase for label in labels):
        # An empty option leaves a gap, which still counts.
        labels = list(ascii_uppercase)
    return labels[index] if 0 <= index < len(labels) and labels[index] in row.options else None


def _only_reading(rows: list[Row]) -> NumberReading:
    numbered = list(filter(_is_numbered, rows))
    if any(not _is_numbered(row) and _option(row, "text") for row in rows):
        return "text"
    readings: tuple[NumberReading, ...] = get_args(NumberReading)
    fitting = [r for r in readings if all(_option(row, r) for row in numbered)]
    if len({tuple(_option(row, r) for row in numbered) for r in fitting}) != 1:
        raise _unclear(numbered[0], "could mean more than one option, or none")
    return fitting[0]


def _resolved(row: Row, reading: NumberReading) -> Row:
    if not _is_numbered(row):
        return row
    if (label := _option(row, reading)) is None:
        raise _unclear(row, f"is none of its options when read as '{reading}'")
    return row if reading == "text" else row.model_copy(update={"gold": label})


def _unclear(row: Row, why: str) -> UsageError:
    return UsageError(
        f"The label {row.gold} of row '{row.id}' {why}. Write it as a letter, or set "
        "input.label_numbers to from-0 (0 is the first option), from-1, or text (the option's own)."
    )
