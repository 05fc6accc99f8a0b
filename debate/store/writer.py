"""Writing a run: its config, its rows and their results."""

import json
import logging
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic_core import PydanticSerializationError

from debate.components.code_identity import TOOLKIT, VALIDATION_SCORES
from debate.errors import ItemError, StorageError, UsageError
from debate.records.calls import digest
from debate.records.images import Image
from debate.records.items import Row
from debate.records.result import Result
from debate.store.database import RUN_FILE, UPLOADS, Database

PAGE = 256
LOCK_FILE = "run.lock"


@contextmanager
def open_store(folder: Path | None, tasks: Sequence[str]) -> Iterator["Store"]:
    """The run in a folder, for this process alone to write. None gives a scratch run."""
    with ExitStack() as stack:
        if folder is not None:
            stack.enter_context(_claim(folder))
        database = Database(folder and folder / RUN_FILE, write=True)
        stack.callback(database.close)
        try:
            yield Store(database, folder or Path(), tasks)
        except BaseException:
            # A command that was refused leaves nothing behind.
            with suppress(StorageError, OSError):
                if folder and not database.value(_ANYTHING_STORED):
                    database.close()
                    (folder / RUN_FILE).unlink()
            raise


_ANSWERED_ROWS = "SELECT count(DISTINCT item) FROM results"
_ANYTHING_STORED = "SELECT 1 FROM meta UNION ALL SELECT 1 FROM calls LIMIT 1"


@contextmanager
def _claim(folder: Path) -> Iterator[None]:
    """Make and lock the folder. If it ends up without a run, remove what was made."""
    lock = FileLock(folder / LOCK_FILE, blocking=False)
    try:
        made = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UsageError(
            f"Another process is writing {folder}. Wait for it, or choose another -o."
        ) from None
    except OSError as error:
        raise StorageError(
            f"The run folder {folder} can't be written: {error.strerror}. "
            "Free some space, or choose another -o."
        ) from error
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            if not (folder / RUN_FILE).exists():
                (folder / LOCK_FILE).unlink(missing_ok=True)
                if made:
                    shutil.rmtree(folder / UPLOADS, ignore_errors=True)
                for path in made:
                    path.rmdir()


class Store:
    """The temporary table `incoming` holds the rows that this invocation was asked to run."""

    def __init__(self, database: Database, folder: Path, tasks: Sequence[str]) -> None:
        self.database = database
        self.folder = folder
        self._tasks = tasks
        self.input_size = 0
        """Rows read. It is the whole input when sampling."""
        database.execute(
            "CREATE TEMP TABLE IF NOT EXISTS incoming (position INTEGER PRIMARY KEY, "
            "id TEXT NOT NULL, row TEXT NOT NULL, draw TEXT, chosen INTEGER NOT NULL)"
        )

    def stage(
        self, rows: Iterable[Row], *, limit: int | None, sample: int | None, seed: int
    ) -> None:
        """Read the input and choose the rows to run, without changing the run."""
        sql = self.database.execute
        # A run that has rows must see them all again, wherever they are in the input.
        stop = None if self.database.value("SELECT 1 FROM items") else limit

        def staged() -> Iterator[Sequence[object]]:
            for position, row in enumerate(rows):
                self.input_size += limit is None or position < limit
                yield (
                    position,
                    row.id,
                    row.model_dump_json(exclude_defaults=True),
                    digest([seed, row.id]) if sample else None,
                    limit is None or position < limit,
                )
                if position + 1 == stop:
                    return

        with self.database.transaction():
            self.database.execute_many("INSERT INTO incoming VALUES (?, ?, ?, ?, ?)", staged())
        sql("CREATE INDEX temp.incoming_by_id ON incoming (id)")
        if not self.input_size:
            raise UsageError("The input has no rows.")
        if twice := self.database.value("SELECT id FROM incoming GROUP BY id HAVING count(*) > 1"):
            raise UsageError(
                f"The id '{twice}' is on several rows. Give each row its own id: "
                "one without any gets its row number."
            )
        if sample:
            sql(
                "UPDATE incoming SET chosen = position IN "
                "(SELECT position FROM incoming WHERE chosen ORDER BY draw LIMIT ?)",
                [sample],
            )

    def commit(self, identity: dict[str, Any], meta: dict[str, Any]) -> None:
        """Take in the staged rows, if this is the same run. Edited rows lose their results."""
        sql = self.database.execute
        with self.database.transaction():
            if stored := self._identity_of_results():
                self._check_same_run(stored, identity)
            else:
                # Until an item has finished nothing can go stale, so a mistake can be corrected.
                # Stored calls stay, since their keys say whether they still apply.
                sql("DELETE FROM results")
                sql("DELETE FROM items")
            self._write_meta(identity, meta)
            answered = self.database.value(_ANSWERED_ROWS)
            sql(
                "DELETE FROM results WHERE item IN (SELECT id FROM incoming JOIN items USING (id) "
                "WHERE incoming.row != items.row)"
            )
            sql(
                "INSERT INTO items (id, position, row) SELECT id, position, row FROM incoming "
                "WHERE chosen OR id IN (SELECT id FROM items) "
                "ON CONFLICT DO UPDATE SET position = excluded.position, row = excluded.row "
                "WHERE position != excluded.position OR row != excluded.row"
            )
            self.database.execute_many(
                "DELETE FROM results WHERE item = ?", list(self._with_changed_images())
            )
        if dropped := answered - self.database.value(_ANSWERED_ROWS):
            logging.getLogger("debate").warning(
                f"{dropped:,} rows or their images have changed, and lose their results. "
                "Their calls are kept, so undoing the change restores them at no cost."
            )

    def needs_replay(self, identity: dict[str, Any]) -> bool:
        """Whether other code of the toolkit's made its results. Any other change is refused."""
        stored = self._identity_of_results()
        if stored is None or stored.get(TOOLKIT) == identity[TOOLKIT]:
            return False
        # The replay answers for the code, the scores that it computes, and new or dropped options.
        kept = {key: stored[key] for key in stored if key not in (TOOLKIT, VALIDATION_SCORES)}
        self._check_same_run(kept, identity, shared_only=True)
        return True

    def adopt(self, identity: dict[str, Any]) -> None:
        """Record that a replay under this identity gave the stored results."""
        update = "UPDATE meta SET value = ? WHERE key = 'identity'"
        self.database.execute(update, [json.dumps(identity)])

    def refusal(self, causes: Sequence[str]) -> UsageError:
        return UsageError(
            f"{self.folder} holds another run: {'; '.join(causes)}. Choose a new folder, "
            f"and reuse the calls that still apply: -o NEW_RUN --cache {self.folder}"
        )

    def chosen_rows(self, condition: str = "true") -> Iterator[Row]:
        """The rows to run, in input order."""
        return self._rows("incoming", f"chosen AND {condition}")

    def unfinished_rows(self) -> Iterator[Row]:
        """New rows, then those that failed before, which might otherwise block them forever."""
        self.database.execute(
            "CREATE TEMP TABLE failed AS SELECT item FROM results WHERE status = 'failed'"
        )
        yield from self.chosen_rows("NOT EXISTS (SELECT 1 FROM results WHERE item = id)")
        yield from self.chosen_rows("id IN failed")

    def rows_that_keep_results(self) -> Iterator[Row]:
        """The run's rows, less those that `commit` will find edited."""
        edited = "SELECT 1 FROM incoming WHERE incoming.id = items.id AND incoming.row != items.row"
        changed = {id for (id,) in self._with_changed_images()}
        return (r for r in self._rows("items", f"NOT EXISTS ({edited})") if r.id not in changed)

    def results_of(self, row: Row) -> dict[str, Result]:
        found = self.database.execute("SELECT task, result FROM results WHERE item = ?", [row.id])
        return {task: Result.model_validate_json(result) for task, result in found}

    def chosen_results(self) -> Iterator[Result]:
        query = "SELECT result FROM incoming JOIN results ON item = id WHERE chosen"
        for (result,) in self.database.stream(query):
            yield Result.model_validate_json(result)

    def counts(self) -> dict[str, int]:
        """How many results of each status the chosen rows have, one for each row and task."""
        counts: Counter[str] = Counter()
        for task in self._tasks:
            found = self.database.execute(
                "SELECT coalesce(status, 'pending'), count(*) FROM incoming "
                "LEFT JOIN results ON item = id AND task = ? WHERE chosen GROUP BY 1",
                [task],
            )
            counts.update(dict(found))
        return dict(counts)

    def save(self, row: Row, image: Image | None, results: dict[str, Result]) -> None:
        """Store a row's results, by the names of their tasks: all of them, or none."""
        values: list[object] = []
        for task, result in results.items():
            status, stored = _serialised(result)
            values += [row.id, task, status, image and image.sha256, stored]
        places = ", ".join(["(?, ?, ?, ?, ?)"] * len(results))
        self.database.execute(f"INSERT OR REPLACE INTO results VALUES {places}", values)

    def _write_meta(self, identity: dict[str, Any], meta: dict[str, Any]) -> None:
        self.database.execute_many(
            "INSERT OR REPLACE INTO meta VALUES (?, ?)",
            [(key, json.dumps(value)) for key, value in {"identity": identity, **meta}.items()],
        )

    def _rows(self, table: str, condition: str) -> Iterator[Row]:
        """A page at a time, so that results can be written meanwhile."""
        position = -1
        while page := self.database.execute(
            f"SELECT position, row FROM {table} "
            f"WHERE position > ? AND {condition} ORDER BY position LIMIT {PAGE}",
            [position],
        ):
            position = page[-1][0]
            yield from (Row.model_validate_json(row) for _, row in page)

    def _identity_of_results(self) -> Any:
        if not self.database.value("SELECT 1 FROM results WHERE status != 'failed' LIMIT 1"):
            return None
        return json.loads(self.database.value("SELECT value FROM meta WHERE key = 'identity'"))

    def _check_same_run(
        self, stored: dict[str, Any], identity: dict[str, Any], *, shared_only: bool = False
    ) -> None:
        causes = list(_differences(stored, json.loads(json.dumps(identity)), "", shared_only))[:5]
        # A service has no input to compare.
        if self.input_size:
            causes += self._input_differences()
        if causes:
            raise self.refusal(causes)

    def _input_differences(self) -> Iterator[str]:
        gone, example = self.database.execute(
            "SELECT count(*), min(id) FROM items WHERE id NOT IN (SELECT id FROM incoming)"
        )[0]
        if gone:
            yield f"the input lacks {gone} of its rows, such as '{example}'"
        elif self._holds_other_rows():
            yield "the input has none of its rows"

    def _holds_other_rows(self) -> bool:
        """Rows without ids are numbered, so any longer file would pass for an edit of this one."""
        # An image's path is left out, since a moved folder changes them all.
        content = "coalesce(json_extract(row, '$.text'), '')"
        count, numbered = self.database.execute(
            "SELECT count(*), total(id = CAST(position + 1 AS TEXT)) FROM items"
        )[0]
        return 1 < count == numbered and not self.database.value(
            f"SELECT 1 FROM items WHERE {content} IN (SELECT {content} FROM incoming) LIMIT 1"
        )

    def _with_changed_images(self) -> Iterator[tuple[str]]:
        for id, path, sha256 in self.database.stream(
            "SELECT DISTINCT id, json_extract(row, '$.image'), image_sha256 FROM results "
            "JOIN items ON id = item WHERE image_sha256 IS NOT NULL"
        ):
            try:
                if Image.from_path(path).sha256 != sha256:
                    yield (id,)
            except ItemError:
                yield (id,)


def _serialised(result: Result) -> tuple[str, str]:
    """The status and the JSON to store."""
    try:
        return result.status, result.model_dump_json(exclude_defaults=True)
    except PydanticSerializationError as error:
        reason = f"A plugin's output can't be stored: {error}"
        return _serialised(Result(status="failed", reason=reason, usage=result.usage))


def _differences(old: Any, new: Any, path: str = "", shared_only: bool = False) -> Iterator[str]:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        if old.get("name") != new.get("name"):
            old, new = {"name": old.get("name")}, {"name": new.get("name")}
        for key in old | new:
            if not shared_only or (key in old and key in new):
                inner = f"{path}.{key}".lstrip(".")
                yield from _differences(old.get(key), new.get(key), inner, shared_only)
    elif old != new:
        values = f"was {json.dumps(old)} and is now {json.dumps(new)}"
        if not path.startswith(("the source of", TOOLKIT, VALIDATION_SCORES)):
            yield f"{path} {values if len(values) < 80 else 'has changed'}"
        elif old and new:
            yield f"{path} has changed"
        else:
            yield f"{path} is {'no longer' if old else 'newly'} in use"
