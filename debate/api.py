"""The commands `run`, `judge`, `explain`, `erase`, `demo` and `init`, from Python."""

import logging
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from debate.components.description import describe
from debate.components.registry import lookup
from debate.config.defaults import DEFAULT_PRESET
from debate.config.loader import (
    ConfigSource,
    Overrides,
    Part,
    build_parts,
    load_config,
    read_config,
)
from debate.config.resolved import Config
from debate.engine.dry_run import Estimate, estimate_rows
from debate.engine.runner import run_rows
from debate.engine.stored_results import labelled_rows, stored_debates, stored_results
from debate.errors import UsageError
from debate.inputs.folders import is_picture, walk_files
from debate.inputs.rows import Source, read_rows
from debate.records.items import Row
from debate.store.erasing import erase_items, select_items
from debate.store.folder import writing
from debate.store.run import Run, as_run
from debate.util.sync import blocking
from debate.util.text import printable

DEMO_EXAMPLES = "demo"


async def arun(
    source: Source,
    config: ConfigSource = None,
    *,
    overrides: Overrides = (),
    out: str | Path | None = None,
    limit: int | None = None,
    sample: int | None = None,
    cache: str | Path | None = None,
    progress: bool = True,
    wait: bool = True,
) -> Run:
    """Debate and judge rows, and return the run. Calling it again resumes.

    Args:
        source: An image, a folder, a file of rows, a frame, or any iterable of dicts.
        config: The path of a YAML config, or a mapping with the same keys. None is the defaults.
        overrides: Changes to the config, such as `["protocol.rounds=2"]`.
        out: The run's folder. By default it is `runs/` and the input's name.
        limit: Run only this many rows, from the top.
        sample: Run a seeded pilot of this many rows, and project what all would take.
        cache: A file through which runs share their calls, or an earlier run to reuse.
        progress: Show a progress bar on standard error.
        wait: Wait for a provider's batches. Otherwise send them, and leave their items pending.

    Examples:
        >>> import debate
        >>> def model(request):
        ...     return "harmless" if request.choices else "It is a joke about Mondays."
        >>> rows, config = [{"text": "Monday again"}], {"backends": {"mine": model}}
        >>> [row["label"] for row in debate.run(rows, config, out="runs/one", progress=False)]
        ['harmless']
    """
    loaded = load_config(config, overrides)
    folder = Path(out) if out else default_folder(source)
    rows = read_rows(source, loaded.input, to_debate=True, run_folder=folder)
    _check_out(source, folder)
    return await run_rows(
        rows,
        loaded,
        folder,
        limit=limit,
        sample=sample,
        cache=Path(cache) if cache else None,
        progress=progress,
        source=Path(source) if isinstance(source, str | Path) else None,
        wait=wait,
    )


async def ajudge(
    run: Run | str | Path,
    config: ConfigSource = None,
    *,
    out: str | Path,
    overrides: Overrides = (),
    limit: int | None = None,
    cache: str | Path | None = None,
    progress: bool = True,
) -> Run:
    """Put a run's stored debates before the config's judge, as a new run."""
    run = Run(run)
    loaded = _config_for(run, config, overrides, ["enrichers", "judge", "explainer"])
    settings = {"limit": limit, "cache": cache and Path(cache), "progress": progress}
    return await _run_from(run, stored_debates(run), loaded, Path(out), **settings)


async def aexplain(
    source: Run | Source,
    config: ConfigSource = None,
    *,
    overrides: Overrides = (),
    out: str | Path | None = None,
    limit: int | None = None,
    cache: str | Path | None = None,
    progress: bool = True,
) -> Run:
    """Have the config's explainer write reasons, as a new run. Nothing is debated or judged.

    A run or an export keeps its verdicts. Other rows keep their labels, or else count as flagged.
    """
    run = as_run(source)
    source = source.path if isinstance(source, Run) else source
    folder = Path(out or f"{default_folder(source)}-explained")
    settings: dict[str, Any] = {"limit": limit, "cache": cache and Path(cache)}
    settings["progress"] = progress
    if run is not None:
        loaded = _config_for(run, config, overrides, ["explainer"])
        rows = stored_results(run, loaded.tasks)
        return await _run_from(run, rows, loaded, folder, **settings)
    loaded = build_parts(*read_config(config, overrides), ["enrichers", "explainer"])
    given = read_rows(source, loaded.input, to_debate=True, run_folder=folder)
    rows = labelled_rows(given, loaded.tasks)
    _check_out(source, folder)
    return await run_rows(rows, loaded, folder, meta={"labels_given": True}, **settings)


async def adry_run(
    source: Source,
    config: ConfigSource = None,
    *,
    overrides: Overrides = (),
    limit: int | None = None,
    sample: int | None = None,
) -> Estimate:
    """The prompts, calls and cost of a run, without making a call or a folder."""
    loaded = load_config(config, overrides)
    return await estimate_rows(
        read_rows(source, loaded.input, to_debate=True), loaded, limit=limit, sample=sample
    )


async def ademo(
    config: ConfigSource = None,
    *,
    overrides: Overrides = (),
    out: str | Path = "runs/demo",
    limit: int | None = None,
    progress: bool = True,
) -> Run:
    """Run the packaged examples."""
    source = lookup("examples", DEMO_EXAMPLES)
    return await arun(source, config, overrides=overrides, out=out, limit=limit, progress=progress)


demo = blocking(ademo)
run = blocking(arun)
judge = blocking(ajudge)
explain = blocking(aexplain)
dry_run = blocking(adry_run)


def erase(
    run: Run | str | Path,
    ids: Iterable[str] | str = (),
    *,
    where: Mapping[str, str] | Iterable[tuple[str, str]] = (),
) -> list[str]:
    """Remove items from a run, with all that was derived from them, and return their ids.

    `where` picks items by their exported columns, as in `{"author": "u7"}`. A rerun of the same
    input leaves them out. Exports, shared caches, other runs and checkpoints are not touched.
    """
    run = Run(Run(run).path)
    conditions = where.items() if isinstance(where, Mapping) else where
    chosen = select_items(run, [ids] if isinstance(ids, str) else list(ids), conditions)
    with writing(run.path) as database:
        erase_items(database, run, chosen)
    return chosen


def init(preset: str = DEFAULT_PRESET, file: str | Path = "debate.yaml") -> Path:
    """Write a commented config. An existing file is never replaced."""
    content = lookup("presets", preset).read_bytes()
    try:
        with Path(file).open("xb") as opened:
            opened.write(content)
    except FileExistsError:
        raise UsageError(f"{file} exists. Move it away, or choose another -o.") from None
    except OSError as error:
        raise UsageError(f"{file} can't be written: {error.strerror}.") from error
    return Path(file)


def default_folder(source: Source) -> Path:
    if not isinstance(source, str | Path):
        raise UsageError("Rows from Python need a folder for their run. Pass out='runs/NAME'.")
    path = Path(source).resolve()
    return Path("runs") / (path.name if path.is_dir() else path.stem)


def _config_for(
    run: Run, source: ConfigSource, overrides: Overrides, parts: Collection[Part]
) -> Config:
    """Build a config for a stored run. Its task is the run's own, unless it names another."""
    data, folder = read_config(source)
    own = [{"extends": describe(task)} for task in ([run.policy] if run.policy else run.tasks)]
    data, _ = read_config({"task": own if len(own) > 1 else own[0]} | data, overrides)
    config = build_parts(data, folder, parts)
    # A lone task may go by another name. Categories are matched by theirs.
    if len(config.tasks) > 1 or len(run.tasks) > 1:
        for task in config.tasks:
            run.only(task.name)
    return config


async def _run_from(
    run: Run, rows: Iterable[Row], config: Config, out: Path, **settings: Any
) -> Run:
    if out.resolve() == run.path.resolve():
        raise UsageError("The new results need a folder of their own. Choose another -o.")
    meta = {"debate": run.meta.get("debate", run.meta["config"])}
    return await run_rows(rows, config, out, meta=meta, **settings)


def _check_out(source: Source, out: Path) -> None:
    """Refuse a run's folder that would hide some of the input, since runs are never read."""
    if not (isinstance(source, str | Path) and Path(source).is_dir()) or Run.is_at(out):
        return
    if not out.resolve().is_relative_to(Path(source).resolve()):
        return
    if out.is_dir() and any(map(is_picture, walk_files(out))):
        raise UsageError(
            f"{out} holds images of the input, and a run's folder is never read as input. "
            "Choose another -o."
        )
    logging.getLogger("debate").warning(
        printable(f"The run {out} is inside the input folder. Its files are not read as input.")
    )
