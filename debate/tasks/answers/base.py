"""What every type of answer can do: labels, options, scales, text, numbers and mathematics."""

import re
import unicodedata
from abc import ABC, abstractmethod
from functools import lru_cache

Spellings = dict[str, tuple[str, ...]]

UNDECIDED = "undecided"
"""What a model answers when it can't tell."""

# What people and spreadsheets vary in a label: `not_ok`, `not-ok`, `Not ok.`, and 2.0 for 2.
_INCIDENTAL = re.compile(r"_|(?<=[a-z])-(?=[a-z])|(?<=[a-z])\.$|(?<=\d)\.0$")
_LATEX_TEXT = re.compile(r"\\(?:text(?:bf|rm|it)?|math(?:bf|rm)|mbox)\s?\{([^{}]*)\}")


class Answers(ABC):
    """The answers that an item can have, with the ways to read and compare them."""

    spellings: Spellings = {}
    """Each label with its other spellings. Open answers have none."""

    @property
    def stances(self) -> tuple[str, ...]:
        """The labels that get an advocate."""
        return tuple(self.spellings)

    @abstractmethod
    def value(self, text: str) -> str | None:
        """Return the one spelling of a gold or a reviewer's answer, or None if it is invalid."""

    @abstractmethod
    def stated(self, text: str) -> str | None:
        """Return the answer that the text after a marker such as `Answer:` starts with."""

    @abstractmethod
    def unmarked(self, text: str) -> str | None:
        """Return the answer of a reply that has no marker, if it is beyond doubt."""

    def opening(self, text: str) -> str | None:
        """Return an answer that opens a reply with no marker, and is followed by prose."""
        return None

    def contradicts(self, text: str, answer: str) -> bool:
        """Tell whether the text after an answer names another one."""
        return False

    def same(self, answer: str, gold: str) -> bool:
        """Tell whether two answers are one."""
        value = self.value(answer)
        return value is not None and value == self.value(gold)


@lru_cache(maxsize=4096)
def folded(spelling: str) -> str:
    """Return a spelling without the differences that change no label."""
    composed = unicodedata.normalize("NFC", spelling.casefold().strip())
    return " ".join(_INCIDENTAL.sub(" ", composed).split())


def without_latex_text(text: str) -> str:
    r"""Replace `\text{odd}` with `odd`."""
    return _LATEX_TEXT.sub(r"\1", text)
