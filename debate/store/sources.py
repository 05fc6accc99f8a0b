"""Remembering plugins' source, so that editing a comment voids no call and blocks no run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from debate.components.code_identity import known_sources
from debate.store.database import Database


@contextmanager
def remembered_sources(databases: Sequence[Database]) -> Iterator[Callable[[], None]]:
    """Use the hashes that a run and its cache know. It yields a function that stores new ones."""
    known: dict[str, str] = {}
    for database in reversed(databases):
        if database.has_table("sources"):
            known |= database.execute("SELECT code, digest FROM sources")

    def store() -> None:
        for database in databases:
            if database.writable:
                database.execute_many("INSERT OR IGNORE INTO sources VALUES (?, ?)", known.items())

    with known_sources(known):
        yield store
