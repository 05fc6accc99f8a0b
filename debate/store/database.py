"""The SQLite file behind a run or a shared cache: its schema, and its errors in plain words."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from debate.errors import StorageError, newer_format

RUN_FILE = "run.sqlite"
GRADES_FILE = "grades.sqlite"
AUDIT_FILE = "audit.sqlite"
UPLOADS = "uploads"
"""The folder in a run for images that came with no file of their own."""
APPLICATION_ID = 0x44424154  # "DBAT"

# Append only. A file's format version is the number of these that it has had.
MIGRATIONS = (
    (
        "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
        """CREATE TABLE items (
            id TEXT PRIMARY KEY, position INTEGER NOT NULL, row TEXT NOT NULL)""",
        "CREATE INDEX items_in_order ON items (position)",
        """CREATE TABLE results (
            item TEXT NOT NULL, task TEXT NOT NULL, status TEXT NOT NULL, image_sha256 TEXT,
            result TEXT NOT NULL, PRIMARY KEY (item, task))""",
        """CREATE TABLE calls (
            key TEXT PRIMARY KEY, backend TEXT NOT NULL, request TEXT NOT NULL,
            reply TEXT NOT NULL)""",
        """CREATE TABLE spending (
            backend TEXT PRIMARY KEY, calls INTEGER NOT NULL, tokens INTEGER NOT NULL,
            usd REAL NOT NULL)""",
        """CREATE TABLE reviews (
            number INTEGER PRIMARY KEY, item TEXT NOT NULL, task TEXT NOT NULL,
            content TEXT NOT NULL, withdrawn INTEGER NOT NULL, review TEXT NOT NULL)""",
        "CREATE INDEX reviews_by_item ON reviews (item, task)",
        """CREATE TABLE participants (
            number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, plan TEXT NOT NULL)""",
        """CREATE TABLE answers (
            participant INTEGER NOT NULL, trial INTEGER NOT NULL, answer TEXT NOT NULL,
            PRIMARY KEY (participant, trial))""",
    ),
    (
        # A call from format 1 has an empty item, and one that serves the whole run has none.
        "ALTER TABLE calls ADD COLUMN item TEXT DEFAULT ''",
        "ALTER TABLE calls ADD COLUMN speaker TEXT",
        "ALTER TABLE calls ADD COLUMN round INTEGER",
        "ALTER TABLE items ADD COLUMN added REAL",
        "CREATE TABLE erased (key TEXT PRIMARY KEY)",
        "CREATE TABLE sources (code TEXT PRIMARY KEY, digest TEXT NOT NULL)",
        """CREATE TABLE deferred (
            key TEXT PRIMARY KEY, backend TEXT NOT NULL, item TEXT, speaker TEXT, round INTEGER,
            state TEXT NOT NULL, batch TEXT, tries INTEGER NOT NULL,
            tokens INTEGER NOT NULL, usd REAL NOT NULL, error TEXT, request TEXT NOT NULL)""",
        "CREATE INDEX deferred_by_item ON deferred (item)",
        "CREATE INDEX deferred_by_state ON deferred (state, batch)",
        "CREATE TABLE batches (tag TEXT PRIMARY KEY, batch TEXT NOT NULL)",
        "CREATE INDEX reviews_by_content ON reviews (content)",
        """CREATE TABLE claims (
            reviewer TEXT PRIMARY KEY, item TEXT NOT NULL UNIQUE, until REAL NOT NULL)""",
        """CREATE TABLE viewings (
            reviewer TEXT NOT NULL, day TEXT NOT NULL, item TEXT NOT NULL,
            PRIMARY KEY (reviewer, day, item))""",
    ),
)


class Database:
    """One connection. Each statement outside `transaction` is committed at once."""

    def __init__(self, path: Path | None, *, write: bool, any_thread: bool = False) -> None:
        """A `path` of None gives a scratch database, which vanishes when closed.

        With `any_thread`, the caller must see that threads take turns.
        """
        self.path, self.writable = path, write
        uri = f"{path.absolute().as_uri()}?mode={'rwc' if write else 'ro'}" if path else ""
        if path and not (write or os.access(path.parent, os.W_OK) or Path(f"{path}-wal").exists()):
            # Reading a WAL database otherwise makes files beside it.
            uri += "&immutable=1"
        with self._plain_errors():
            self._connection = sqlite3.connect(
                uri, uri=True, isolation_level=None, timeout=30, check_same_thread=not any_thread
            )
        try:
            self._prepare(write)
        except BaseException:
            self.close()
            raise

    def _prepare(self, write: bool) -> None:
        has_tables = self.value("SELECT count(*) FROM sqlite_schema")
        if (has_tables or not write) and self.value("PRAGMA application_id") != APPLICATION_ID:
            raise StorageError(f"{self.path} is not a run or a cache. Check the path.")
        version = self.value("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise newer_format(self.path, version, len(MIGRATIONS))
        if not write:
            return
        self.execute("PRAGMA journal_mode = WAL")
        # In WAL mode, a commit then survives a killed process without waiting for the disk.
        self.execute("PRAGMA synchronous = NORMAL")
        # Keys are hashes, so in a large run frequent checkpoints would each rewrite many pages.
        self.execute("PRAGMA wal_autocheckpoint = 8000")
        if version < len(MIGRATIONS):
            with self.transaction():
                for migration in MIGRATIONS[self.value("PRAGMA user_version") :]:
                    for statement in migration:
                        self.execute(statement)
                self.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
                self.execute(f"PRAGMA application_id = {APPLICATION_ID}")

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._plain_errors():
            return self._connection.execute(sql, parameters).fetchall()

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._plain_errors():
            self._connection.executemany(sql, rows)

    def stream(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Any]:
        with self._plain_errors():
            cursor = self._connection.execute(sql, parameters)
            while rows := cursor.fetchmany(256):
                yield from rows

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(sql, parameters)
        return rows[0][0] if rows else None

    def has_table(self, name: str) -> bool:
        """Whether the table exists. A file of an older format is migrated only by a writer."""
        return bool(self.value("SELECT 1 FROM sqlite_schema WHERE name = ?", [name]))

    def meta(self, key: str) -> Any:
        """One value of the table `meta`, or None."""
        return json.loads(self.value("SELECT value FROM meta WHERE key = ?", [key]) or "null")

    def set_meta(self, values: Mapping[str, Any]) -> None:
        rows = [(key, json.dumps(value)) for key, value in values.items()]
        self.execute_many("INSERT OR REPLACE INTO meta VALUES (?, ?)", rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN IMMEDIATE")
        with self._plain_errors(), self._connection:
            yield

    def scrub(self) -> None:
        """Rewrite the file and empty its log, since both keep the bytes of deleted rows."""
        self.execute("VACUUM")
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise StorageError(
                f"Another program is reading {self.path}, so erased text is still in its log. "
                "Close that program, then erase again."
            )

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                remedy = (
                    "The disk is full or failing. Finished work is kept: "
                    "free some space, then run the same command again."
                )
            elif code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                remedy = "It is damaged, or is not a run or a cache. Check the path."
            elif code == sqlite3.SQLITE_BUSY:
                remedy = "Another program is holding it. Close that, then try again."
            else:
                remedy = "Check that its folder exists and that you may write to it."
            name = self.path or "A temporary file"
            raise StorageError(f"{name} can't be used ({error}). {remedy}") from error


@contextmanager
def reading(folder: Path) -> Iterator[Database]:
    with closing(Database(folder / RUN_FILE, write=False)) as database:
        yield database


@contextmanager
def annotating(folder: Path) -> Iterator[Database]:
    """One transaction on the people's tables of a run, which another process may be writing."""
    with closing(Database(folder / RUN_FILE, write=True)) as database:
        # A person's work can't be run again, so it waits for the disk.
        database.execute("PRAGMA synchronous = FULL")
        with database.transaction():
            yield database
