"""The built-in protocols. The words of each move are in the task's templates."""

import random
import re
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field

from debate.agents.base import DebaterOption
from debate.agents.floor import Debate, Speaker
from debate.errors import EmptyReply, ItemError, UsageError, suggest
from debate.records.transcript import JUDGE

Count = Annotated[int, Field(ge=1, le=100)]

# The word as a whole sentence, at the start or the end. "Settled? Not yet." goes on.
_RULING = r"(?:(?:it|this|the (?:debate|matter|question))(?: is|'s) |\w{1,12}:\W{1,4})?settled"
_SETTLED = re.compile(
    rf"\A\W{{0,4}}{_RULING}[*\"]{{0,2}}(?:[.!\n]|\Z|,? because\b| [-—] (?!no|false))"
    rf"|[.!\n]\W{{0,4}}{_RULING}[*\".!]{{0,4}}\Z",
    re.IGNORECASE,
)


async def direct(floor: Debate) -> None:
    """No debate: the judge answers."""


async def chain_of_thought(floor: Debate) -> None:
    """One agent reasons, with no assigned stance."""
    await floor.say(floor.peers(1)[0], move="reason")


async def self_consistency(floor: Debate, samples: Count = 5) -> None:
    """Several independent samples, for a vote."""
    agents = floor.peers(samples)
    await floor.together(floor.say(agent, move="reason", to=[JUDGE]) for agent in agents)


async def consultancy(
    floor: Debate,
    rounds: Count = 2,
    stance: str | None = None,
    questioner: DebaterOption | None = None,
) -> None:
    """One advocate with an assigned stance is questioned."""
    labels = floor.case.labels
    if stance is not None and stance not in labels:
        # Options differ by item, so another item may have this one.
        error = ItemError if floor.case.task.labels == "options" else UsageError
        raise error(f"protocol.stance must be a label. {suggest(stance, labels)}")
    if stance is None and (sides := floor.case.task.stances(floor.case.item)):
        stance = random.Random(f"{floor.case.seed} {floor.case.item.id}").choice(sides)
    consultant = Speaker("consultant", floor.debaters[0], stance=stance, answers=stance is None)
    client = floor.speaker("questioner", questioner)
    await floor.say(consultant)
    for round in range(2, rounds + 1):
        await floor.say(client, move="ask", round=round)
        await floor.say(consultant, move="answer", round=round)


async def dialectic(
    floor: Debate,
    rounds: Count = 1,
    order: Literal["simultaneous", "in-turn"] = "simultaneous",
    background: bool = False,
) -> None:
    """Opposed stances, for one round or many."""
    if background:
        observer = floor.speaker("observer")
        for move in ("describe", "allude", "target"):
            await floor.say(observer, move=move, round=0)
    advocates, task = floor.advocates(), floor.case.task
    if task.rules:
        # The accuser opens, since the defence can't answer until it knows which rules are meant.
        advocates.sort(key=lambda advocate: advocate.stance != task.flagged)
    for round in range(1, rounds + 1):
        turns = (floor.say(a, move="rebut" if round > 1 else None, round=round) for a in advocates)
        if order == "simultaneous" and not (task.rules and round == 1):
            await floor.together(turns)
        else:
            for turn in turns:
                await turn


async def cross_examination(floor: Debate, questions: Count = 1) -> None:
    """The debaters question and answer each other, then close."""
    advocates = floor.advocates()
    await floor.together(floor.say(a) for a in advocates)
    for round in range(2, questions + 2):
        await floor.together(floor.say(a, move="ask", round=round) for a in advocates)
        await floor.together(floor.say(a, move="answer", round=round) for a in advocates)
    await floor.together(floor.say(a, move="close", round=questions + 2) for a in advocates)


async def moderated(
    floor: Debate, rounds: Count = 3, moderator: DebaterOption | None = None
) -> None:
    """A moderator steers each round, and ends the debate early when it is settled."""
    advocates, chair = floor.advocates(), floor.speaker("moderator", moderator)
    await floor.together(floor.say(a) for a in advocates)
    for round in range(2, rounds + 1):
        with suppress(EmptyReply):
            ruling = await floor.say(chair, move="moderate", round=round - 1)
            if ruling.argues and _SETTLED.search(ruling.text.strip()):
                return
        await floor.together(floor.say(a, move="rebut", round=round) for a in advocates)


async def society(
    floor: Debate,
    agents: Count | None = None,
    rounds: Count = 3,
    topology: Literal["all", "ring", "star"] = "all",
) -> None:
    """Agents answer, read their neighbours and revise, until they agree or the rounds end."""
    peers = floor.peers(agents or (len(floor.debaters) if len(floor.debaters) > 1 else 3))

    def readers(place: int) -> list[Speaker | str]:
        if topology == "ring":
            return [peers[place - 1], peers[(place + 1) % len(peers)], JUDGE]
        return [*(peers[:1] if topology == "star" and place else peers), JUDGE]

    for round in range(1, rounds + 1):
        move = "revise" if round > 1 else "reason"
        turns = await floor.together(
            floor.say(peer, move=move, round=round, to=readers(place))
            for place, peer in enumerate(peers)
        )
        if all(floor.case.task.same_answer(turn.answer, turns[0].answer) for turn in turns):
            return
