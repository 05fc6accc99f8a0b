"""The runs and files whose explanations are rated, and the items that they explain."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from debate.errors import UsageError, first_few, suggest
from debate.evaluation.systems.content import Content
from debate.evaluation.systems.entries import (
    Scorable,
    checked_rows,
    explanation_of,
    is_run,
    shared_ids,
)
from debate.evaluation.systems.labels import pick_category
from debate.media.files import local_path
from debate.records.items import Row
from debate.store.run import Run
from debate.tasks.task import Task

Sources = Run | str | Path | Iterable[Run | str | Path] | Mapping[str, Scorable]
"""A mapping gives them names."""

MAX_SOURCES = 10


@dataclass
class Writer:
    """One source of explanations."""

    texts: dict[str, str]
    """By id. An item that it did not explain has an empty one."""
    rows: dict[str, Row]
    """What it knows of the items."""
    models: set[str] = field(default_factory=set)
    """The models that wrote them, where that is known."""
    task: Task | None = None


def read_writers(sources: Sources, columns: Sequence[str], task: str | None) -> dict[str, Writer]:
    """With `columns`, each of them in each source is a writer of its own."""
    named, writers = _named(sources), {}
    for name, source in named.items():
        writer = _from_run(Run(source), task) if is_run(source) else _from_file(source, task)
        if not columns:
            writers[name] = writer
        for column in columns:
            texts = {id: (row.value(column) or "").strip() for id, row in writer.rows.items()}
            known = {column for row in writer.rows.values() for column in row.columns}
            if not any(texts.values()):
                raise UsageError(f"{name} has no text under '{column}'. {suggest(column, known)}")
            own = Writer(texts, writer.rows, task=writer.task)
            writers[f"{name}: {column}" if len(named) > 1 else column] = own
    for name, writer in writers.items():
        if not any(writer.texts.values()):
            raise UsageError(
                f"{name} has no explanations. If they are not under `explanation`, name their "
                "column with --column."
            )
    return writers


def line_up(writers: Sequence[Writer], given: Sequence[Row], limit: int | None) -> list[Row]:
    """The items that some writer explains. Each writer's texts are put under those items' ids."""
    items: dict[str, Row] = {}
    for writer in writers:
        same = _shared_ids(writer.rows, items)
        for id, row in writer.rows.items():
            known = items.setdefault(same[id], row.model_copy(update={"id": same[id]}))
            if known.text and row.text and known.text != row.text and not given:
                raise UsageError(
                    f"The sources have different texts for the id '{id}'. Rate them apart, or "
                    "give the right items with --items."
                )
            if not _is_shown(known):
                items[known.id] = row.model_copy(update={"id": known.id})
        writer.texts = {same.get(id, id): text for id, text in writer.texts.items() if text}
    by_id = {row.id: row for row in given}
    for id, partner in _shared_ids(items, by_id).items():
        items[id] = by_id.get(partner, items[id]).model_copy(update={"id": id})
    rows = [row for row in items.values() if any(row.id in w.texts for w in writers)][:limit]
    if unknown := [row.id for row in rows if not _is_shown(row)]:
        raise UsageError(
            f"The rater must see what is explained, and {len(unknown):,} items "
            f"({first_few(unknown)}) have no text, image or caption. "
            "Give a file that has them with --items."
        )
    return rows


def _shared_ids(*sides: Mapping[str, Row]) -> dict[str, str]:
    return shared_ids(*({id: Content.of(row) for id, row in side.items()} for side in sides))


def _is_shown(row: Row) -> bool:
    return bool(row.text.strip() or row.image or row.context)


def _named(sources: Sources) -> Mapping[str, Scorable]:
    if isinstance(sources, Mapping):
        return sources
    named: dict[str, Scorable] = {}
    for source in [sources] if isinstance(sources, Run | str | Path) else sources:
        if not isinstance(source, Run | str | Path):
            raise UsageError("Rows from Python need a name, as in rate({'mine': rows}).")
        name, path = "", source
        if isinstance(source, str) and not Path(source).exists():
            name, _, path = source.partition("=") if "=" in source else ("", "", source)
        place = (path.path if isinstance(path, Run) else Path(path)).resolve()
        name = name or (place.name if place.is_dir() else place.stem)
        if name in named:
            raise UsageError(f"Two sources are named '{name}'. Name each, as in NAME=PATH.")
        named[name] = path
    return named


def _from_run(run: Run, task: str | None) -> Writer:
    run = run.only(pick_category((each.name for each in run.tasks), task))
    writer = Writer({}, {}, _models(run), run.task)
    for row, result in run.records():
        seen = {"text": row.text or result.text or "", "context": row.context | result.context}
        files = row.with_images(local_path(run.path, name) for name in row.images)
        writer.rows[row.id] = files.model_copy(update=seen | {"turns": None})
        writer.texts[row.id] = explanation_of(row, result)
    return writer


def _from_file(source: Any, task: str | None) -> Writer:
    rows = list(checked_rows(source))
    if len(names := {row.task for row in rows if row.task}) > 1:
        name = pick_category(sorted(names), task)
        rows = [row for row in rows if row.task == name]
    texts = {row.id: explanation_of(row, row.verdict) for row in rows}
    return Writer(texts, {row.id: row for row in rows})


def _models(run: Run) -> set[str]:
    """Those of its explainer, or else of the debaters whose arguments stand as explanations."""
    config = run.meta["config"]
    if not config.get("explainer"):
        config = run.meta.get("debate", config)
    agents = [config["explainer"]] if config.get("explainer") else config["debaters"]
    backends = config["backends"]
    first = next((each.get("backend") for each in config["debaters"]), None)
    # A trained writer has no backend. A null one is the first debater's, or the first listed.
    default = first or next(iter(backends), None)
    names = {agent["backend"] or default for agent in agents if "backend" in agent}
    return {model for name in names if (model := backends.get(name, {}).get("model"))}
