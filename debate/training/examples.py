"""Rows made into examples, just as a run would present them to the component."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from debate.agents.base import Judge, JudgeOption
from debate.agents.case import Case
from debate.config.loader import build_config
from debate.engine.runner import run_rows
from debate.errors import UsageError
from debate.evaluation.systems.entries import some
from debate.evaluation.systems.labels import unknown_gold_error
from debate.records.items import Example, Item, Row
from debate.records.transcript import Transcript
from debate.records.verdict import Verdict
from debate.tasks.task import Task
from debate.training.trainable import Trainable

CALLS_FILE = "calls.sqlite"


class _Witness(Judge):
    """Stands where the component will stand, and notes what it is given."""

    ranker: JudgeOption | None = None
    _seen: dict[str, Example] = {}

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        probabilities = case.stored_probabilities
        if self.ranker and not probabilities:
            probabilities = (await self.ranker.decide(case, transcript)).preference
        self._seen[case.item.id] = Example(
            item=case.item, turns=transcript, probabilities=probabilities
        )
        return Verdict()


def labelled(rows: list[Row], component: Trainable, task: Task) -> list[Row]:
    """The rows that it can learn from, with each gold label as the task spells it."""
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
            f"{len(ids):,} of the {len(kept):,} labelled rows have no stored debate: {some(ids)}. "
            "Finish `debate run` on them and train on that run, or give --debates."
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
) -> list[Example]:
    """Apply the config's enrichers, and ask the ranker wherever no verdict is stored."""
    to_rank = component.needs_verdicts and not all(row.probabilities for row in rows)
    evidence = [x for x in component.evidence if any(row.value(x) for row in rows)]
    witness = _Witness(
        ranker=getattr(component, "ranker", None) if to_rank else None, evidence=tuple(evidence)
    )
    enrichers = [] if enriched else data.get("enrichers", list(data["task"].enrichers))
    kept = {key: data[key] for key in data.keys() & {"task", "backends", "debaters", "budget"}}
    config = build_config(
        kept | {"judge": witness, "enrichers": enrichers}, folder, judge_only=True
    )
    with TemporaryDirectory() as scratch:
        run = await run_rows(
            (row.model_copy(update={"turns": row.turns or ()}) for row in rows),
            config,
            Path(scratch),
            cache=features / CALLS_FILE if to_rank or data.get("enrichers") else None,
            progress=progress and to_rank,
        )
        lost = {row.id: result for row, result in run.records() if row.id not in witness._seen}
    if lost:
        first = next(iter(lost.values())).reason or "The budget is spent."
        raise UsageError(
            f"{len(lost):,} labelled rows can't be trained on: {some(lost)}. The first: {first}"
        )
    return [
        witness._seen[row.id].model_copy(
            update={"gold": row.gold, "references": row.references, "targets": row.targets}
        )
        for row in rows
    ]
