"""`sweep`: many configs over one input, with one cache."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from debate.config import Config, Overrides, build_config, read_config
from debate.errors import DebateError, UsageError
from debate.estimating import estimate_rows
from debate.evaluation.comparing import Comparison, Contender, compare_contenders
from debate.evaluation.entries import read_gold
from debate.evaluation.gold import gold_options
from debate.evaluation.manifest import write_manifest
from debate.evaluation.marking import Marking
from debate.evaluation.spelling import unknown_gold_error
from debate.evaluation.sweep_plan import PlannedRun, SweepFile, plan
from debate.evaluation.sweep_training import Trainee, check_counts
from debate.function_backend import FunctionBackend
from debate.items import Item, Row
from debate.reading.rows import Source, read_rows
from debate.runner import run_rows
from debate.sync import blocking
from debate.task import Task
from debate.text import printable
from debate.training.debates import read_debates, with_debates
from debate.training.gathering import gather
from debate.validation import read_yaml, validate

CACHE_FILE = "cache.sqlite"


async def asweep(
    file: str | Path | Mapping[str, Any],
    *,
    out: str | Path | None = None,
    input: Source | None = None,
    overrides: Overrides = (),
    limit: int | None = None,
    cache: str | Path | None = None,
    gold: Source | None = None,
    forced: bool = False,
    all_pairs: bool = False,
    progress: bool = True,
) -> Comparison:
    """Run every config of a sweep file, or of a mapping with its keys, and compare the runs.

    Calling again resumes. `overrides` change the base config.
    """
    sweep, here, folder = _load(file, out)
    source = _source(sweep, here, input)
    runs = plan(sweep)
    in_file = isinstance(sweep.config, Path)
    base_source = here / sweep.config if isinstance(sweep.config, Path) else sweep.config
    base, base_folder = read_config(base_source, overrides)

    paths = base_folder if in_file else here
    calls = Path(cache) if cache else folder / CACHE_FILE
    stored = [here / file for file in sweep.train.debates] if sweep.train else []

    debates: dict[str, dict[str, Row]] = {}

    def trainee_of(run: PlannedRun) -> Trainee:
        data = base
        for changes in run.changes:
            data, _ = read_config(data, changes)
        return Trainee(data, paths)

    def rows_for(config: Config) -> Iterable[Row]:
        rows = read_rows(source, config.input, to_debate=True)
        if not stored:
            return rows
        if config.task.name not in debates:
            debates[config.task.name] = read_debates(stored, config.task)
        return with_debates(list(rows), debates[config.task.name])

    gold_rows = None if gold is None else read_gold(gold, gold_options(base, ())[0])
    functions: dict[tuple[str, str, str], object] = {}
    for run in runs:
        with _naming(run):
            trainee = trainee_of(run)
            if trainee.needs_training and not sweep.train:
                raise UsageError("Its judge has no checkpoint. Add `train: {data: PATH}`.")
            config = build_config(trainee.with_stand_in, paths)
            _check_functions_differ(config, functions)
            if gold_rows is None:
                _check_gold(config.task, islice(read_rows(source, config.input), limit))
            await estimate_rows(rows_for(config), config, limit=limit)
    splits = {"input": source, "train": here / sweep.train.data if sweep.train else []}
    for split, counts in sweep.expect.items():
        check_counts(split, gather(splits[split], config.task, config.input), config.task, counts)
    labelled = {
        row.id: row.gold is not None for row in islice(read_rows(source, config.input), limit)
    }
    if gold_rows is None and not any(labelled.values()):
        raise UsageError(
            "The input has no labels, so the sweep would have nothing to score. Give --gold."
        )

    write_manifest(folder, [run.member for run in runs])
    for number, run in enumerate(runs, 1):
        if progress:
            print(printable(f"Run {number} of {len(runs)}: {run.member.name}"), file=sys.stderr)
        with _naming(run, some_ran=number > 1):
            trainee = trainee_of(run)
            data, own = trainee.data, folder / run.member.folder
            if sweep.train and trainee.needs_training:
                data = await trainee.trained(sweep.train, here, own, calls, progress)
            config = build_config(data, paths)
            done = await run_rows(
                rows_for(config), config, own, limit=limit, cache=calls, progress=progress
            )
        if progress and done.summary and (budget := done.summary.stopped_by):
            print(f"Its budget is spent. To go on, raise budget.{budget}.", file=sys.stderr)
    members = (run.member for run in runs)
    return await compare_contenders(
        [Contender(m.name, folder / m.folder, m.variant, m.seed) for m in members],
        # One grader for all the runs, so that none marks its own answers more kindly.
        Marking(gold_rows, forced=forced, config=base_source or {}, overrides=overrides),
        all_pairs=all_pairs,
        only=labelled,
    )


sweep = blocking(asweep)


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


def _check_gold(task: Task, rows: Iterable[Row]) -> None:
    unknown = [
        row.gold
        for row in rows
        if row.gold and task.label_for(row.gold, Item(id=row.id, options=row.options)) is None
    ]
    if unknown:
        raise unknown_gold_error(task, unknown)


def _load(
    file: str | Path | Mapping[str, Any], out: str | Path | None
) -> tuple[SweepFile, Path, Path]:
    """The sweep, the folder that its paths start from, and the folder for its runs."""
    if not isinstance(file, Mapping):
        path = Path(file)
        sweep = validate(SweepFile, read_yaml(path), "")
        return sweep, path.parent, Path(out or Path("runs") / path.stem)
    if out is None:
        raise UsageError("A sweep from Python needs a folder for its runs. Pass out='runs/NAME'.")
    return validate(SweepFile, file, ""), Path(), Path(out)


def _source(sweep: SweepFile, here: Path, given: Source | None) -> Source:
    if given is not None:
        # Every run reads the rows again.
        return list(given) if isinstance(given, Iterator) else given
    if sweep.input is None:
        raise UsageError("The sweep has no input. Add `input: PATH` to it, or give --input.")
    return here / sweep.input


@contextmanager
def _naming(run: PlannedRun, *, some_ran: bool = False) -> Iterator[None]:
    try:
        yield
    except DebateError as error:
        error.args = (f"In the run '{run.member.name}': {error}",)
        error.some_ran |= some_ran
        raise
