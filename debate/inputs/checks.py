"""Telling from an input's first rows that it would be misread."""

import logging
import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from debate.errors import UsageError, suggest
from debate.inputs.columns import Plan, header_key
from debate.inputs.exports import is_export
from debate.inputs.options import LOOKAHEAD_ROWS, InputOptions
from debate.inputs.row_builder import RowBuilder, mapping_hint
from debate.records.items import Row
from debate.util.text import printable, valid_unicode

Records = Iterator[Mapping[str, Any] | Row]

_ID_LIKE = re.compile(r"(.+_)?(id|uid|uuid|idx)(_.+)?")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")
_EXACT_IN_A_SPREADSHEET = 1e15


def with_checked_headers(
    records: Records, builder: RowBuilder, options: InputOptions, name: str, needed: set[str]
) -> Records:
    """Refuse at once an input whose first rows all lack a column that is needed."""
    missing, usable = options.headers(), needed <= {"id"}
    seen: dict[str, None] = {}
    head = []
    for record in islice(records, LOOKAHEAD_ROWS):
        head.append(record)
        if isinstance(record, Row) or is_export(record):
            return chain(head, records)
        seen |= dict.fromkeys(record)
        keys, plan = set(map(header_key, record)), builder.plan(record)
        missing = [header for header in missing if header_key(header) not in keys]
        usable = usable or not needed.isdisjoint(plan.fields)
        if usable and not missing:
            for doubt in _doubts(record, plan, options, name, needed):
                logging.getLogger("debate").warning(printable(doubt))
            break
    if head and missing:
        raise UsageError(
            f"input.columns names '{missing[0]}', but {name} has no such column. "
            + suggest(missing[0], map(valid_unicode, seen))
        )
    if head and not usable:
        raise UsageError(
            f"{name} has no column named text or image. {mapping_hint(tuple(seen))} "
            "If a table has no header, set input.header=false, and name its columns by number."
        )
    return chain(head, records)


def _doubts(
    record: Mapping[str, Any], plan: Plan, options: InputOptions, name: str, needed: set[str]
) -> Iterator[str]:
    if "id" in needed and not ("id" in plan.headers or "id" in options.columns or plan.layout):
        keys = [header for header in plan.others if _ID_LIKE.fullmatch(header_key(header))]
        remedy = "Rename its key to id, or in a gold file name it: --set input.columns.id="
        if keys and "text" not in plan.headers:
            raise UsageError(f"{name} has no column named id to join on. {remedy}{keys[0]}")
        if not plan.fields & {"text", "image"}:
            yield f"{name} has no id or text, so rows are joined by their number. {remedy}HEADER"
    id = record.get(plan.headers.get("id", ""))
    if (isinstance(id, float) and id >= _EXACT_IN_A_SPREADSHEET) or _ROUNDED.fullmatch(str(id)):
        yield f"The id {id} in {name} may have lost its last digits. Store long ids as text."


def with_links_counted(rows: Iterator[Row]) -> Iterator[Row]:
    """Warn once of all the rows whose pictures can't be had, which is before any call."""
    count, problem = 0, None
    for row in rows:
        if row.problem_field == "image":
            count, problem = count + 1, problem or row.problem
        yield row
    if count:
        warning = f"Rows whose pictures can't be had: {count:,}. {problem}"
        logging.getLogger("debate").warning(printable(warning))
