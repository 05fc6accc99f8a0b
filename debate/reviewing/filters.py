"""Which of a run's items a queue shows, and in what order."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from debate.records.result import Status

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
    "older": "older AND review IS NULL",
}
SORTS = {"input": "place", "doubt": "by_doubt", "newest": "-place", "random": "by_chance"}


class QueueFilter(BaseModel):
    """Every field that is set must match."""

    model_config = ConfigDict(frozen=True)

    q: str = Field(default="", max_length=200)
    """Words that must all be in the id, text, caption, error or comments, in any letter case."""
    task: str | None = None
    label: str | None = None
    status: Status | None = None
    error: Literal["wrong", "missed", "false-flag", "failed", "disputed"] | None = None
    """A verdict is measured against its review, or else its gold label."""
    review: Literal["needed", "no", "yes", "overruled", "older"] | None = None
    route: Literal["debated", "triaged", "checked", "repost"] | None = None
    sort: Literal["input", "doubt", "newest", "random"] = "input"

    @field_validator("task", "label", "status", "error", "review", "route", mode="before")
    @classmethod
    def _blank_is_any(cls, value: Any) -> Any:
        return value or None

    def sql(self) -> tuple[str, list[object]]:
        """A condition on the index's entries, and its parameters."""
        equal = self.model_dump(include={"task", "label", "status", "route"}, exclude_none=True)
        conditions = [f"{column} IS ?" for column in equal]
        if self.route == "debated":
            equal["route"] = None
            conditions.append("status != 'pending'")
        parameters = list(equal.values())
        conditions += [ERRORS[self.error]] if self.error else []
        conditions += [REVIEWS[self.review]] if self.review else []
        for word in dict.fromkeys(self.q.casefold().split()):
            conditions.append("(instr(words, ?) OR instr(comments, ?))")
            parameters += [word, word]
        return " AND ".join(conditions) or "true", parameters
