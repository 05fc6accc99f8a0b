"""`sweep`: many configs over one input, with one cache."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from debate.config.loader import Overrides, build_config, read_config
from debate.engine.runner import run_rows
from debate.errors import UsageError
from debate.evaluation.comparisons.api import Comparison, compare_contenders
from debate.evaluation.comparisons.manifest import write_manifest
from debate.evaluation.systems.entries import checked_rows
from debate.evaluation.systems.gold import gold_options
from debate.evaluation.systems.marks import Marking
from debate.inputs.rows import Source
from debate.sweeps.plan import SweepFile, plan
from debate.sweeps.setup import Setup, naming
from debate.util.sync import blocking
from debate.util.text import printable
from debate.util.yaml_files import read_yaml, validate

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
    base_source = here / sweep.config if isinstance(sweep.config, Path) else sweep.config
    base, base_folder = read_config(base_source, overrides)
    paths = base_folder if isinstance(sweep.config, Path) else here
    setup = Setup(sweep, here, source, limit, base, paths)
    gold_rows = None if gold is None else list(checked_rows(gold, gold_options(base, ())[0]))
    items = await setup.check(runs, gold=gold_rows)

    calls = Path(cache) if cache else folder / CACHE_FILE
    write_manifest(folder, [run.member for run in runs])
    for number, run in enumerate(runs, 1):
        if progress:
            print(printable(f"Run {number} of {len(runs)}: {run.member.name}"), file=sys.stderr)
        with naming(run, some_ran=number > 1):
            trainee = setup.trainee(run)
            data, own = trainee.data, folder / run.member.folder
            if sweep.train and trainee.needs_training:
                data = await trainee.trained(sweep.train, here, own, calls, progress)
            config = build_config(data, paths)
            done = await run_rows(
                setup.rows(config), config, own, limit=limit, cache=calls, progress=progress
            )
        if progress and done.summary and (budget := done.summary.stopped_by):
            print(f"Its budget is spent. To go on, raise budget.{budget}.", file=sys.stderr)
    return await compare_contenders(
        [run.member.contender(folder) for run in runs],
        # One grader for all the runs, so that none marks its own answers more kindly.
        Marking(gold_rows, forced=forced, config=base_source or {}, overrides=overrides),
        all_pairs=all_pairs,
        only=items,
    )


sweep = blocking(asweep)


def _load(
    file: str | Path | Mapping[str, Any], out: str | Path | None
) -> tuple[SweepFile, Path, Path]:
    """The sweep, the folder that its paths start from, and the folder for its runs."""
    if not isinstance(file, Mapping):
        path = Path(file)
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Give a sweep file, and the items with --input.")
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
