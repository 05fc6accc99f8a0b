"""The floor of one debate: what a protocol is handed."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from debate.agents.base import Cue, Debater, checked_turn
from debate.agents.case import Case
from debate.agents.llm_debater import LLMDebater
from debate.components.protocol import Protocol
from debate.errors import Deferred, ItemError, UsageError, suggest
from debate.records.transcript import JUDGE, Transcript, Turn

T = TypeVar("T")

listener: ContextVar[Callable[[str, Turn], None] | None] = ContextVar("listener", default=None)
"""A function that is told of each turn as it is spoken, with its task's name."""


@dataclass(eq=False)
class Speaker:
    """A debater in one role in one debate. It remembers what it has heard and said."""

    name: str
    debater: Debater
    stance: str | None = None
    answers: bool = False
    sample: int | None = None
    _history: list[tuple[Cue, Turn]] = field(default_factory=list, repr=False)
    _heard: set[int] = field(default_factory=set, repr=False)

    def __post_init__(self) -> None:
        if self.name == JUDGE:
            raise UsageError(
                f"No speaker may be named '{JUDGE}', or it would hear what is for the judge alone."
            )


class Debate:
    """Hands out speakers and records their turns."""

    def __init__(self, case: Case, debaters: Sequence[Debater]) -> None:
        self.case = case
        self.debaters = debaters
        # A turn takes its place when it is called for, so the order never depends on timing.
        self._turns: list[Turn | None] = []
        self._called: list[Coroutine[Any, Any, Turn]] = []
        self._known = {JUDGE}

    @property
    def transcript(self) -> Transcript:
        """The turns that have finished, in the order in which they were called for."""
        return Transcript(turn for turn in self._turns if turn is not None)

    def advocates(self) -> list[Speaker]:
        """Return one speaker for each side. Open questions have none, so two peers stand in."""
        if not (stances := self.case.task.stances(self.case.item)):
            return self.peers(max(2, len(self.debaters)))
        return [
            self._seat(Speaker(f"advocate-{label}", self._debater(number), stance=label))
            for number, label in enumerate(stances)
        ]

    def peers(self, count: int) -> list[Speaker]:
        """Return speakers who choose their own answers. Several are sampled, so as to differ."""
        return [
            self._seat(
                Speaker(
                    f"agent-{number + 1}",
                    self._debater(number),
                    answers=True,
                    sample=number if count > 1 else None,
                )
            )
            for number in range(count)
        ]

    def speaker(self, name: str, debater: Debater | None = None) -> Speaker:
        """Return an extra speaker, such as a moderator, on the first debater's model by default."""
        debater = debater or self.debaters[0].bystander() or LLMDebater()
        return self._seat(Speaker(name, debater))

    def say(
        self,
        speaker: Speaker,
        instruction: str | None = None,
        *,
        move: str | None = None,
        round: int = 1,
        to: Iterable[Speaker | str] | Speaker | str | None = None,
        answer: bool | None = None,
        **variables: Any,
    ) -> Awaitable[Turn]:
        """Call on a speaker, who hears every finished turn that it may see.

        Args:
            speaker: Who is to speak.
            instruction: What it is to do, in your own words.
            move: The name of one of the task's templates, in place of an `instruction`. By
                default an advocate argues, and any other speaker reasons.
            round: The round that the turn belongs to.
            to: The speakers who may see the turn, and `JUDGE` if it may. None is everyone.
            answer: Whether it is to end with an answer of its own. By default only peers do.
            **variables: More values for the move's template.

        Returns:
            The turn, once awaited. If its speaker refused, it is marked `declined`.

        Examples:
            >>> import debate, tempfile
            >>> async def one_speech(floor):
            ...     await floor.say(floor.advocates()[0], "Make your case in a line.")
            >>> config = {
            ...     "backends": {"mine": lambda request: "It is harmless."},
            ...     "protocol": {"name": one_speech},
            ... }
            >>> with tempfile.TemporaryDirectory() as out:
            ...     [row] = debate.run([{"text": "Good morning"}], config, out=out, progress=False)
            >>> [(turn["speaker"], turn["text"]) for turn in row["turns"]]
            [('advocate-harmless', 'It is harmless.')]
        """
        variables |= {"stance": speaker.stance}
        if instruction is None:
            move = move or ("argue" if speaker.stance else "reason")
            instruction = self.case.render(move, **variables)
        self._seat(speaker)
        news = {
            place: turn.as_heard()
            for place, turn in enumerate(self._turns)
            if turn and turn.visible_to(speaker.name) and place not in speaker._heard
        }
        speaker._heard |= {*news, len(self._turns)}
        cue = Cue(
            speaker=speaker.name,
            stance=speaker.stance,
            round=round,
            instruction=instruction,
            move=move,
            opening=opening_of(self.case, move, **variables),
            wants_answer=speaker.answers and move != "ask" if answer is None else answer,
            sample=speaker.sample,
            heard=tuple(news.values()),
            history=tuple(speaker._history),
        )
        to = [to] if isinstance(to, Speaker | str) else to
        listeners = (each if isinstance(each, str) else self._seat(each).name for each in to or ())
        names = None if to is None else tuple(listeners)
        self._turns.append(None)
        self._called.append(self._hear(speaker, cue, len(self._turns) - 1, names, set(news)))
        return self._called[-1]

    async def together(self, turns: Iterable[Awaitable[Turn]]) -> list[Turn]:
        """Speak at the same time: none of these speakers hears another of these turns."""
        return await settle(turns)

    async def hold(self, protocol: Protocol) -> None:
        """Let a protocol run the debate, and raise if it lost a turn or sent one to nobody."""
        function = protocol.implementation()
        try:
            await function(self, **dict(protocol))
        finally:
            lost = [t for t in self._called if inspect.getcoroutinestate(t) == inspect.CORO_CREATED]
            for call in lost:
                call.close()
        if lost:
            raise UsageError(
                f"The protocol {function.__name__} calls floor.say without waiting for the turn. "
                "Write `await floor.say(...)`, or pass the call to `await floor.together(...)`."
            )
        for name in {name for t in self.transcript for name in t.audience or ()} - self._known:
            raise UsageError(
                f"The protocol sends a turn to '{name}', who is not in the debate. "
                f"{suggest(name, self._known)} `to` also takes a Speaker itself."
            )

    def _seat(self, speaker: Speaker) -> Speaker:
        self._known.add(speaker.name)
        return speaker

    def _debater(self, number: int) -> Debater:
        return self.debaters[number % len(self.debaters)]

    async def _hear(
        self,
        speaker: Speaker,
        cue: Cue,
        place: int,
        audience: tuple[str, ...] | None,
        news: set[int],
    ) -> Turn:
        turn = await checked_turn(speaker.debater, self.case, cue)
        turn = turn.model_copy(update={"audience": audience})
        self._turns[place] = turn
        if turn.argues:
            speaker._history.append((cue, turn))
        else:
            # Its next turn starts afresh, since a model that reads its own refusal repeats it.
            speaker._heard -= news
        if tell := listener.get():
            tell(self.case.task.name, turn)
        return turn


def opening_of(case: Case, move: str | None, **variables: Any) -> str:
    """Return the words that start the reply to a move, if the task has any."""
    name = f"{move}.opening"
    return case.render(name, **variables) if case.task.has_template(name) else ""


async def settle(awaitables: Iterable[Awaitable[T]]) -> list[T]:
    """Await all at once. If one fails the others still finish, so their calls get stored."""
    outcomes = await asyncio.gather(*awaitables, return_exceptions=True)
    errors = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    if errors:
        # One that stops the run outranks a wait for a batch, which outranks the item's failure.
        raise min(errors, key=lambda e: (isinstance(e, ItemError), isinstance(e, Deferred)))
    return outcomes  # type: ignore[return-value]
