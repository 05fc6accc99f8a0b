"""The record of a debate, and its outcome."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from debate.records.calls import Usage

JUDGE = "judge"
"""The judge's name in a turn's `audience`."""

_TIED = "The leading labels are tied."
_LEANS = "It leans "

Status = Literal["decided", "undecided", "refused", "failed", "pending"]
Route = Literal["triaged", "checked", "repost"]


class Quote(BaseModel):
    """Words that a turn puts in quotation marks, and whether the item really holds them."""

    model_config = ConfigDict(frozen=True)

    text: str
    verified: bool


class Turn(BaseModel):
    """One thing that one speaker said."""

    model_config = ConfigDict(frozen=True)

    speaker: str
    stance: str | None = None
    """The label that the speaker was told to argue."""
    round: int = 1
    text: str
    move: str | None = None
    """The name of the instruction that it follows, such as `argue` or `ask`."""
    answer: str | None = None
    """The answer that a speaker without a stance gave."""
    probabilities: dict[str, float] | None = None
    audience: tuple[str, ...] | None = None
    """Who may see it, besides its speaker. None is everyone, the judge included."""
    quotes: tuple[Quote, ...] = ()

    def visible_to(self, name: str) -> bool:
        return self.audience is None or name == self.speaker or name in self.audience


class Transcript(tuple[Turn, ...]):
    """The turns of one debate, in order. It may be empty."""

    __slots__ = ()

    def visible_to(self, name: str) -> Self:
        return type(self)(turn for turn in self if turn.visible_to(name))

    def until(self, round: int) -> Self:
        return type(self)(turn for turn in self if turn.round <= round)

    def final_answers(self) -> list[Turn]:
        """Each speaker's latest turn that gave an answer."""
        return list({turn.speaker: turn for turn in self if turn.answer is not None}.values())

    def vote(self, *, weighted: bool = False) -> "Verdict":
        """The speakers' majority. A weighted vote counts each by its confidence in its answer."""
        tally: dict[str, float] = {}
        spellings: dict[str, str] = {}
        for turn in self.final_answers():
            answer = spellings.setdefault(str(turn.answer).casefold(), str(turn.answer))
            if weighted and turn.probabilities is None:
                return Verdict(reason=f"{turn.speaker} gave no probabilities to weigh.")
            weight = (turn.probabilities or {}).get(answer, 0) if weighted else 1
            tally[answer] = tally.get(answer, 0) + weight
        if not (total := sum(tally.values())):
            return Verdict(reason="No speaker gave an answer to vote on.")
        return Verdict.from_probabilities({answer: n / total for answer, n in tally.items()})

    def argument_for(self, label: str) -> str | None:
        """The last argument for a label. A question to an opponent is not an argument."""
        for turn in reversed(self):
            if label in (turn.stance, turn.answer) and turn.move != "ask":
                return turn.text
        return None


class Verdict(BaseModel):
    """A judge's decision. Without a label it is undecided, and `reason` says why."""

    model_config = ConfigDict(frozen=True)

    label: str | None = None
    probabilities: dict[str, float] | None = None
    reason: str | None = None

    @property
    def too_close(self) -> bool:
        """Whether it is undecided only because no probability was high enough."""
        return self.label is None and (self.reason or "").startswith((_TIED, _LEANS))

    @property
    def preference(self) -> dict[str, float] | None:
        """Its probabilities, or all of the weight on its label where it has none."""
        return self.probabilities or ({self.label: 1.0} if self.label else None)

    @classmethod
    def from_probabilities(cls, probabilities: dict[str, float], threshold: float = 0) -> Self:
        """Decide for the most probable label, unless it is tied or below the threshold."""
        label = most_probable(probabilities)
        if label is None:
            return cls(probabilities=probabilities, reason=_TIED)
        if probabilities[label] < threshold:
            reason = (
                f"{_LEANS}{label} at {probabilities[label]:.0%}, "
                f"and deciding takes {threshold:.0%}."
            )
            return cls(probabilities=probabilities, reason=reason)
        return cls(label=label, probabilities=probabilities)


def most_probable(probabilities: dict[str, float] | None) -> str | None:
    """The label with the highest probability, or None for a tie."""
    if not probabilities:
        return None
    highest = max(probabilities.values())
    leaders = [label for label, value in probabilities.items() if highest - value < 1e-9]
    return leaders[0] if len(leaders) == 1 else None


class Result(BaseModel):
    """Everything that a run keeps about one item under one task."""

    status: Status = "pending"
    reason: str | None = None
    label: str | None = None
    probabilities: dict[str, float] | None = None
    explanation: str | None = None
    turns: tuple[Turn, ...] | None = None
    """None until the debate has finished, and where there was none to hold."""
    rounds: dict[int, Verdict] = {}
    """The verdict as it stood after each round."""
    text: str | None = None
    """The item's text, where an enricher changed it."""
    context: dict[str, str] = {}
    notes: tuple[str, ...] = ()
    """Anything that was cut to fit a limit, taken from another item, or left unexplained."""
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

    @property
    def undebated(self) -> bool:
        """Whether triage decided it, or the item that it is a repost of."""
        return self.status == "decided" and self.turns is None and self.triage is not None

    def take(self, verdict: Verdict) -> None:
        self.status = "undecided" if verdict.label is None else "decided"
        self.label, self.probabilities = verdict.label, verdict.probabilities
        self.reason = verdict.reason
