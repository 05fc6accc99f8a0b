"""A blind study's tables: each participant's plan of trials, and their answers."""

import json
from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, TypeAdapter

from debate.store.database import Database


class Trial(BaseModel):
    """One question for a participant. With an `explanation`, it asks for ratings, not a label."""

    id: str
    """Empty once the item has been erased. The trial keeps its place, and is not asked."""
    task: str
    half: int = 0
    arguments: bool = False
    reversed: bool = False
    """Whether the sides swap places."""
    source: str | None = None
    explanation: str | None = None
    criteria: dict[str, str] = {}
    """Each with its question."""
    key: str = ""
    """A random name for it, which a page can send back without knowing the item."""


_PLAN = TypeAdapter(list[Trial])


@dataclass(frozen=True)
class Participant:
    """One person in a study, with their answers by the place of the trial in their plan."""

    number: int
    name: str
    plan: list[Trial]
    answers: dict[int, dict[str, Any]]


def participant_names(database: Database) -> dict[int, str]:
    """Read the participants' names, by their numbers, in order."""
    return dict(database.execute("SELECT number, name FROM participants ORDER BY number"))


def read_participant(database: Database, number: int) -> Participant:
    [(name, plan)] = database.execute(
        "SELECT name, plan FROM participants WHERE number = ?", [number]
    )
    found = database.execute(
        "SELECT trial, answer FROM answers WHERE participant = ? ORDER BY trial", [number]
    )
    answers = {trial: json.loads(answer) for trial, answer in found}
    return Participant(number, name, _PLAN.validate_json(plan), answers)


def read_participants(database: Database) -> Iterator[Participant]:
    return (read_participant(database, number) for number in participant_names(database))


def write_plan(database: Database, number: int, name: str, plan: list[Trial]) -> None:
    stored = _PLAN.dump_json(plan, exclude_defaults=True).decode()
    database.execute("INSERT OR REPLACE INTO participants VALUES (?, ?, ?)", [number, name, stored])


def write_answer(database: Database, number: int, trial: int, answer: dict[str, Any]) -> None:
    database.execute(
        "INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", [number, trial, json.dumps(answer)]
    )


def delete_participant(database: Database, number: int) -> None:
    database.execute("DELETE FROM answers WHERE participant = ?", [number])
    database.execute("DELETE FROM participants WHERE number = ?", [number])


def erase_from_study(database: Database, ids: Set[str]) -> None:
    """Blank the trials of some items in every plan, and delete the answers to them."""
    for person in read_participants(database):
        places = [place for place, trial in enumerate(person.plan) if trial.id in ids]
        for place in places:
            person.plan[place] = Trial(id="", task=person.plan[place].task)
            database.execute(
                "DELETE FROM answers WHERE participant = ? AND trial = ?", [person.number, place]
            )
        if places:
            write_plan(database, person.number, person.name, person.plan)
