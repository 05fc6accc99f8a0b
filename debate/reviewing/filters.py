"""Which of a run's items a queue shows, and in what order."""

import re
import unicodedata
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from debate.records.result import Status
from debate.tasks.rules import Severity

TRUTH = "coalesce(review, gold)"
ERRORS = {
    "wrong": f"label != {TRUTH}",
    "missed": f"label != flagged AND {TRUTH} = flagged",
    "false-flag": f"label = flagged AND {TRUTH} != flagged",
    "failed": "status IN ('failed', 'refused')",
    "disputed": "compared AND status != 'pending' AND label IS NOT other",
}
REVIEWS = {
    "needed": "review IS NULL AND (route = 'checked' OR status NOT IN ('decided', 'pending'))",
    "no": "review IS NULL",
    "yes": "review IS NOT NULL",
    "overruled": "review != label",
    "disagreed": "disagreed",
    "older": "older AND review IS NULL",
}
SORTS = {
    "input": "place",
    "doubt": "by_doubt",
    "newest": "-place",
    "random": "by_chance",
    "teach": "by_lesson",
}

# Accents, and characters without width. Other scripts' marks are letters in their own right.
_UNSEARCHED = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufe0f\ufeff]")
_TYPED_AS = {"'": "‘’‚‛ʼ′´", '"': "“”„‟«»", "-": "‐‑‒–—−"}
_AS_TYPED = {ord(character): key for key, each in _TYPED_AS.items() for character in each}
_TERM = re.compile(r'"([^"]+)"|(\S+)')


def searchable(text: str) -> str:
    """Fold away what a search ignores: case, accents, kinds of quotation mark, and line breaks."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text.translate(_AS_TYPED).casefold())
        text = unicodedata.normalize("NFC", _UNSEARCHED.sub("", decomposed))
    return " ".join(text.casefold().split())


class QueueFilter(BaseModel):
    """Every field that is set must match."""

    model_config = ConfigDict(frozen=True)

    q: str = Field(default="", max_length=200)
    """Words and "quoted phrases" that must all be in the id, text, caption, error or comments."""
    task: str | None = None
    label: str | None = None
    status: Status | None = None
    error: Literal["wrong", "missed", "false-flag", "failed", "disputed"] | None = None
    """A verdict is measured against its review, or else its gold label."""
    review: Literal["needed", "no", "yes", "overruled", "disagreed", "older"] | None = None
    route: Literal["debated", "triaged", "checked", "repost"] | None = None
    severity: Severity | None = None
    """The rule has this severity, and is broken according to its review or else its verdict."""
    sort: Literal["input", "doubt", "newest", "random", "teach"] = "input"
    """`teach` has only the items that `debate teach` chose."""

    @field_validator(
        "task", "label", "status", "error", "review", "route", "severity", mode="before"
    )
    @classmethod
    def _blank_is_any(cls, value: Any) -> Any:
        return value or None

    @property
    def wants_reviewed(self) -> bool:
        """Whether it asks for items that already have a label from a person."""
        return self.review in ("yes", "overruled", "disagreed")

    def sql(self) -> tuple[str, list[object]]:
        """A condition on the index's entries, and its parameters."""
        columns = {"task", "label", "status", "route", "severity"}
        equal = self.model_dump(include=columns, exclude_none=True)
        conditions = [f"{column} IS ?" for column in equal]
        if self.route == "debated":
            equal["route"] = None
            conditions.append("status != 'pending'")
        parameters = list(equal.values())
        conditions += ["coalesce(review, label) = flagged"] if self.severity else []
        conditions += ["by_lesson NOT NULL"] if self.sort == "teach" else []
        conditions += [ERRORS[self.error]] if self.error else []
        conditions += [REVIEWS[self.review]] if self.review else []
        for phrase, word in dict.fromkeys(_TERM.findall(searchable(self.q))):
            conditions.append("instr(words, ?)")
            parameters.append(phrase or word.strip('"') or word)
        return " AND ".join(conditions) or "true", parameters
