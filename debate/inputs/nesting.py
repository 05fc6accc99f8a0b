"""Bringing what a record nests up to the level of rows and columns."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from debate.errors import ItemError
from debate.inputs.checks import Records
from debate.inputs.row_builder import RowBuilder
from debate.inputs.values import structured
from debate.records.items import Row

_ABSENT = object()


def flattened(records: Records, builder: RowBuilder, headers: Sequence[str]) -> Records:
    """One record for each row, with a column for each dotted path among `headers`."""
    paths = [header for header in headers if "." in header]
    head = list(islice(records, 2))
    if not head or isinstance(first := head[0], Row):
        return chain(head, records)
    plan = builder.plan(_with_paths(first, paths))
    is_no_row = len(head) == 1 and plan.layout is None and plan.fields <= {"id"}
    if is_no_row and (inside := _wrapped_rows(first)):
        head, plan = inside, builder.plan(_with_paths(inside[0], paths))
    layout = plan.layout
    if layout is None and not paths:
        return chain(head, records)

    def each_row() -> Iterator[Mapping[str, Any] | Row]:
        for record in chain(head, records):
            if isinstance(record, Row):
                yield record
            elif layout and builder.plan(whole := _with_paths(record, paths)).layout is layout:
                yield from (_with_paths(part, paths) for part in layout.unpack(whole))
            else:
                yield _with_paths(record, paths)

    return each_row()


def _wrapped_rows(record: Mapping[str, Any]) -> list[Any] | None:
    """The rows in a file such as `{"name": ..., "examples": [{...}, ...]}`."""
    lists = [
        value
        for value in record.values()
        if isinstance(value, list) and value and all(isinstance(part, dict) for part in value)
    ]
    return lists[0] if len(lists) == 1 else None


def _with_paths(record: Mapping[str, Any], paths: Sequence[str]) -> Mapping[str, Any]:
    found = {path: _at(record, path) for path in paths if path not in record}
    found = {path: value for path, value in found.items() if value is not _ABSENT}
    return {**record, **found} if found else record


def _at(value: Any, path: str) -> Any:
    """The value at a path such as `answers.text.0`. A table's cell may hold it as JSON."""
    for step in path.split("."):
        if isinstance(value, str):
            try:
                value = structured(path, value)
            except ItemError:
                return _ABSENT
        if isinstance(value, Mapping) and step in value:
            value = value[step]
        elif isinstance(value, list | tuple) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return _ABSENT
    return value
