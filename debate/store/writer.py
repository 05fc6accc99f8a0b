"""Writing a run: its config, its rows and their results."""

import json
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError

from debate.components.code_identity import toolkit_version
from debate.errors import UsageError, first_few
from debate.records.calls import digest
from debate.records.items import Row
from debate.records.result import Result
from debate.store.database import Database
from debate.store.identity import changes, is_upgrade
from debate.store.locations import Locator
from debate.store.matching import VALUED, Matcher
from debate.store.overall import overall_result
from debate.store.own_files import remove_unused_files
from debate.store.tombstones import Tombstones
from debate.tasks.task import Task

PAGE = 256
MAX_SHOWN_CHANGES = 5

log = logging.getLogger("debate")


class Store:
    """A run that is open for writing. The temporary table `incoming` holds the input's rows."""

    def __init__(self, database: Database, folder: Path, tasks: Sequence[Task]) -> None:
        self.database = database
        self.folder = folder
        self.tasks = tasks
        self.input_size = 0
        """Rows read. It is the whole input when sampling."""
        self._source: Path | None = None
        database.execute(
            "CREATE TEMP TABLE incoming (position INTEGER PRIMARY KEY, id TEXT NOT NULL, "
            "row TEXT NOT NULL, draw TEXT, chosen INTEGER NOT NULL, numbered INTEGER NOT NULL)"
        )

    def stage(
        self,
        rows: Iterable[Row],
        *,
        limit: int | None,
        sample: int | None,
        seed: int,
        source: Path | None = None,
    ) -> None:
        """Read the input and choose the rows to run, without changing the run.

        `source` is the file or folder that the rows come from, if any.
        """
        sql, self._source = self.database.execute, source and source.resolve()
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
                    row.numbered,
                )
                if position + 1 == stop:
                    return

        with self.database.transaction():
            self.database.execute_many("INSERT INTO incoming VALUES (?, ?, ?, ?, ?, ?)", staged())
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

    def commit(
        self, identity: dict[str, Any], meta: dict[str, Any], columns: Sequence[str]
    ) -> None:
        """Record the config and take in the staged rows, unless the folder holds another run.

        `columns` are those that agents may read. An edit to any other keeps the row's results.
        """
        with self.database.transaction():
            stored = self.database.meta("identity")
            if self._has_finished_results():
                if causes := changes(stored, identity):
                    raise self.refusal(causes[:MAX_SHOWN_CHANGES])
                meta = meta | {"upgraded": True} if is_upgrade(stored, identity) else meta
            self._follow_move()
            self._take_rows(columns)
            self.database.set_meta(
                {"identity": identity, "home": str(self.folder.resolve())} | meta
            )

    def refusal(self, causes: Sequence[str]) -> UsageError:
        return UsageError(
            f"{self.folder} holds another run: {'; '.join(causes)}. Choose a new folder, "
            f"and reuse the calls that still apply: -o NEW_RUN --cache {self.folder}"
        )

    def chosen_rows(self, condition: str = "true") -> Iterator[Row]:
        """The rows to run, in input order."""
        return self._paged(f"chosen AND {condition}")

    def unfinished_rows(self) -> Iterator[Row]:
        """New rows, then those that failed before, which might otherwise block them forever."""
        self.database.execute("DROP TABLE IF EXISTS temp.failed")
        self.database.execute(
            "CREATE TEMP TABLE failed AS SELECT item FROM results WHERE status = 'failed'"
        )
        lacking = f"(SELECT count(*) FROM results WHERE item = id) < {len(self.tasks)}"
        yield from self.chosen_rows(f"{lacking} AND id NOT IN failed")
        yield from self.chosen_rows("id IN failed")

    def unfinished_tasks(self, stored: dict[str, Result]) -> list[Task]:
        """The tasks that a row with these results still lacks."""
        finished = {name for name, result in stored.items() if result.status != "failed"}
        return [task for task in self.tasks if task.name not in finished]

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
        for task in self.tasks:
            found = self.database.execute(
                "SELECT coalesce(status, 'pending'), count(*) FROM incoming "
                "LEFT JOIN results ON item = id AND task = ? WHERE chosen GROUP BY 1",
                [task.name],
            )
            counts.update(dict(found))
        return dict(counts)

    def counts_of_posts(self, policy: Task) -> dict[str, int]:
        """`counts` under a policy with rules, in which each chosen row counts once."""
        found = self.database.stream(
            "SELECT json_group_array(json_array(status, json_extract(result, '$.label'))) "
            "FROM incoming LEFT JOIN results ON item = id WHERE chosen GROUP BY position"
        )
        counts: Counter[str] = Counter()
        for (rules,), count in Counter(found).items():
            each = [Result(status=s or "pending", label=label) for s, label in json.loads(rules)]
            counts[overall_result(policy, each).status] += count
        return dict(counts)

    def save(self, row: Row, media_digest: str | None, results: dict[str, Result]) -> None:
        """Store a row's results, by the names of their tasks: all of them, or none."""
        values: list[object] = []
        for task, result in results.items():
            result.version = result.version or toolkit_version()
            status, stored = _serialised(result)
            values += [row.id, task, status, media_digest, stored]
        if results:
            places = ", ".join(["(?, ?, ?, ?, ?)"] * len(results))
            self.database.execute(f"INSERT OR REPLACE INTO results VALUES {places}", values)

    def forget_undecided(self, ids: Iterable[str]) -> None:
        """Make these items pending again where they have no label."""
        query = "DELETE FROM results WHERE item = ? AND status = 'undecided'"
        self.database.execute_many(query, ([id] for id in ids))

    def _has_finished_results(self) -> bool:
        return bool(self.database.value("SELECT 1 FROM results WHERE status != 'failed' LIMIT 1"))

    def _follow_move(self) -> None:
        locator = Locator(self.folder, self.database.meta("home"))
        query = "SELECT id, row FROM items WHERE json_extract(row, '$.image') NOT NULL"
        for id, stored in self.database.execute(query) if locator.moved else ():
            row = locator.row(stored).model_dump_json(exclude_defaults=True)
            self.database.execute("UPDATE items SET row = ? WHERE id = ?", [row, id])

    def _take_rows(self, columns: Sequence[str]) -> None:
        sql, tombstones = self.database.execute, Tombstones(self.database, self.tasks)
        if not self._has_finished_results():
            # Until an item has finished nothing can go stale, so a mistake can be corrected.
            # Stored calls stay, since their keys say whether they still apply.
            sql("DELETE FROM results")
            self._drop_rows(f"NOT {VALUED}")
        matcher = Matcher(
            self.database,
            columns,
            tombstones,
            other_file=self._is_other_file(),
            is_folder=bool(self._source and self._source.is_dir()),
        )
        matcher.give_stored_ids()
        erased, edited = matcher.drop_erased(), matcher.edited()
        if causes := list(matcher.objections(edited)):
            raise self.refusal(causes)
        self._drop_rows("id NOT IN (SELECT id FROM incoming)")
        self.database.execute_many("DELETE FROM results WHERE item = ?", ([id] for id in edited))
        sql(
            "INSERT INTO items (id, position, row) SELECT id, position, row FROM incoming "
            "WHERE chosen OR id IN (SELECT id FROM items) "
            "ON CONFLICT DO UPDATE SET position = excluded.position, row = excluded.row "
            "WHERE position != excluded.position OR row != excluded.row"
        )
        self.database.set_meta({"source": self._source_paths()})
        if erased:
            # Reading the input has saved its in-memory pictures again.
            remove_unused_files(self.database, self.folder)
            log.warning(f"{erased:,} rows were erased from this run, and are left out.")
        if matcher.displaced:
            log.warning(
                f"Other posts have taken the places of {len(matcher.displaced):,} rows "
                f"({first_few(sorted(matcher.displaced))}), which stay at the end of the run with "
                "their verdicts. `debate erase --id` removes them."
            )
        if edited:
            log.warning(
                f"{len(edited):,} rows or their images have changed, and lose their results. "
                "Their calls are kept, so undoing the change restores them at no cost."
            )

    def _drop_rows(self, condition: str) -> None:
        """Remove rows that have no verdict. Their calls stay, for the next erasure to take."""
        ids = [json.dumps(self.database.execute(f"SELECT id FROM items WHERE {condition}"))]
        listed = "(SELECT json_extract(value, '$[0]') FROM json_each(?))"
        if ids != ["[]"]:
            self.database.execute(f"UPDATE calls SET item = '' WHERE item IN {listed}", ids)
            self.database.execute(f"DELETE FROM results WHERE item IN {listed}", ids)
            self.database.execute(f"DELETE FROM items WHERE id IN {listed}", ids)

    def _source_paths(self) -> list[str]:
        """The input's path, and the way to it from the run. One outlasts each kind of move."""
        source = self._source
        return [str(source), os.path.relpath(source, self.folder.resolve())] if source else []

    def _is_other_file(self) -> bool:
        before, now = self.database.meta("source"), self._source_paths()
        return bool(before and now) and set(before).isdisjoint(now)

    def _paged(self, condition: str) -> Iterator[Row]:
        """A page at a time, so that results can be written meanwhile."""
        position = -1
        while page := self.database.execute(
            "SELECT position, row FROM incoming "
            f"WHERE position > ? AND {condition} ORDER BY position LIMIT {PAGE}",
            [position],
        ):
            position = page[-1][0]
            yield from (Row.model_validate_json(row) for _, row in page)


def _serialised(result: Result) -> tuple[str, str]:
    """The status and the JSON to store."""
    try:
        return result.status, result.model_dump_json(exclude_defaults=True)
    except PydanticSerializationError as error:
        reason = f"A plugin's output can't be stored: {error}"
        return _serialised(Result(status="failed", reason=reason, usage=result.usage))
