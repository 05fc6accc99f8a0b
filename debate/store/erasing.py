"""Removing items from a run's folder, so that no byte of them is left."""

import hashlib
import json
from collections.abc import Collection, Iterable
from contextlib import closing
from pathlib import Path

from debate.errors import StorageError, UsageError, suggest
from debate.records.items import Row
from debate.records.result import Result
from debate.store.content import JUDGED_MEDIA
from debate.store.database import AUDIT_FILE, GRADES_FILE, Database, reading
from debate.store.export_rows import export_row
from debate.store.own_files import remove_unused_files
from debate.store.precedents import erase_precedents
from debate.store.reviews import erase_reviews
from debate.store.run import Run
from debate.store.tombstones import Tombstones
from debate.tasks.task import Task

_IDS = "(SELECT value FROM json_each(?1))"
_CALLS_OF = "SELECT value FROM results, json_each(result, '$.calls') WHERE item"


def select_items(run: Run, ids: Collection[str], where: Iterable[tuple[str, str]]) -> list[str]:
    """List the items that have one of the ids, and those that meet the conditions.

    Conditions on different columns must all hold. Several on one column are alternatives.
    """
    wanted: dict[str, set[str]] = {}
    for column, value in where:
        wanted.setdefault(column.casefold(), set()).add(value)
    if not (ids or wanted):
        raise UsageError("Say what to erase, with --id ID or --where COLUMN=VALUE.")
    found, columns, ids = [], set[str](), set(ids)
    for row, results in run.all_records():
        cells = [_cells(task, row, results[task.name]) for task in run.tasks if wanted]
        columns.update(*cells)
        meets = (all(each.get(name) in wanted[name] for name in wanted) for each in cells)
        if row.id in ids or any(meets):
            found.append(row.id)
    for column in wanted.keys() - columns if columns else ():
        raise UsageError(f"{run.path} has no column '{column}'. {suggest(column, columns)}")
    with reading(run.path) as database:
        tombstones = Tombstones(database, run.tasks)
    for id in sorted(id for id in ids.difference(found) if not tombstones.has_id(id)):
        raise UsageError(f"{run.path} has no item '{id}', so nothing is erased. Check the id.")
    return found


def erase_items(database: Database, run: Run, ids: list[str], arriving: Iterable[Row] = ()) -> None:
    """Remove items with their results, reviews, calls and files. `arriving` rows keep theirs.

    Doing it again finishes an erasure that was interrupted.
    """
    listed = [json.dumps(ids)]
    try:
        _erase_side_calls(run.path, ids)
        _erase_saliency(run.path, ids)
        with database.transaction():
            tombstones = Tombstones(database, run.tasks)
            query = f"SELECT row, {JUDGED_MEDIA} FROM items WHERE id IN {_IDS}"
            for stored, judged in database.execute(query, listed):
                tombstones.add(run.parse_row(stored), judged)
            erase_precedents(database, run, ids)
            erase_reviews(database, ids)
            _erase_calls(database, ids)
            for table, column in (("deferred", "item"), ("results", "item"), ("items", "id")):
                database.execute(f"DELETE FROM {table} WHERE {column} IN {_IDS}", listed)
            database.set_meta({"erasures": (database.meta("erasures") or 0) + 1})
        remove_unused_files(database, run.path, arriving)
    except OSError as error:
        raise StorageError(
            f"{error.filename} can't be removed: {error.strerror}. Mend that, then erase again."
        ) from error
    database.scrub()


def out_of_reach(run: Run) -> str:
    """Name the copies of a run's items that erasing leaves."""
    caches = "".join(f" the cache {cache}," for cache in run.meta.get("caches", ()))
    return (
        f"Copies outside its folder are left: the input and its images,{caches} exports, runs "
        "that were made from it or that share a cache with it, and checkpoints trained on it."
    )


def _erase_calls(database: Database, ids: list[str]) -> None:
    """Delete the items' calls and those of an unknown item, unless another result rests on them."""
    listed = [json.dumps(ids)]
    database.execute(
        f"DELETE FROM calls WHERE (item IN {_IDS} OR item = '' OR key IN ({_CALLS_OF} IN {_IDS})) "
        f"AND key NOT IN ({_CALLS_OF} NOT IN {_IDS})",
        listed,
    )
    database.execute(f"UPDATE calls SET item = '' WHERE item IN {_IDS}", listed)


def _erase_side_calls(folder: Path, ids: list[str]) -> None:
    """Audits, grades and ratings keep calls beside the run, not always under the item's id."""
    for file in (folder / name for name in (AUDIT_FILE, GRADES_FILE) if ids):
        if file.is_file():
            with closing(Database(file, write=True)) as side:
                side.execute("DELETE FROM calls")
                side.scrub()


def _erase_saliency(folder: Path, ids: list[str]) -> None:
    for id in ids:
        name = hashlib.sha256(id.encode()).hexdigest()[:16]
        (folder / "saliency" / f"{name}.json").unlink(missing_ok=True)
        (folder / "saliency.html").unlink(missing_ok=True)


def _cells(task: Task, row: Row, result: Result) -> dict[str, str]:
    """An export's row as text. The input's own columns keep their names, whatever it adds."""
    cells = (export_row(task, row, result) | row.columns).items()
    return {k.casefold(): v if isinstance(v, str) else json.dumps(v) for k, v in cells}
