"""A blind study: people label items with and without the arguments, then rate explanations."""

import logging
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from debate.errors import ItemError, UsageError, suggest
from debate.evaluation.rating.criteria import Criteria, load_criteria
from debate.records.images import Image
from debate.reviewing.items import QueueItem, read_item
from debate.reviewing.questions import Question, question_for
from debate.reviewing.queue import ReviewQueue
from debate.reviewing.reviews import checked_label, checked_name
from debate.reviewing.study_design import arranged, labelling_trials, rating_trials
from debate.store import study as tables
from debate.store.database import Database, annotating, reading
from debate.store.run import Run
from debate.store.study import Participant, Trial

SCORES = range(1, 6)
UNAVAILABLE = "This question can't be shown just now. Please tell the person who runs the study."


@dataclass(frozen=True)
class Progress:
    """Where a participant stands."""

    done: int
    """The place of the next trial in their plan."""
    total: int
    next: Trial | None
    previous: int | None
    """The place of the one answer that they may still change."""


class Study:
    """A study of a run. The first participant fixes its items, so a restart changes nothing.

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
        self.run, self._seed = Run(run), seed
        task, questions = self.run.task.name, load_criteria(criteria)
        with reading(self.run.path) as database:
            begun = next(tables.read_participants(database), None)
        self.trials = begun.plan if begun else labelling_trials(self.run, size, seed)
        """What every participant is asked, in no one's order."""
        if begun is None:
            with ReviewQueue(
                self.run, None if against is None else Run(against).only(task)
            ) as queue:
                self.trials += rating_trials(queue, [t.id for t in self.trials], rated, questions)
        elif begun.plan[0].task != task:
            raise UsageError(
                f"{self.run.path} holds a study of '{begun.plan[0].task}'. For another, copy the "
                "run before anyone joins."
            )
        else:
            logging.getLogger("debate").warning(
                "This study has begun, so it keeps the items and criteria that it began with."
            )

    def join(self, name: str) -> int:
        """Return a participant's number. The same name, in any letter case, keeps its place."""
        if not (name := checked_name(name)):
            raise UsageError("Give a name or a code, so that you can go on after a break.")
        with annotating(self.run.path) as database:
            if person := _find(database, name):
                return person.number
            # A removed participant's place is filled first, which keeps the design balanced.
            taken = tables.participant_names(database)
            number = next(number for number in count(1) if number not in taken)
            unerased = "SELECT 1 FROM items WHERE id = ?"
            if not (trials := [t for t in self.trials if database.value(unerased, [t.id])]):
                raise UsageError(UNAVAILABLE)
            tables.write_plan(database, number, name, arranged(trials, number, self._seed))
        return number

    def progress(self, name: str) -> Progress | None:
        """Say where a participant stands. It is None for a name that has not joined."""
        with reading(self.run.path) as database:
            person = _find(database, name)
        return _progress(person) if person else None

    def question(self, name: str, trial: int) -> Question | None:
        """Give what a participant may see of their next or previous trial. Any other is None."""
        with reading(self.run.path) as database:
            person = _find(database, name)
            if person is None or not _is_open(person, trial):
                return None
            return question_for(trial, person.plan[trial], self._item(database, person.plan[trial]))

    def picture(self, name: str, trial: int, key: str, number: int = 0) -> Image | None:
        """Give a picture of a trial that a participant has reached, and that has this `key`."""
        with reading(self.run.path) as database:
            person = _find(database, name)
            if not (person and _is_named(person, trial, key) and trial <= _progress(person).done):
                return None
            item = read_item(self.run, database, self.run.task, person.plan[trial].id)
        return item.image(number) if item else None

    def answer(
        self,
        name: str,
        trial: int,
        answer: str | Mapping[str, int],
        *,
        again: bool = False,
        key: str | None = None,
    ) -> bool:
        """Store a label or ratings for a participant's next trial, and return whether it was taken.

        With `again` it is for their previous trial instead, whose first answer is kept beside it.
        A page sends the `key` of the question that it showed.
        """
        with annotating(self.run.path) as database:
            person = _find(database, name)
            if person is None or not (_is_open(person, trial) and _is_named(person, trial, key)):
                return False
            if again != (trial in person.answers):
                return False
            said = _checked(self._item(database, person.plan[trial]), person.plan[trial], answer)
            said["time"] = datetime.now(UTC).isoformat(timespec="seconds")
            if earlier := person.answers.get(trial):
                first = earlier.get("label") or earlier["scores"]
                said["changed_from"] = earlier.get("changed_from", first)
            tables.write_answer(database, person.number, trial, said)
        return True

    def _item(self, database: Database, trial: Trial) -> QueueItem:
        """Read a trial's item. Unless all of its pictures can be shown, say nothing about it."""
        if (item := read_item(self.run, database, self.run.task, trial.id)) is None:
            raise ItemError(UNAVAILABLE)
        try:
            for image in filter(None, map(item.image, range(len(item.picture_names)))):
                image.read_bytes()
        except ItemError as error:
            logging.getLogger("debate").warning(f"The study can't show '{trial.id}'. {error}")
            raise ItemError(UNAVAILABLE) from None
        return item


def study_participants(run: Run | str | Path) -> dict[str, Progress]:
    """List a study's participants by name, each with where they stand."""
    with reading(Run(run).path) as database:
        return {person.name: _progress(person) for person in tables.read_participants(database)}


def remove_participant(run: Run | str | Path, name: str) -> None:
    """Delete a participant and all of their answers. The next person to join takes their place."""
    with annotating(Run(run).path) as database:
        if (person := _find(database, name)) is None:
            names = tables.participant_names(database).values()
            raise UsageError(f"The study has no participant '{name}'. {suggest(name, names)}")
        tables.delete_participant(database, person.number)


def _find(database: Database, name: str) -> Participant | None:
    """Find a participant. Format 1 allowed both "P1" and "p1", so the exact name comes first."""
    names = tables.participant_names(database)
    alike = [number for number in names if _folded(names[number]) == _folded(name)]
    exact = [number for number in alike if names[number] == name]
    return tables.read_participant(database, (exact or alike)[0]) if alike else None


def _folded(name: str) -> list[str]:
    return unicodedata.normalize("NFKC", name).casefold().split()


def _progress(person: Participant) -> Progress:
    plan = person.plan
    waiting = (
        place for place, trial in enumerate(plan) if trial.id and place not in person.answers
    )
    done, last = next(waiting, len(plan)), max(person.answers, default=None)
    following = plan[done] if done < len(plan) else None
    # An explanation gives the verdict away, so no label can be changed once one is in view.
    if last is not None and following and following.explanation and not plan[last].explanation:
        last = None
    return Progress(done, len(plan), following, last)


def _is_open(person: Participant, trial: int) -> bool:
    progress = _progress(person)
    return trial < progress.total and trial in (progress.done, progress.previous)


def _is_named(person: Participant, trial: int, key: str | None) -> bool:
    return trial < len(person.plan) and key in (None, person.plan[trial].key)


def _checked(item: QueueItem, trial: Trial, answer: str | Mapping[str, int]) -> dict[str, Any]:
    if trial.explanation is not None:
        if isinstance(answer, str) or any(answer.get(c) not in SCORES for c in trial.criteria):
            raise UsageError(f"Rate each of these from 1 to 5: {', '.join(trial.criteria)}.")
        return {"scores": {criterion: answer[criterion] for criterion in trial.criteria}}
    if not isinstance(answer, str):
        raise UsageError("This trial asks for a label.")
    label = checked_label(item.task, item.row, answer)
    return {"label": label, "gold": item.gold, "verdict": item.result.label}
