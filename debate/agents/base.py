"""The abstract agents: debaters, judges and enrichers."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator

from debate.agents.case import Case
from debate.agents.declining import only_refuses
from debate.agents.quotes import check_quotes
from debate.components.registry import build
from debate.components.replicas import Replicable
from debate.errors import ItemError, Refusal, UsageError, suggest
from debate.records.calls import digest
from debate.records.items import Item
from debate.records.transcript import JUDGE, Transcript, Turn
from debate.records.verdict import Verdict


@dataclass(frozen=True)
class Cue:
    """A call on one speaker to speak. It holds all that the speaker may know of the debate."""

    speaker: str
    stance: str | None
    round: int
    instruction: str
    move: str | None = None
    opening: str = ""
    """Words to start with, for models that need the help."""
    wants_answer: bool = False
    sample: int | None = None
    """Set for speakers that must differ from their peers by sampling."""
    heard: tuple[Turn, ...] = ()
    """What others have said to it since it last spoke."""
    history: tuple[tuple["Cue", Turn], ...] = ()
    """Its earlier cues, each with what it said."""
    draft: int | None = None
    """Set when this is one of several tries at the same turn, which must differ by sampling."""

    def seed(self, case: Case) -> int:
        """Return a seed for sampling that no other speaker, turn or draft of this item has."""
        if self.sample is not None and (self.round, self.history, self.draft) == (1, (), None):
            return case.sample_seed(self.sample)
        place = [self.speaker, self.round, len(self.history), self.draft]
        return case.sample_seed(int(digest(place), 16))

    def turn(self, text: str, **fields: Any) -> Turn:
        """Return the turn that answers this cue, with any other fields of `Turn`."""
        for name in fields.keys() - Turn.model_fields.keys():
            raise UsageError(
                f"A turn has no field '{name}'. {suggest(name, Turn.model_fields)} "
                "Data of your own goes in `data={...}`."
            )
        return Turn(
            speaker=self.speaker,
            stance=self.stance,
            round=self.round,
            move=self.move,
            text=text,
            **fields,
        )


class Agent(Replicable):
    """What debaters and judges have in common."""

    evidence: tuple[str, ...] = ()
    """Input columns that this agent may read, and others may not."""


class Debater(Agent):
    """Speaks when a protocol calls on it. One instance serves many items at once."""

    kind: ClassVar[str] = "debaters"

    def image_backends(self) -> set[str | None]:
        """Name the backends that it shows images to, so that a text-only one is refused early."""
        return set()

    def bystander(self) -> "Debater | None":
        """Return the debater for extra speakers, such as a moderator. None is a plain `llm`."""
        return None

    @abstractmethod
    async def speak(self, case: Case, cue: Cue) -> Turn:
        """Answer a cue with `cue.turn(text)`. Raising `Refusal` makes a declined turn."""


class Judge(Agent):
    """Decides an item from a transcript, which may be empty."""

    kind: ClassVar[str] = "judges"

    def sees_pictures(self, case: Case) -> bool:
        """Return whether it looks at each of the item's pictures. If not, their text is read."""
        return False

    def learned_from(self, item: Item) -> bool:
        """Return whether it was trained on this item, which then can't be used to test it."""
        return False

    @property
    def guards_drift(self) -> bool:
        """Whether it wants `survey` to be called before its first verdict."""
        return False

    @property
    def drift(self) -> str | None:
        """Why it has stopped deciding, while the items are unlike those that it knows."""
        return None

    async def survey(self, sample: Sequence[Case] | None) -> None:
        """Look at a sample of the input. None means that a stream follows, which it must watch."""

    @abstractmethod
    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        """Decide one item.

        Args:
            case: The item and its task, and the way to call a model.
            transcript: The turns that the judge may see. A declined one has no text.

        Returns:
            A verdict with one of `case.labels`, or with no label and a `reason` if it can't tell.

        Examples:
            >>> import debate, tempfile
            >>> class Wordiest(debate.Judge):
            ...     async def decide(self, case, transcript):
            ...         longest = max(transcript, key=lambda turn: len(turn.text))
            ...         return debate.Verdict(label=longest.stance)
            >>> def model(request):
            ...     return "It is only a greeting." if "harmless" in str(request) else "It is rude."
            >>> config = {"backends": {"mine": model}, "judge": Wordiest()}
            >>> with tempfile.TemporaryDirectory() as out:
            ...     [row] = debate.run([{"text": "Good morning"}], config, out=out, progress=False)
            >>> row["label"]
            'harmless'
        """

    async def decide_rules(self, case: Case, transcript: Transcript) -> dict[str, Verdict] | None:
        """Decide all of a policy's rules at once, by id. None leaves each rule to `decide`."""
        return None


class Enricher(Replicable):
    """Adds to an item before the debate."""

    kind: ClassVar[str] = "enrichers"

    def image_backends(self) -> set[str | None]:
        """Name the backends that it shows images to, so that a text-only one is refused early."""
        return set()

    @property
    def describes_image(self) -> bool:
        """Whether it adds the `caption` that lets text-only models debate an image."""
        return False

    @abstractmethod
    async def enrich(self, case: Case) -> Item:
        """Return a copy of `case.item` with what it adds."""


JudgeOption = Annotated[Judge, BeforeValidator(lambda entry: build("judges", entry))]
"""The type of an option that holds another judge."""

DebaterOption = Annotated[Debater, BeforeValidator(lambda entry: build("debaters", entry))]
"""The type of an option that holds a debater, such as a protocol's moderator."""


async def checked_verdict(judge: Judge, case: Case, transcript: Transcript) -> Verdict:
    """Have a judge decide, and check what it returns."""
    return check_verdict(judge, case, await judge.decide(replace(case, speaker=JUDGE), transcript))


def check_verdict(judge: Judge, case: Case, verdict: object) -> Verdict:
    """Return a judge's verdict, or raise if it is malformed or has a label that the task lacks."""
    if not isinstance(verdict, Verdict):
        raise UsageError(f"{type(judge).__name__}.decide must return a Verdict.")
    if not math.isfinite(sum((verdict.probabilities or {}).values())):
        raise ItemError("The judge gave probabilities that are not numbers.")
    if verdict.label is not None and case.labels and verdict.label not in case.labels:
        raise ItemError(f"The judge gave '{verdict.label}', which is not one of the labels.")
    return verdict


async def checked_turn(debater: Debater, case: Case, cue: Cue) -> Turn:
    """Have a debater speak. A refusal comes back as a declined turn, and quotes are checked."""
    try:
        turn = await debater.speak(replace(case, speaker=cue.speaker, round=cue.round), cue)
    except Refusal as refusal:
        return cue.turn(str(refusal), declined=True)
    if not isinstance(turn, Turn):
        raise UsageError(f"{type(debater).__name__}.speak must return cue.turn(text).")
    # A debater that doesn't say whether its model declined may have passed on an apology.
    if "declined" not in turn.model_fields_set and turn.answer is None and only_refuses(turn.text):
        return turn.model_copy(update={"declined": True})
    spoken = (*(own for _, own in cue.history), turn)
    # An error may repeat what the model sent, which would let it vouch for its own words.
    found = [use.result for each in spoken for use in each.tools if not use.failed]
    said = turn.as_heard().text
    quotes = check_quotes(said, case.item, debater.evidence, case.labels, found)
    return turn.model_copy(update={"quotes": quotes})
