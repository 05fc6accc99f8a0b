"""A blind study: people label items with and without the arguments, then rate explanations."""

import json
import logging
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from debate.errors import UsageError
from debate.evaluation.rating.api import REFERENCES
from debate.evaluation.rating.criteria import Criteria, load_criteria
from debate.records.calls import digest
from debate.records.items import Row
from debate.reviewing.reviews import MAX_NAME_CHARACTERS, check_length, checked_label
from debate.store.database import Database, annotating, reading
from debate.store.run import Run, gold_label
from debate.util.text import valid_unicode

SCORES = range(1, 6)


class Trial(BaseModel):
    """One question for a participant. With an `explanation`, it asks for ratings, not a label."""

    id: str
    task: str
    half: int = 0
    arguments: bool = False
    reversed: bool = False
    """Whether the sides swap places."""
    source: str | None = None
    explanation: str | None = None
    criteria: dict[str, str] = {}
    """Each with its question."""


_PLAN = TypeAdapter(list[Trial])


@dataclass(frozen=True)
class Progress:
    """Where a participant stands."""

    done: int
    total: int
    next: Trial | None


class Study:
    """The first participant fixes the items, so a restart or a growing run changes nothing.

    `size` items are labelled. Of those, `rated` have their explanations rated: the run's, those of
    the run `against`, and the first reference.
    """

    def __init__(
        self,
        run: Run | str | Path,
        *,
        against: Run | str | Path | None = None,
        size: int = 20,
        rated: int = 5,
        criteria: Criteria = "explainhm",
        seed: int = 0,
    ) -> None:
        self.run = Run(run)
        self._task = self.run.task
        self._against = None if against is None else Run(against).only(self._task.name)
        self._size, self._rated, self._seed = size, rated, seed
        self._criteria = load_criteria(criteria)
        with reading(self.run.path) as database:
            begun = _plan(database, "number = 1")
        self.trials = begun or self._draw()
        """What every participant is asked, in no one's order."""
        if begun and begun[0].task != self._task.name:
            raise UsageError(
                f"{self.run.path} holds a study of '{begun[0].task}'. For another, copy the run "
                "before anyone joins."
            )
        if begun:
            logging.getLogger("debate").warning(
                "This study has begun, so it keeps the items and criteria that it began with."
            )
        if len([trial for trial in self.trials if trial.explanation is None]) < 2:
            raise UsageError(
                f"A study needs at least two items with a debate, and {self.run.path} lacks them. "
                "Run more items, with a protocol that has arguments."
            )

    def join(self, name: str) -> int:
        """A participant's number. The same name goes on where it left off."""
        name = valid_unicode(name).strip()
        check_length("name", name, MAX_NAME_CHARACTERS)
        if not name:
            raise UsageError("Give a name or a code, so that you can go on after a break.")
        with annotating(self.run.path) as database:
            number = database.value("SELECT number FROM participants WHERE name = ?", [name])
            if number is None:
                number = database.value("SELECT count(*) + 1 FROM participants")
                plan = _PLAN.dump_json(self._arrange(number), exclude_defaults=True).decode()
                database.execute("INSERT INTO participants VALUES (?, ?, ?)", [number, name, plan])
        return int(number)

    def progress(self, name: str) -> Progress | None:
        """None for a name that has not joined."""
        with reading(self.run.path) as database:
            return _progress(database, name)

    def answer(self, name: str, trial: int, answer: str | Mapping[str, int]) -> None:
        """Store a label or ratings for a participant's next trial. Any other trial is ignored."""
        with annotating(self.run.path) as database:
            progress = _progress(database, name)
            if progress is None or progress.next is None or trial != progress.done:
                return
            said = self._checked(database, progress.next, answer)
            said["time"] = datetime.now(UTC).isoformat(timespec="seconds")
            database.execute(
                "INSERT INTO answers SELECT number, ?, ? FROM participants WHERE name = ?",
                [trial, json.dumps(said), name],
            )

    def _checked(
        self, database: Database, trial: Trial, answer: str | Mapping[str, int]
    ) -> dict[str, Any]:
        if trial.explanation is not None:
            if isinstance(answer, str) or any(answer.get(c) not in SCORES for c in trial.criteria):
                raise UsageError(f"Rate each of these from 1 to 5: {', '.join(trial.criteria)}.")
            return {"scores": {criterion: answer[criterion] for criterion in trial.criteria}}
        if not isinstance(answer, str):
            raise UsageError("This trial asks for a label.")
        stored = database.value("SELECT row FROM items WHERE id = ?", [trial.id])
        row = Row.model_validate_json(stored)
        return {
            "label": checked_label(self._task, row, answer),
            "gold": gold_label(self._task, row),
        }

    def _draw(self) -> list[Trial]:
        """A seeded sample that is balanced over the gold labels, and so is each of its halves."""
        by_gold: dict[str, list[str]] = {}
        for row, result in self.run.records():
            if result.turns:
                by_gold.setdefault(gold_label(self._task, row) or "", []).append(row.id)
        shuffled = (
            sorted(ids, key=lambda id: digest([self._seed, id])) for ids in by_gold.values()
        )
        ids = [id for id in chain(*zip_longest(*shuffled)) if id is not None][: self._size]
        chosen = set(ids)
        grouped = (id for each in by_gold.values() for id in each if id in chosen)
        task = self._task.name
        labelling = [Trial(id=id, task=task, half=n % 2) for n, id in enumerate(grouped)]
        return labelling + [
            Trial(id=id, task=task, source=source, explanation=text, criteria=self._criteria)
            for id, source, text in self._explanations(set(ids[: self._rated]))
            if text
        ]

    def _explanations(self, ids: set[str]) -> Iterator[tuple[str, str, str | None]]:
        runs = [run for run in (self.run, self._against) if run is not None and ids]
        names = [run.path.resolve().name for run in runs]
        for run, name in zip(runs, names, strict=True):
            for row, result in run.records():
                if row.id in ids:
                    yield (
                        row.id,
                        str(run.path) if names.count(name) > 1 else name,
                        result.explanation,
                    )
                    if run is self.run and row.references:
                        yield row.id, REFERENCES, row.references[0]

    def _arrange(self, number: int) -> list[Trial]:
        """Every four participants cover which half has the arguments and which block is first."""
        argued_half, arguments_first = (number - 1) % 2, (number - 1) // 2 % 2 == 1
        draw = random.Random(f"{self._seed} {number}")
        plan = [
            trial.model_copy(
                update={
                    "arguments": trial.explanation is None and trial.half == argued_half,
                    "reversed": draw.random() < 0.5,
                }
            )
            for trial in draw.sample(self.trials, len(self.trials))
        ]
        return sorted(plan, key=lambda t: (bool(t.explanation), t.arguments != arguments_first))


def study_answers(run: Run | str | Path) -> Iterator[tuple[str, int, Trial, dict[str, Any]]]:
    """Each answer, after its participant's name, its number and its trial."""
    with reading(Run(run).path) as database:
        for name, number, trial, answer in database.stream(
            "SELECT name, trial, json_extract(plan, '$[' || trial || ']'), answer FROM answers "
            "JOIN participants ON number = participant ORDER BY participant, trial"
        ):
            yield name, number, Trial.model_validate_json(trial), json.loads(answer)


def _plan(database: Database, condition: str, *parameters: object) -> list[Trial]:
    stored = database.value(f"SELECT plan FROM participants WHERE {condition}", parameters)
    return _PLAN.validate_json(stored or "[]")


def _progress(database: Database, name: str) -> Progress | None:
    if not (plan := _plan(database, "name = ?", name)):
        return None
    done = database.value(
        "SELECT count(*) FROM answers JOIN participants ON number = participant WHERE name = ?",
        [name],
    )
    return Progress(done, len(plan), plan[done] if done < len(plan) else None)
