"""A judge's decision."""

from collections.abc import Callable, Iterable
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue

Doubt = Literal[
    "close", "order", "unsure", "split", "unreadable", "cut", "unscored", "unseen", "drift"
]
"""Why a verdict has no label, for code to act on.

- `close`: no probability was high enough.
- `order`: the answer changed with the order of the sides.
- `unsure`: the judge said that it can't tell.
- `split`: too few judges of a panel agree.
- `unreadable`: the model stated no label, even when it was asked again.
- `cut`: its reply reached the token cap first.
- `unscored`: a threshold is set, and the judge gave no probabilities.
- `unseen`: it would be cleared, but part of the item reached no model.
- `drift`: the items are unlike those that a trained judge was validated on.
"""


class Verdict(BaseModel):
    """A judge's decision. Without a label it is undecided, and `reason` says why."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    label: str | None = None
    probabilities: dict[str, float] | None = None
    reason: str | None = None
    doubt: Doubt | None = None
    rationale: str | None = None
    """The judge's own reasoning, where it gave some."""
    score: float | None = None
    """Its place on the task's scale, if the task has one."""
    data: dict[str, JsonValue] = Field(default_factory=dict)
    """A plugin's own data, which is stored and exported."""

    @property
    def too_close(self) -> bool:
        """Whether it is undecided only because no probability was high enough."""
        return self.label is None and self.doubt == "close"

    @property
    def preference(self) -> dict[str, float] | None:
        """Its probabilities, or all of the weight on its label where it has none."""
        return self.probabilities or ({self.label: 1.0} if self.label else None)

    @classmethod
    def from_probabilities(cls, probabilities: dict[str, float], threshold: float = 0) -> Self:
        """Decide for the most probable label, unless it is tied or below the threshold."""
        label = most_probable(probabilities)
        if label is None:
            return cls(
                probabilities=probabilities, reason="The leading labels are tied.", doubt="close"
            )
        if probabilities[label] < threshold:
            reason = (
                f"It leans {label} at {probabilities[label]:.0%}, "
                f"and deciding takes {threshold:.0%}."
            )
            return cls(probabilities=probabilities, reason=reason, doubt="close")
        return cls(label=label, probabilities=probabilities)

    @classmethod
    def from_votes(
        cls, votes: Iterable[tuple[str, float]], same: Callable[[str, str], bool] | None = None
    ) -> Self:
        """Decide for the answer with the most weight. The probabilities are the shares.

        Answers that are the `same`, or differ only in case, count as the first of them.
        """
        tally: dict[str, float] = {}
        for answer, weight in votes:
            alike = (
                a for a in tally if a.casefold() == answer.casefold() or (same and same(answer, a))
            )
            first = next(alike, answer)
            tally[first] = tally.get(first, 0) + weight
        if not (total := sum(tally.values())):
            return cls(reason="No speaker gave an answer to vote on.", doubt="unreadable")
        return cls.from_probabilities({answer: n / total for answer, n in tally.items()})


def most_probable(probabilities: dict[str, float] | None) -> str | None:
    """The label with the highest probability, or None for a tie."""
    if not probabilities:
        return None
    highest = max(probabilities.values())
    leaders = [label for label, value in probabilities.items() if highest - value < 1e-9]
    return leaders[0] if len(leaders) == 1 else None


def leaning(probabilities: dict[str, float] | None, doubt: Doubt | None) -> str | None:
    """The label that an undecided item leans to, unless its doubt discredits the probabilities."""
    return None if doubt in ("unseen", "drift") else most_probable(probabilities)
