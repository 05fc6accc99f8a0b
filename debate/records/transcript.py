"""The record of a debate."""

from collections.abc import Callable
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from debate.records.verdict import Verdict

JUDGE = "judge"
"""The judge's name in a turn's `audience`."""


class Quote(BaseModel):
    """Words that a turn puts in quotation marks, and whether the item really holds them."""

    model_config = ConfigDict(frozen=True)

    text: str
    verified: bool


class ToolUse(BaseModel):
    """One call that a speaker made to a tool, and what came back."""

    model_config = ConfigDict(frozen=True)

    name: str
    arguments: str
    """JSON, as the model wrote it."""
    result: str
    failed: bool = False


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
    confidence: float | None = None
    """How sure its speaker says that it is of its answer, from 0 to 1."""
    audience: tuple[str, ...] | None = None
    """Who may see it, besides its speaker. None is everyone, the judge included."""
    quotes: tuple[Quote, ...] = ()
    declined: bool = False
    """True where its speaker refused. Its text is then no argument."""
    model: str | None = None
    """The model that spoke, or its backend's name if it has none."""
    tools: tuple[ToolUse, ...] = ()
    drafts: tuple["Turn", ...] = ()
    """The other tries at this turn, which lost to it. No agent is shown them."""
    merit: float | None = None
    """How a judge rated it against the other drafts. Higher is better."""
    data: dict[str, JsonValue] = Field(default_factory=dict)
    """A plugin's own data, which is stored and exported."""

    @property
    def argues(self) -> bool:
        """Whether its text is an argument: its speaker neither declined nor said nothing."""
        return bool(self.text) and not self.declined

    def visible_to(self, name: str) -> bool:
        """Return whether the speaker of this name, or `JUDGE`, may see the turn."""
        return self.audience is None or name == self.speaker or name in self.audience

    def as_heard(self) -> Self:
        """Return the turn as other agents get it. A declined one comes without its words."""
        hidden: dict[str, object] = {"drafts": ()} if self.drafts else {}
        if self.declined:
            hidden |= {"text": "", "quotes": (), "answer": None}
        return self.model_copy(update=hidden) if hidden else self


class Transcript(tuple[Turn, ...]):
    """The turns of one debate, in order. It may be empty."""

    __slots__ = ()

    def visible_to(self, name: str) -> Self:
        """Return the turns that a speaker, or `JUDGE`, may see, as it hears them."""
        return type(self)(turn.as_heard() for turn in self if turn.visible_to(name))

    def until(self, round: int) -> Self:
        """Return the turns up to the end of a round."""
        return type(self)(turn for turn in self if turn.round <= round)

    def final_answers(self) -> list[Turn]:
        """Return each speaker's latest turn that gave an answer."""
        answered = (turn for turn in self if turn.answer is not None and not turn.declined)
        return list({turn.speaker: turn for turn in answered}.values())

    def vote(
        self, *, weighted: bool = False, same: Callable[[str, str], bool] | None = None
    ) -> Verdict:
        """Decide by the speakers' last answers.

        Args:
            weighted: Count each by its speaker's probability for it, or its stated confidence.
            same: Tells whether two spellings are one answer. By default only case is ignored.
        """
        votes = []
        for turn in self.final_answers():
            answer, weight = str(turn.answer), turn.confidence if weighted else 1
            if weighted and turn.probabilities is not None:
                weight = turn.probabilities.get(answer, 0)
            if weight is None:
                reason = f"{turn.speaker} gave no probabilities or confidence to weigh."
                return Verdict(reason=reason, doubt="unscored")
            votes.append((answer, weight))
        return Verdict.from_votes(votes, same)

    def argument_for(self, label: str) -> str | None:
        """Return the last argument for a label. A question or a refusal is not one."""
        for turn in reversed(self):
            if label == (turn.answer or turn.stance) and turn.argues and turn.move != "ask":
                return turn.text
        return None
