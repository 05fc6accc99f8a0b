"""What a sweep's runs share, and the checks that come before its first call."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from debate.backends.function import FunctionBackend
from debate.components.base import backend_names
from debate.components.description import describe
from debate.config.loader import read_config
from debate.config.resolved import Config
from debate.engine.dry_run import estimate_rows
from debate.errors import DebateError, UsageError
from debate.evaluation.comparisons.cross_play import check_installed
from debate.evaluation.systems.content import Content, Contents
from debate.inputs.gold import unknown_gold, unknown_gold_error
from debate.inputs.rows import Source, read_rows
from debate.records.items import Row
from debate.store.export_rows import gold_label
from debate.sweeps.plan import PlannedRun, SweepFile
from debate.sweeps.trainee import Trainee
from debate.tasks.task import Task
from debate.training.debates import gather, read_debates, with_debates


@dataclass
class Setup:
    sweep: SweepFile
    here: Path
    """Where the sweep's own paths start."""
    source: Source
    limit: int | None
    base: dict[str, Any]
    paths: Path
    """Where the base config's paths start."""
    _debates: dict[str, dict[str, Row]] = field(default_factory=dict)

    def trainee(self, run: PlannedRun) -> Trainee:
        data = self.base
        for changes in run.changes:
            data, _ = read_config(data, changes)
        return Trainee(data, self.paths)

    def rows(self, config: Config) -> Iterable[Row]:
        rows = read_rows(self.source, config.input, to_debate=True)
        if not (self.sweep.train and self.sweep.train.debates):
            return rows
        if config.task.name not in self._debates:
            stored = [self.here / file for file in self.sweep.train.debates]
            self._debates[config.task.name] = read_debates(stored, config.task)
        return with_debates(list(rows), self._debates[config.task.name])

    async def check(self, runs: list[PlannedRun], *, gold: list[Row] | None) -> Contents:
        """Refuse what would fail later. Returns the items that are to be run."""
        functions: dict[tuple[str, str, str], object] = {}
        judges: set[str] = set()
        for run in runs:
            with naming(run):
                trainee = self.trainee(run)
                if trainee.needs_training and not self.sweep.train:
                    raise UsageError("Its judge has no checkpoint. Add `train: {data: PATH}`.")
                config = trainee.untrained_config()
                _check_functions_differ(config, functions)
                if run.member.players:
                    _check_match(config, judges)
                rows = list(islice(read_rows(self.source, config.input), self.limit))
                # Categories are refused here, since they have no score in common.
                task = config.policy or config.task
                _check_gold(task, rows if gold is None else gold)
                await estimate_rows(self.rows(config), config, limit=self.limit)
        train: Source = self.here / self.sweep.train.data if self.sweep.train else []
        for split, counts in self.sweep.expect.items():
            found = gather(train if split == "train" else self.source, task, config.input)
            _check_counts(split, found, task, counts)
        return {row.id: Content.of(row, task.columns) for row in rows}


@contextmanager
def naming(run: PlannedRun, *, some_ran: bool = False) -> Iterator[None]:
    try:
        yield
    except DebateError as error:
        error.args = (f"In the run '{run.member.name}': {error}",)
        error.some_ran |= some_ran
        raise


def _check_functions_differ(config: Config, seen: dict[tuple[str, str, str], object]) -> None:
    """Two functions that the shared cache can't tell apart would get each other's replies."""
    for name, backend in config.backends.items():
        if isinstance(backend, FunctionBackend):
            key = (name, backend.model, backend.revision)
            if seen.setdefault(key, backend.function) != backend.function:
                raise UsageError(
                    f"Its backend '{name}' has the same code as another run's, and they would "
                    "share cached replies. Give each backend its own name."
                )


def _check_match(config: Config, judges: set[str]) -> None:
    """Ratings take sides to argue, and one judge for all the matches."""
    check_installed()
    if config.tasks[0].labels == "open":
        raise UsageError("Cross-play needs labels or options, so that debaters have sides to win.")
    names = sorted(str(name or config.default_backend) for name in backend_names(config.judge))
    judges.add(json.dumps([describe(config.judge), names]))
    if len(judges) > 1:
        raise UsageError(
            "Its judge follows its first debater, and would differ between the matches. "
            "Give the base config a judge with a backend: judge: {name: llm, backend: NAME}"
        )


def _check_gold(task: Task, rows: list[Row]) -> None:
    """Refuse a sweep with no gold to score by. Each run names a few unknown labels itself."""
    own = [(each, each.with_own_gold(row)) for each in (task, *task.categories()) for row in rows]
    labelled = [(each, row) for each, row in own if row.gold is not None]
    if not labelled:
        raise UsageError(
            "There are no labels, so the sweep would have nothing to score. Give --gold."
        )
    if all(unknown_gold(*each) is not None for each in labelled):
        raise unknown_gold_error(
            task, list({row.id: str(row.gold) for _, row in labelled}.values())
        )


def _check_counts(split: str, rows: Iterable[Row], task: Task, expected: dict[str, int]) -> None:
    found = Counter(gold_label(task, row) or "unlabelled" for row in rows)
    if found != Counter(expected):
        have, want = (", ".join(f"{n:,} {x}" for x, n in c.items()) for c in (found, expected))
        raise UsageError(
            f"The sweep expects {want} in its {split} rows, which have {have}. "
            "Check that this is the right split, or remove `expect`."
        )
