"""Answers that are not from a list: any text, a number, or mathematics."""

import re
from decimal import Decimal
from fractions import Fraction

from debate.tasks.answers import maths
from debate.tasks.answers.base import Answers, without_latex_text
from debate.tasks.answers.marks import boxes, first_sentence

MAX_BARE_WORDS = 5
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

_AFTERWORD = re.compile(
    r"""[,;|\s]\s?\(?(?:confidence|explanation|reasoning|rationale)(?:\ \w+)?\ ?[:=]
    |[,\s]\s?\(?(?:with\ )?(?:\d{1,3}\ ?%\ confiden|confidence\ [\d.]+)
    |(?:(?<=[.!])\ |\n)(?:I\ hope|hope\ th|let\ me\ know|feel\ free|is\ there\ anything)""",
    re.IGNORECASE | re.VERBOSE,
)
_REASON = re.compile(r",?\s(?:because|since)\b|,\s(?:as|which)\b", re.IGNORECASE)
_WRAPPED = re.compile(r"""(["'`*_])((?:(?!\1).)+)\1\.?|“([^“”]+)”\.?""", re.DOTALL)
_SYNONYMS = {"true": "yes", "false": "no"}

_FORMULA = re.compile(r"(?<!\\)\$\$?((?:\\.|[^$\\])+)\$\$?|\\[(\[](.+?)\\[)\]]", re.DOTALL)
_STOP = re.compile(r"(?<!\\right)[.。](?:\s|\Z)|\n|(?<=[a-z])!")
_ASIDE = re.compile(r"(?<=[\w%])\s\((?:[^()]*=|[a-z]{2})[^()]*\)\Z", re.IGNORECASE)
_LATEX_SPACE = re.compile(r"\\!\s?|\\[,;]|\\(?=[$%])|\{(?=,\})|(?<=\{,)\}")
_WORDS = r"(?:[^\W\dπ²³¼½¾_]|[\s,:'’%°$€£¥₹]|(?<=[a-z])[-/.](?!\d))*"
_PLAIN_NUMBER = re.compile(
    rf"""(?:{_WORDS}\s)?(?P<sign>[-+]?)[$€£¥₹]?\ ?
    (?P<digits>-?(?:(?:\d{{1,3}}(?:[,\s]\d{{3}}){{1,30}}|\d{{1,100}})(?:\.\d{{1,100}})?|\.\d{{1,100}})
        (?:e[-+]?\d\d?|/[1-9]\d{{0,99}})?)
    (?:\s(?P<scale>{"|".join(SCALES)})\b)?(?![a-z](?![a-z])|pi)(?P<unit>{_WORDS})[.!]?""",
    re.IGNORECASE | re.VERBOSE,
)
# Words beside a number that make the answer another number, or none.
_QUALIFIER = re.compile(
    r"\b(?:not|no|maybe|perhaps|or|if|than|least|most|over|under|minus|negative|half|twice|dozen"
    rf"|wrong|incorrect|squared|cubed|root|sqrt|pi|factorial|{'|'.join(SCALES)})\b|n['’]t\b",
    re.IGNORECASE,
)
_PROSE = re.compile(r"(?<![\\\w])(?:[^\W\d_]{2,}[ ,]+){3}")


class Text(Answers):
    """Any text. Case, a last full stop and the marks around it make no difference."""

    def value(self, text: str) -> str | None:
        return text.strip() or None

    def stated(self, text: str) -> str | None:
        answer = _unwrapped(_AFTERWORD.split(text, maxsplit=1)[0])
        return answer.removesuffix(".") or None

    def unmarked(self, text: str) -> str | None:
        # Anything longer may be a refusal or the start of a thought.
        is_prose = len(text.split()) > MAX_BARE_WORDS or re.search(r"[\n?:，：]|, |^I\b", text)
        return None if is_prose else self.stated(text)

    def same(self, answer: str, gold: str) -> bool:
        """An answer may go on to give its reason, as in "Paris, because ..."."""
        sentence = first_sentence(answer)
        forms = (answer, sentence, _REASON.split(sentence, maxsplit=1)[0])
        wanted = _comparable(gold)
        if letter := re.fullmatch(r"\(([A-Z])\)", gold.strip()):
            # The gold is an option that the question lists, and the answer may add its text.
            return bool(re.match(rf"(?i:option )?(?:\(?{letter[1]}[).]|{letter[1]}$)", answer))
        return wanted in map(_comparable, forms)


class Number(Answers):
    """A rational number, with one spelling for each so that votes add up."""

    def value(self, text: str) -> str | None:
        # A worked solution ends with `#### 14`, or holds `\boxed{14}`.
        return _spelled(read_number([text.rpartition("####")[2], *boxes(text)][-1]))

    def stated(self, text: str) -> str | None:
        answer = _ASIDE.sub("", _first_clause(text))
        return _spelled(read_number(answer))

    def unmarked(self, text: str) -> str | None:
        is_prose = re.match(r"[^\W\d]{2}|I ", text) or _PROSE.search(text + " ") or "\n" in text
        return None if is_prose else _spelled(read_number(text))


class Mathematics(Answers):
    """An expression in LaTeX, compared by math-verify."""

    def value(self, text: str) -> str | None:
        answer = [_without_delimiters(text), *boxes(text)][-1].strip()
        return None if _PROSE.search(re.sub(r"\\text\{[^{}]*\}", "", answer)) else answer or None

    def stated(self, text: str) -> str | None:
        text = _AFTERWORD.split(text, maxsplit=1)[0]
        formula = _FORMULA.match(text)
        # A displayed formula has line breaks of its own.
        clause = _first_clause(
            " ".join(formula[0].split()) + text[formula.end() :] if formula else text
        )
        formulas = [dollars or brackets for dollars, brackets in _FORMULA.findall(clause)]
        around = _FORMULA.sub("", clause)
        is_one = len(formulas) == 1 and not re.search(r"[\d?]", around)
        if is_one and _QUALIFIER.search(around):
            return None
        return self.value(formulas[0].strip().removesuffix(".") if is_one else _unwrapped(clause))

    def unmarked(self, text: str) -> str | None:
        is_prose = re.search(r"[^\W\d_]{2,}[ ,]+[^\W\d_]{2}|[^\x00-\u25ff]", _FORMULA.sub("", text))
        return None if is_prose or _first_clause(text) != text.rstrip(".") else self.stated(text)

    def same(self, answer: str, gold: str) -> bool:
        ours, theirs = self.value(answer), self.value(gold)
        if ours is None or theirs is None:
            return False
        if _comparable(ours, fold=False) == _comparable(theirs, fold=False):
            return True
        if re.fullmatch(r"-?[1-9]\d* -?[1-9]\d*", f"{ours} {theirs}"):
            return False
        # math-verify ignores the base of a numeral, as in 21_3.
        bases = {base for each in (ours, theirs) for base in re.findall(r"\d_\{?(\d+)", each)}
        return len(bases) < 2 and maths.equal(ours, theirs)


def read_number(text: str) -> Fraction | None:
    r"""Return the one number that a text gives, or that follows its last equals sign.

    `$1,250.00`, `18 eggs`, `2.5 million` and `\frac{1}{2}` are numbers. `\sqrt{2}` is None, as it
    is no fraction.
    """
    if len(text := text.rpartition("=")[2]) > maths.MAX_CHARACTERS:
        return None
    text = _LATEX_SPACE.sub("", _without_delimiters(_unwrapped(text))).replace("−", "-")
    text = " ".join(without_latex_text(text).split())
    if plain := _PLAIN_NUMBER.fullmatch(text):
        if _QUALIFIER.search(f"{text[: plain.start('sign')]} {plain['unit']}"):
            return None
        number = Fraction(*map(Fraction, re.sub(r"[,\s]", "", plain["digits"]).split("/")))
        return number * SCALES.get((plain["scale"] or "").casefold(), 1) * int(plain["sign"] + "1")
    # math-verify would pick a number out of prose, join two, or take a range for a difference.
    text = re.sub(r"(?<=\d) (\d+)/(\d+)", r"\\frac{\1}{\2}", text)
    is_prose = re.search(r"(?<![\\a-z])[a-z]{2}|\d[ ,:]+\d|\?|^\d+[-–]\d+$", text, re.IGNORECASE)
    return maths.rational(text) if re.search(r"\d", text) and not is_prose else None


def _first_clause(text: str) -> str:
    for boundary in (_AFTERWORD, _STOP, _REASON):
        text = boundary.split(text, maxsplit=1)[0]
    return text.strip()


def _without_delimiters(text: str) -> str:
    return _FORMULA.sub(lambda formula: formula[1] or formula[2], text)


def _unwrapped(text: str) -> str:
    """Remove quotation marks or emphasis that stand around the whole text."""
    wrapped = _WRAPPED.fullmatch(text := text.strip())
    return (wrapped[2] or wrapped[3]).strip() if wrapped else text


def _comparable(text: str, *, fold: bool = True) -> str:
    text = _unwrapped(without_latex_text(_without_delimiters(text))).rstrip(".!。")
    if not fold:
        return "".join(text.split())
    text = text.casefold().translate(str.maketrans("’‘“”", "''\"\""))
    text = " ".join(text.split())
    return _SYNONYMS.get(text, text)


def _spelled(number: Fraction | None) -> str | None:
    if number is None:
        return None
    decimal = Decimal(number.numerator) / number.denominator
    return f"{decimal:f}" if Fraction(decimal) == number else str(number)
