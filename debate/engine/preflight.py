"""Checks of the staged rows against the config, before any call."""

import logging
from collections.abc import Iterable, Iterator
from itertools import islice

from debate.agents.base import Debater, Enricher
from debate.agents.case import text_only_error
from debate.engine.session import Session
from debate.errors import UsageError, suggest
from debate.inputs.columns import names_image
from debate.inputs.gold import gold_remarks
from debate.inputs.image_paths import is_url
from debate.records.items import GOLD_PREFIX, Row
from debate.store.writer import Store
from debate.util.text import printable

SAMPLED_ROWS = 100

log = logging.getLogger("debate")


def check_rows(session: Session, store: Store) -> None:
    """Refuse what can't work, and say what may not be meant."""
    check_images(session, store.chosen_rows())
    _check_explainer(session, store.chosen_rows())
    _check_columns(session, store.chosen_rows())
    if session.config.takes_input:
        for remark in _remarks(session, list(islice(store.chosen_rows(), SAMPLED_ROWS))):
            log.warning(printable(remark))
        for remark in gold_remarks(session.config.tasks, store.chosen_rows()):
            log.warning(printable(remark))


def _remarks(session: Session, rows: list[Row]) -> Iterable[str]:
    if any(row.turns is not None for row in rows):
        yield "Rows that bring `turns` are only judged. Remove that column to debate them again."
    named = {name.casefold() for name in (*session.task_columns, *session.evidence_columns)}
    named |= {task.gold.casefold() for task in session.config.tasks if task.gold}
    cells = [
        cell
        for row in rows
        for name, value in row.columns.items()
        if name.casefold() not in named and not name.casefold().startswith(GOLD_PREFIX)
        for cell in _texts_in(name, value)
    ]
    unread = {
        "text": [name for name, value in cells if " " in value and not names_image(value)],
        "image": [name for name, value in cells if names_image(value) or is_url(value)],
    }
    if not session.config.input.images:
        del unread["image"]
    for field, names in unread.items():
        if names and not any(getattr(row, field) for row in rows):
            yield (
                f"The rows have no {field}, and no model sees the column '{names[0]}'. "
                f"If that is the {field}, add: --set 'input.columns.{field}={names[0]}'"
            )


def _texts_in(path: str, value: object) -> Iterator[tuple[str, str]]:
    """Yield each text that a cell holds, however nested, with its dotted path."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for step, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts_in(f"{path}.{step}", part)


def check_images(session: Session, rows: Iterable[Row]) -> None:
    config = session.config
    captioners = [enricher for enricher in config.enrichers if enricher.describes_image]
    to_debate = (row for row in rows if row.turns is None)
    _check_sight(session, captioners or config.debaters, to_debate)


def _check_explainer(session: Session, rows: Iterable[Row]) -> None:
    """Refuse a blind explainer, which must look even at rows that bring their debates."""
    config = session.config
    if config.explainer and not any(enricher.describes_image for enricher in config.enrichers):
        _check_sight(session, [config.explainer], rows)


def _check_sight(
    session: Session, viewers: Iterable[Enricher | Debater], rows: Iterable[Row]
) -> None:
    gateways = (session.gateways[name] for viewer in viewers for name in viewer.image_backends())
    blind = next((gateway for gateway in gateways if not gateway.capabilities.images), None)
    if blind and any(row.image and "caption" not in row.context for row in rows):
        raise text_only_error(blind.name)


def _check_columns(session: Session, rows: Iterable[Row]) -> None:
    missing = session.task_columns | session.config.evidence(required=True)
    seen: set[str] = set()
    for row in rows if missing else ():
        seen |= row.columns.keys()
        missing -= row.values(missing, keep_empty=True).keys()
        if not missing:
            return
    for name in sorted(missing):
        raise UsageError(
            f"The config names the column '{name}', which no row has. {suggest(name, seen)}"
        )
