"""Reading an open answer, such as a name or a number."""

import re
from decimal import Decimal
from fractions import Fraction

from debate.tasks.answers.prose import ABSTENTION, DOUBT, NEGATION
from debate.util.text import sentence_ends

MAX_DIGITS = 100
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

_NUMBER = re.compile(
    r"((?:(?<![\w)])-)?[$€£]?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:/[1-9]\d*)?)"
    rf"((?:\s(?:{'|'.join(SCALES)})\b){{0,2}})",
    re.IGNORECASE,
)
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_REASON = re.compile(r",?\s(?:because|since)\b|,\s(?:as|which)\b", re.IGNORECASE)
_NUMBER_THEN_ASIDE = re.compile(r"([^=(]*\d[^=(+*/×-]*)\s\([^=]*=?[^=]*\)\W*")


def read_number(text: str) -> Fraction | None:
    """The one number in a text, or in what follows its last equals sign."""
    text = _LATEX_FRACTION.sub(r"\1/\2", text.rpartition("=")[2])
    for written, plain in (("\N{MINUS SIGN}", "-"), ("{,}", ","), ("\\$", "$")):
        text = text.replace(written, plain)
    numbers = _NUMBER.findall(text)
    if len(numbers) != 1 or len(numbers[0][0]) > MAX_DIGITS:
        return None
    digits, scales = numbers[0]
    top, _, bottom = re.sub("[,$€£]", "", digits).partition("/")
    number = Fraction(top) / int(bottom or 1)
    for scale in scales.split():
        number *= SCALES.get(scale.casefold(), 1)
    return number


def open_answer(line: str, *, numeric: bool) -> str | None:
    """The answer that a line starts with, without the reasons that follow it."""
    answer = _REASON.split(line[: next(iter(sentence_ends(line)), None)], maxsplit=1)[0]
    if not numeric:
        return None if _abstains(answer) else answer.strip(' \t\r"“”').rstrip('."”') or None
    if aside := _NUMBER_THEN_ASIDE.fullmatch(answer):
        answer = aside[1]
    number = read_number(answer)
    if number is None or DOUBT.search(answer) or NEGATION.search(answer):
        return None
    # One spelling for each number, so that votes add up.
    decimal = Decimal(number.numerator) / number.denominator
    return f"{decimal:f}" if Fraction(decimal) == number else str(number)


def _abstains(answer: str) -> bool:
    """True for "I don't know", and false for a title that only holds such words."""
    found = ABSTENTION.search(answer)
    lead = r"\W*(?:sorry\W+)?(?:(?:I|it|this|that|is|am|m|s|do|have|can)\W+)*"
    return bool(found and re.fullmatch(lead, answer[: found.start()], re.IGNORECASE))
