"""A second run that is set beside the first, and joined to it by its items' content."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from debate.records.calls import digest
from debate.records.items import Row
from debate.records.result import Result
from debate.store.database import Database
from debate.store.run import Run


class OtherRun:
    """Finds the item in a second run that has the same content as one of the first run's."""

    def __init__(self) -> None:
        self._last_result = 0
        self._labels: dict[str, dict[str, str | None]] = defaultdict(dict)
        self._asked_by: dict[str, set[str]] = defaultdict(set)

    def read_new(self, database: Database) -> set[str]:
        """Take in its new results. It returns the first run's ids that they may match."""
        affected: set[str] = set()
        for number, task, stored, media, label, text in database.stream(
            "SELECT results.rowid, task, row, image_sha256, json_extract(result, '$.label'), "
            "json_extract(result, '$.text') FROM results JOIN items ON id = item "
            "WHERE results.rowid > ? ORDER BY 1",
            [self._last_result],
        ):
            self._last_result, row = number, Row.model_validate_json(stored)
            for key in _keys(task, row, text, media):
                self._labels[key][row.id] = label
                affected.update(self._asked_by.get(key, ()))
        return affected

    def match(
        self, task: str, row: Row, result: Result, media: str | None
    ) -> tuple[str, str | None] | None:
        """The id and the label of the same item there. Among reposts, it prefers the same id."""
        keys = _keys(task, row, result.text, media)
        for key in keys:
            self._asked_by[key].add(row.id)
        found = [labels for key in keys if (labels := self._labels.get(key))]
        same_id = [(row.id, labels[row.id]) for labels in found if row.id in labels]
        return next(iter(same_id or [next(iter(labels.items())) for labels in found]), None)


def _keys(task: str, row: Row, enriched_text: str | None, media: str | None) -> list[str]:
    """Hash an item with its own text and with its enrichers', which `debate judge` stores."""
    pictures = media or (row.image and row.id)
    texts = [row.text] if enriched_text is None else [row.text, enriched_text]
    return [digest([task, text, pictures, row.options]) for text in texts]


def run_names(runs: Sequence[Run]) -> list[str]:
    """Name runs by their folders, with as many parent folders as it takes to tell them apart."""
    paths = [run.path.resolve().parts for run in runs]
    depth = 1
    while len({path[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    return [Path(*path[-depth:]).as_posix() for path in paths]
