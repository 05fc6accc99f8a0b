"""The commands `run`, `judge`, `demo` and `init`, from Python."""

from collections.abc import Iterator
from pathlib import Path

from debate.config import (
    DEFAULT_PRESET,
    ConfigSource,
    Overrides,
    build_config,
    load_config,
    read_config,
)
from debate.errors import UsageError
from debate.estimating import Estimate, estimate_rows
from debate.items import Row
from debate.reading.rows import Source, read_rows
from debate.registry import lookup
from debate.runner import run_rows
from debate.runs import Run
from debate.sync import blocking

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
) -> Run:
    """Debate and judge an image, a folder, a file of rows, or dicts. Calling again resumes.

    `limit` takes the first rows, and `sample` a seeded pilot. `cache` shares calls between runs.
    """
    loaded = load_config(config, overrides)
    return await run_rows(
        read_rows(source, loaded.input, to_debate=True),
        loaded,
        Path(out) if out else default_folder(source),
        limit=limit,
        sample=sample,
        cache=Path(cache) if cache else None,
        progress=progress,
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
    if Path(out).resolve() == run.path.resolve():
        raise UsageError("The new verdicts need a folder of their own. Choose another -o.")
    data, folder = read_config(config)
    # An override of the task starts from the run's own, and not from the default one.
    data, _ = read_config({"task": {"extends": run.meta["config"]["task"]}} | data, overrides)
    return await run_rows(
        stored_debates(run),
        build_config(data, folder, judge_only=True),
        Path(out),
        limit=limit,
        cache=Path(cache) if cache else None,
        progress=progress,
        meta={"debate": run.meta.get("debate", run.meta["config"])},
    )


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
dry_run = blocking(adry_run)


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


def stored_debates(run: Run) -> Iterator[Row]:
    """A run's rows, each with its debate, its verdict and what its enrichers added."""
    for row, result in run.records():
        if result.turns is None:
            why = result.reason or "It is pending."
            problem = f"{run.path} has no finished debate for it. {why}"
            yield row if row.turns is not None else row.model_copy(update={"problem": problem})
            continue
        stored = {
            "text": row.text if result.text is None else result.text,
            "context": row.context | result.context,
            "turns": result.turns,
            "probabilities": result.probabilities,
            "usage": result.debate_usage,
        }
        if row.image and not Path(row.image).is_file():
            stored["problem"] = (
                f"There is no image at {row.image}. If it has moved, repeat the `debate run` that "
                f"made {run.path}, which then makes no new call."
            )
        yield row.model_copy(update=stored)
