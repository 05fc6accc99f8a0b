"""Reading a label or an open answer from a model's reply."""

import re
from decimal import Decimal
from fractions import Fraction

from debate.items import Item
from debate.task import Task

MAX_READ_CHARACTERS = 20_000
MAX_BARE_ANSWER_WORDS = 8

_THOUGHTS = re.compile(r"<think>.*?(?:</think>|$)", re.DOTALL)
_MARKER = re.compile(
    r"""\b(?:verdict|answer|label|decision|conclusion|classification|judge?ment)
    ["']?\s*(?:[:=]|\bis\b:?)\s*""",
    re.IGNORECASE | re.VERBOSE,
)
_CLAUSE_BREAK = re.compile(
    r"[.!;:,\n()]|(?<=\?)|\s-\s|—|\b(?:but|because|since|so|however|therefore)\b", re.IGNORECASE
)
_NEGATION = re.compile(
    r"\b(?:not(?!\s+(?:only|just|merely))|no(?!\s+doubt)|non|never|nothing|neither|nor|hardly"
    r"|cannot|without(?!\s+(?:a\s+)?doubt)|unlikely|rather\s+than|instead\s+of|far\s+from)\b"
    r"|n['’]t\b",
    re.IGNORECASE,
)
_DOUBT = re.compile(
    r"\b(?:whether|if|unclear|unsure|uncertain|undecided|ambiguous|depends|either|maybe|perhaps"
    r"|possibly|might|may|could|(?:not|n['’]t|cannot|unable\s+to|hard\s+to|impossible\s+to)"
    r"\s+(?:be\s+)?(?:sure|certain|clear|tell|know|decide|determine|say\s+for))\b|\?",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"(?:(?<![\w)])-)?[$€£]?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:/[1-9]\d*)?"
)


def read_label(reply: str, task: Task, item: Item | None = None) -> str | None:
    """The answer that a reply gives, or None if it gives none, or more than one.

    The last marked answer, such as `Verdict: harmless`, outranks the rest of the text.
    """
    text = _THOUGHTS.sub("", reply)[-MAX_READ_CHARACTERS:]
    text = re.sub(r"[`#]|\*\*|(?<!\w)[*_]+(?=\w)|(?<=\w)[*_]+(?!\w)", "", text).strip()
    marked = [text[m.end() :].partition("\n")[0] for m in _MARKER.finditer(text)]
    if task.labels == "open":
        return _open_answer(text, marked, numeric=task.scoring == "numeric")
    spellings = task.spellings(item)
    for line in reversed(marked):
        first_sentence = re.split(r'(?<=[.!])\s|",\s*"', line, maxsplit=1)[0]
        if _mentions(first_sentence, spellings) or _DOUBT.search(first_sentence):
            return _label_in(first_sentence, spellings)
    # A label that stands alone, first or last, is the answer; the rest explains it.
    parts = [part for part in re.split(r"\n|(?<=[.!])\s", text) if part.strip()]
    alone = {_exactly(part, spellings) for part in parts[:1] + parts[-1:]} - {None}
    return alone.pop() if len(alone) == 1 else _label_in(text, spellings)


def read_number(text: str) -> Fraction | None:
    """The one number in a text, or in what follows its last equals sign."""
    numbers = _NUMBER.findall(text.rpartition("=")[2].replace("\N{MINUS SIGN}", "-"))
    if len(numbers) != 1 or len(numbers[0]) > 100:
        return None
    top, _, bottom = re.sub("[,$€£]", "", numbers[0]).partition("/")
    return Fraction(top) / int(bottom or 1)


def _open_answer(text: str, marked: list[str], *, numeric: bool) -> str | None:
    candidates = re.findall(r"\\boxed\{([^{}]*)\}", text) or marked
    if not candidates and len(text.split()) > MAX_BARE_ANSWER_WORDS:
        return None
    answer = re.split(r"(?<=\w\w[.!])\s", (candidates or [text])[-1], maxsplit=1)[0]
    if not numeric:
        return answer.strip(" \"'}").rstrip(".") or None
    number = read_number(re.split(r"(?<=\d[.!])\s", answer, maxsplit=1)[0])
    if number is None:
        return None
    # One spelling for each number, so that votes add up.
    decimal = Decimal(number.numerator) / number.denominator
    return f"{decimal:f}" if Fraction(decimal) == number else str(number)


def _exactly(text: str, spellings: dict[str, tuple[str, ...]]) -> str | None:
    def bare(words: str) -> str:
        return words.strip(" \t.!\"'()[]{}").casefold()

    named = [label for label in spellings if bare(text) == bare(label)]
    spelled = [label for label, more in spellings.items() if bare(text) in map(bare, more)]
    found = named or spelled
    return found[0] if len(found) == 1 else None


def _mentions(text: str, spellings: dict[str, tuple[str, ...]]) -> list[tuple[int, int, str]]:
    """Where labels are named. Of two overlapping spellings, the longer counts."""
    found = []
    for label, more in spellings.items():
        for spelling in (label, *more):
            words = re.split(r"[\s_]+|(?<=\w)-(?=\w)", spelling.strip())
            pattern = r"[\s_-]+".join(map(re.escape, words))
            if len(spelling) == 1 and spelling.isalpha():
                # "A" before a word is the article, unless it is the subject, as in "A is right".
                article = r"(?!\s+(?!is\b|or\b|and\b|because\b|nor\b)[a-z])" * (spelling in "AI")
                pattern = f"(?-i:{pattern}{article})"
            matches = re.finditer(
                rf"(?<![\w.]){pattern}(?!\w|[.,]\d)|(?<=[a-z]\.){pattern}\b", text, re.I
            )
            found += [(m.start(), m.end(), label) for m in matches if m.group()]
    kept: list[tuple[int, int, str]] = []
    for start, end, label in sorted(found, key=lambda span: (span[0], -span[1])):
        if not kept or start >= kept[-1][1]:
            kept.append((start, end, label))
    return kept


def _label_in(text: str, spellings: dict[str, tuple[str, ...]]) -> str | None:
    if (label := _exactly(text, spellings)) is not None:
        return label
    mentions = _mentions(text, spellings)
    masked = list(text)
    for start, end, _ in mentions:
        masked[start:end] = "x" * (end - start)
    rest = "".join(masked)
    affirmed: set[str] = set()
    denied: set[str] = set()
    for start, end, label in mentions:
        before = _CLAUSE_BREAK.split(rest[max(0, start - 200) : start])[-1]
        after = _CLAUSE_BREAK.split(rest[end : end + 200])[0]
        if _DOUBT.search(before) or after.endswith("?"):
            continue
        wrong = re.match(r"\s+is\s+(?:wrong|incorrect|false|not\b)", after)
        negations = len(_NEGATION.findall(before)) + bool(wrong)
        if negations > 1:
            return None
        (denied if negations else affirmed).add(label)
    if affirmed & denied:
        return None
    candidates = affirmed or (set(spellings) - denied if denied else set())
    return candidates.pop() if len(candidates) == 1 else None
