"""The list of what a blind study may show. Its pages get a `Question`, and never the item."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from debate.records.transcript import JUDGE, Turn
from debate.reviewing.items import QueueItem
from debate.store.study import Trial

SHOWN_CONTEXT = ("caption", "text_in_image")
"""The context that describes an item. Any other may hold an enricher's opinion of it."""


class Argument(NamedTuple):
    stance: str
    text: str


@dataclass(frozen=True)
class Question:
    """All that a participant may see of one trial."""

    number: int
    """Its place in their plan, from 0."""
    key: str
    text: str
    details: list[tuple[str, str]]
    """The item's options, its description, and the columns that the task's prompts show."""
    pictures: int
    labels: list[str]
    rounds: list[list[Argument]]
    explanation: str | None
    criteria: dict[str, str]


def question_for(number: int, trial: Trial, item: QueueItem) -> Question:
    context = item.row.context | item.result.context
    described = [(name, context[name]) for name in SHOWN_CONTEXT if name in context]
    turns = arguments_in(item.turns if trial.arguments else ())
    return Question(
        number=number,
        key=trial.key,
        text=item.text,
        details=[
            *item.row.options.items(),
            *described,
            *item.row.values(item.task.columns).items(),
        ],
        pictures=len(item.picture_names),
        labels=item.labels,
        rounds=[_sides(list(each), trial.reversed) for _, each in groupby(turns, _round)],
        explanation=trial.explanation,
        criteria=trial.criteria,
    )


def arguments_in(turns: Iterable[Turn]) -> list[Turn]:
    """Pick the turns that argue an assigned side. Any other speaker may state a verdict."""
    return [t for t in turns if t.stance and t.argues and t.visible_to(JUDGE)]


def _round(turn: Turn) -> int:
    return turn.round


def _sides(turns: list[Turn], swapped: bool) -> list[Argument]:
    """List one round's arguments. They swap places only if each side speaks once."""
    arguments = [Argument(str(turn.stance), turn.text) for turn in turns]
    once_each = len({turn.speaker for turn in turns}) == len(turns)
    return arguments[::-1] if swapped and once_each else arguments
