"""Asking a model whether an open answer means the same as the gold one."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from debate.agents.answers import ask_for_answer
from debate.agents.case import Case
from debate.components.base import backend_names
from debate.config.loader import ConfigSource, Overrides, build_config, read_config
from debate.config.resolved import Config
from debate.engine.side_session import FOLDER, finish_all, side_session
from debate.errors import ItemError, UsageError, first_few
from debate.evaluation.systems.entries import Answer, Entry, System
from debate.records.calls import Request
from debate.records.items import Row
from debate.store.database import GRADES_FILE
from debate.tasks.task import Task

_GRADES = Task(name="grade", question="", labels={"yes": (), "no": ()})


async def grade(
    system: System,
    task: Task,
    answers: list[tuple[Entry, Answer]],
    source: ConfigSource,
    overrides: Overrides,
    cache: str | Path | None,
) -> None:
    """Mark the answers, and leave out the entries whose verdict got no grade."""
    if source is None and not overrides:
        raise UsageError(
            f"The answers of '{task.name}' are scored by a model. Name one with -c CONFIG: "
            "the backend of its judge does the grading."
        )
    data, beside = read_config(source, overrides)
    config = grader_config(data | {"task": task, "enrichers": []}, beside)
    backend = grader_backend(config)
    folder = system.run.path if system.run else FOLDER
    for _, answer in answers:
        answer.correct = None
    problems: list[str] = []
    async with side_session(config, folder / GRADES_FILE, cache) as session:

        async def work(row: Row) -> None:
            entry, answer = answers[int(row.id)]
            try:
                answer.correct = await _ask(session.case(row), backend, entry, answer)
            except ItemError as error:
                problems.append(str(error))

        rows = [Row(id=str(n), text="".join(e.texts[-1:])) for n, (e, _) in enumerate(answers)]
        await finish_all(session, rows, work, progress=False, doing="Grading")
    _leave_out_ungraded(system, problems[0] if problems else "The grader's reply was unreadable.")


def grader_backend(config: Config) -> str | None:
    return min(backend_names(config.judge), key=lambda name: name or "")


def grader_config(data: dict[str, Any], folder: Path) -> Config:
    config = build_config(data, folder, judge_only=True)
    if backend_names(config.judge):
        return config
    # A vote has no backend, so the one that the default judge would use grades.
    return build_config(data | {"judge": None}, folder, judge_only=True)


async def _ask(case: Case, backend: str | None, entry: Entry, answer: Answer) -> bool | None:
    prompt = case.render("grade", gold=entry.gold, answer=answer.label)
    request = Request(messages=(case.present(backend, then=prompt),), choices=("yes", "no"))
    said = (await ask_for_answer(replace(case, task=_GRADES), backend, request)).label
    return None if said is None else said == "yes"


def _leave_out_ungraded(system: System, why: str) -> None:
    ungraded = [entry.id for entry in system.entries if entry.answer.correct is None]
    if len(ungraded) == len(system.entries):
        raise UsageError(f"No answer got a grade, so there is nothing to score. {why}")
    if ungraded:
        system.ungraded = ungraded
        system.entries = [entry for entry in system.entries if entry.answer.correct is not None]
        system.notes.append(
            f"{len(ungraded):,} answers ({first_few(ungraded)}) got no grade, "
            f"and are left out. {why}"
        )
