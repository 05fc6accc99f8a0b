"""Rows made into examples, just as a run would present them to the component."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from debate.agents.base import Judge, checked_verdict
from debate.config.loader import build_parts
from debate.engine.cases import prepared_case
from debate.engine.session import open_session
from debate.engine.side_session import finish_all
from debate.errors import ItemError, UsageError, first_few
from debate.inputs.gold import unknown_gold_error
from debate.records.items import Example, Item, Row
from debate.records.transcript import JUDGE, Transcript
from debate.store.database import Database
from debate.tasks.task import Task
from debate.training.trainable import Trainable

CALLS_FILE = "calls.sqlite"


def labelled(rows: list[Row], component: Trainable, task: Task) -> list[Row]:
    """Keep the rows that a component can learn from, with each label as the task spells it."""
    if not isinstance(component, Judge):
        kept = [row for row in rows if row.references]
        missing = "reference reasons. Add a `references` column"
    elif not isinstance(task.labels, dict):
        raise UsageError(f"A trained judge needs a task with fixed labels, unlike '{task.name}'.")
    else:
        given = [(row, row.gold) for row in rows if row.gold is not None]
        found = [task.label_for(gold, Item(id=row.id)) for row, gold in given]
        if None in found:
            unknown = [gold for (_, gold), label in zip(given, found, strict=True) if not label]
            raise unknown_gold_error(task, unknown)
        pairs = zip(given, found, strict=True)
        kept = [row.model_copy(update={"gold": label}) for (row, _), label in pairs]
        missing = "labels. Add a `label` column, or review some items with `debate view`"
    if not kept:
        raise UsageError(f"There is nothing to learn from: the rows have no {missing}.")
    if component.reads_debates and (ids := [row.id for row in kept if row.turns is None]):
        raise UsageError(
            f"{len(ids):,} of the {len(kept):,} labelled rows have no stored debate: "
            f"{first_few(ids)}. Finish `debate run` on them and train on that run, or give "
            "--debates."
        )
    return kept


async def as_examples(
    rows: list[Row],
    component: Trainable,
    data: Mapping[str, Any],
    folder: Path,
    features: Path,
    *,
    enriched: bool,
    progress: bool,
    skip_unusable: bool = False,
) -> list[Example]:
    """Apply the config's enrichers, and ask the ranker wherever no verdict is stored."""
    to_rank = component.needs_verdicts and not all(row.probabilities for row in rows)
    ranker = getattr(component, "ranker", None) if to_rank else None
    enrichers = [] if enriched else data.get("enrichers", list(data["task"].enrichers))
    sections = data.keys() & {"task", "backends", "debaters", "budget", "input"}
    settings = {key: data[key] for key in sections} | {"judge": ranker, "enrichers": enrichers}
    config = build_parts(settings, folder, ["judge"] if ranker else [])
    found: dict[str, Example] = {}
    lost: dict[str, ItemError] = {}

    async def prepare(row: Row) -> None:
        turns, probabilities = Transcript(row.turns or ()).visible_to(JUDGE), row.probabilities
        try:
            case = await prepared_case(session, row)
            if ranker and not probabilities:
                probabilities = (await checked_verdict(ranker, case, turns)).preference
        except ItemError as error:
            lost[row.id] = error
            return
        found[row.id] = Example(
            item=case.item,
            gold=row.gold,
            references=row.references,
            targets=row.targets,
            turns=tuple(turn for turn in turns if turn.argues),
            probabilities=probabilities,
        )

    cache = features / CALLS_FILE if ranker or data.get("enrichers") else None
    with closing(Database(None, write=True)) as scratch:
        async with open_session(config, scratch, features, cache) as session:
            # In its future place, the component is handed its columns and any lettering it needs.
            place: Any = {"judge" if isinstance(component, Judge) else "explainer": component}
            session = replace(session, config=replace(config, **place))
            await finish_all(session, rows, prepare, progress=progress, doing="Preparing")
    if lost and not skip_unusable:
        raise UsageError(
            f"{len(lost):,} labelled rows can't be trained on: {first_few(lost)}. "
            f"The first: {next(iter(lost.values()))}"
        )
    return [found[row.id] for row in rows if row.id in found]
