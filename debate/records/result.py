"""What a run keeps about one item."""

from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from debate.records.calls import Usage
from debate.records.precedent import Precedent
from debate.records.transcript import Turn
from debate.records.verdict import Doubt, Verdict, leaning

Status = Literal["decided", "undecided", "refused", "failed", "pending"]
Route = Literal["triaged", "checked", "repost"]


class Result(BaseModel):
    """Everything that a run keeps about one item under one task."""

    status: Status = "pending"
    reason: str | None = None
    label: str | None = None
    probabilities: dict[str, float] | None = None
    explanation: str | None = None
    doubt: Doubt | None = None
    rationale: str | None = None
    score: float | None = None
    data: dict[str, JsonValue] = Field(default_factory=dict)
    turns: tuple[Turn, ...] | None = None
    """None until the debate has finished, and where there was none to hold."""
    label_given: bool = False
    """Whether the label came with the input, and is no verdict."""
    rounds: dict[int, Verdict] = Field(default_factory=dict)
    """The verdict as it stood after each round."""
    text: str | None = None
    """The item's text, where an enricher changed it."""
    context: dict[str, str] = Field(default_factory=dict)
    precedents: tuple[Precedent, ...] = ()
    notes: tuple[str, ...] = ()
    """Anything that was cut to fit a limit, taken from another item, or left unexplained."""
    explainer_note: str | None = None
    """The one of its notes that says why the explainer gave no reason."""
    usage: Usage = Usage()
    debate_usage: Usage = Usage()
    """The part of `usage` that came before judging."""
    calls: tuple[str, ...] = ()
    """The keys of its model calls."""
    route: Route | None = None
    """`checked` is one that triage would have decided, and was debated anyway, for review."""
    triage: Verdict | None = None
    """What triage made of it. There is no label where the case was not clear."""
    content: str | None = None
    """The hash by which its reposts find it, in a run with triage."""
    version: str | None = None
    """The toolkit's release and source that made it. Results of 0.1.0 have none."""
    bad_row: bool = Field(default=False, exclude=True)
    """Whether it failed for a fault of its own row or file, which says nothing about the config."""

    @property
    def undebated(self) -> bool:
        """Whether triage decided it, or the item that it is a repost of."""
        return self.status == "decided" and self.turns is None and self.triage is not None

    @property
    def leans(self) -> str | None:
        """The label that it leans to, where it is undecided."""
        return leaning(self.probabilities, self.doubt) if self.status == "undecided" else None

    def take(self, verdict: Verdict) -> None:
        self.status = "undecided" if verdict.label is None else "decided"
        for name, value in verdict:
            setattr(self, name, value)
