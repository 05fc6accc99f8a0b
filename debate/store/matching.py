"""Telling which of an input's rows a run already has, and whether it is another batch."""

import json
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher, get_close_matches
from itertools import count

from debate.records.items import Row
from debate.store.content import JUDGED_MEDIA, Content, media_digest
from debate.store.database import Database
from debate.store.pairing import Entry, pair, pair_copies, places_of, unpaired
from debate.store.tombstones import Tombstones

MAX_COMPARED_EDITS = 200
"""How many rows without ids are compared by their wording, each with each."""
COMPARED_CHARACTERS = 200
MIN_LIKENESS = 0.6
"""How much of its wording an edited row keeps. With less, it is another post."""

VALUED = (
    "(EXISTS (SELECT 1 FROM results WHERE item = items.id AND status != 'failed') "
    "OR EXISTS (SELECT 1 FROM reviews WHERE item = items.id))"
)
"""SQL for whether a row of `items` has a finished result or a review."""


class Matcher:
    """Sets the staged table `incoming` against a run's `items`."""

    def __init__(
        self,
        database: Database,
        columns: Sequence[str],
        tombstones: Tombstones,
        *,
        other_file: bool,
        is_folder: bool = False,
    ) -> None:
        self._database = database
        self._columns = columns
        self._tombstones = tombstones
        self._other_file = other_file
        self._is_folder = is_folder
        self.displaced: set[str] = set(database.meta("displaced") or ())
        """The stored rows that stay although an unrelated post has taken their place."""
        self._newly_displaced: set[str] = set()

    def give_stored_ids(self) -> None:
        """Give each row that has no id of its own the id of the stored row that it is.

        Displaced rows then join the input's end, as do the pictures that its folder has lost.
        """
        self._match_numbered()
        gone = f"id NOT IN (SELECT id FROM incoming) AND {VALUED}"
        if self.displaced:
            absent = self._database.execute(f"SELECT id FROM items WHERE {gone}")
            self.displaced &= {id for (id,) in absent}
            self._database.set_meta({"displaced": sorted(self.displaced)})
        self._database.execute(
            "INSERT INTO incoming (id, row, chosen, numbered) SELECT id, row, false, false "
            f"FROM items WHERE (? OR id IN (SELECT value FROM json_each(?))) AND {gone} "
            "ORDER BY position",
            [self._is_folder and not self._other_file, json.dumps([*self.displaced])],
        )

    def _match_numbered(self) -> None:
        numbered = self._database.value("SELECT 1 FROM incoming WHERE numbered")
        if not (numbered and self._database.value("SELECT 1 FROM items")) or self._in_place():
            return
        stored = self._entries(
            f"SELECT id, row, {JUDGED_MEDIA} FROM items "
            "WHERE id NOT IN (SELECT id FROM incoming WHERE NOT numbered) ORDER BY position"
        )
        given = self._entries("SELECT id, row, NULL FROM incoming WHERE numbered ORDER BY position")
        pair_copies(stored, given)
        if not self._other_file:
            listed = [each for each in stored if each.id not in self.displaced]
            self._pair_edits(listed, [each for each in given if each.partner or not each.erased])
        self._rename(given)

    def drop_erased(self) -> int:
        """Take the rows of erased items out of the input, and count them."""
        dropped, tombstones = [], self._tombstones
        copies: list[Row] = []
        new = "SELECT row, numbered FROM incoming WHERE id NOT IN (SELECT id FROM items)"
        for stored, numbered in self._database.stream(new) if tombstones else ():
            row = Row.model_validate_json(stored)
            if numbered and tombstones.has_content(row):
                copies.append(row)
            elif not numbered and tombstones.has_id(row.id):
                dropped.append([row.id])
        dropped += [[row.id] for row in tombstones.erased_among(copies)]
        self._database.execute_many("DELETE FROM incoming WHERE id = ?", dropped)
        return len(dropped)

    def edited(self) -> dict[str, bool]:
        """The stored rows whose content has changed, each with whether it is all new."""
        found = {}
        for id, old, new, judged in self._database.stream(
            f"SELECT id, items.row, incoming.row, {JUDGED_MEDIA} AS judged FROM items "
            "JOIN incoming USING (id) WHERE items.row != incoming.row OR judged NOT NULL"
        ):
            row = Row.model_validate_json(new)
            if id in self.displaced or (old == new and media_digest(row.images) in (judged, None)):
                continue
            before = Content(Row.model_validate_json(old), self._columns, judged)
            now = Content(row, self._columns)
            if not before.same_as(now):
                found[id] = self._other_file or _is_another_post(before, now)
        return found

    def objections(self, edited: dict[str, bool]) -> Iterator[str]:
        """Why the input can't be taken for a later state of the run's own."""
        found = self._database.execute(f"SELECT id FROM items WHERE {VALUED}")
        earlier = self.displaced - self._newly_displaced
        valued = [id for (id,) in found if id not in earlier]
        gone, example = self._database.execute(
            "SELECT count(*), min(id) FROM items "
            f"WHERE id NOT IN (SELECT id FROM incoming) AND {VALUED}"
        )[0]
        replaced = [id for id in valued if edited.get(id) or id in self._newly_displaced]
        if self._other_file:
            most = len(replaced) > 0 and 2 * len(replaced) >= len(valued)
            other_batch = most or not all(self._is_correction(id, id) for id in replaced)
        else:
            other_batch = len(replaced) > 1 and 2 * len(replaced) > len(valued)
        if gone:
            yield f"the input lacks {gone:,} of its rows, such as '{example}'"
        elif other_batch:
            share = f"{len(replaced):,} of its {len(valued):,}"
            yield f"the input has other posts in place of {share} rows"

    def _is_correction(self, stored_id: str, given_id: str) -> bool:
        """Whether a changed row may take a stored one's place, and so end its verdict."""
        found = f"SELECT row, {JUDGED_MEDIA} FROM items WHERE id = ? AND {VALUED}"
        for stored, judged in self._database.execute(found, [stored_id]):
            given = self._database.value("SELECT row FROM incoming WHERE id = ?", [given_id])
            before = Content(Row.model_validate_json(stored), self._columns, judged)
            now = Content(Row.model_validate_json(given), self._columns)
            alike = _reads_alike(before.row.text, now.row.text)
            same_pictures = bool(before.media) and before.media == now.media
            if self._other_file:
                return same_pictures or (alike and not (before.media and now.media))
            return alike or same_pictures or bool({*before.row.images} & {*now.row.images})
        return True

    def _in_place(self) -> bool:
        """Whether every stored row is still under its number, which is the usual case."""
        return not self._database.value(
            "SELECT 1 FROM items LEFT JOIN incoming USING (id) WHERE incoming.row IS NOT items.row "
            "UNION ALL SELECT 1 FROM results WHERE image_sha256 NOT NULL LIMIT 1"
        )

    def _entries(self, query: str) -> list[Entry]:
        entries = []
        for id, stored, judged in self._database.stream(query):
            content = Content(Row.model_validate_json(stored), self._columns, judged)
            whole = hash(content.row.model_dump_json(exclude={"id"}))
            erased = self._tombstones.has_content(content.row)
            cells = tuple(hash((name, str(value))) for name, value in content.row.columns.items())
            entries.append(Entry(id, content.by_bytes, content.by_names, whole, cells, erased))
        return entries

    def _pair_edits(self, stored: list[Entry], given: list[Entry]) -> None:
        """An edited row reads nearly as it did, or resembles the row whose place it has."""
        old, new = (
            {self._text(table, entry): entry for entry in unpaired(entries)[:MAX_COMPARED_EDITS]}
            for table, entries in (("items", stored), ("incoming", given))
        )
        for text in filter(None, old):
            for near in get_close_matches(text, list(new), n=1, cutoff=0.9):
                pair(old[text], new.pop(near))
        places = dict(places_of(stored, lambda entry: entry.id if entry.partner else None))
        for place, entry in places_of(given, self._listed_partner):
            if (before := places.get(place)) is None:
                continue
            if entry.partner is None and self._is_correction(before.id, entry.id):
                pair(before, entry)
            else:
                self._newly_displaced.add(before.id)
        self.displaced |= self._newly_displaced

    def _listed_partner(self, entry: Entry) -> str | None:
        """A row's stored id. One that was displaced and is back takes a place as a new one does."""
        partner = entry.partner
        return partner.id if partner and partner.id not in self.displaced else None

    def _text(self, table: str, entry: Entry) -> str:
        query = f"SELECT json_extract(row, '$.text') FROM {table} WHERE id = ?"
        return str(self._database.value(query, [entry.id]) or "")[:COMPARED_CHARACTERS]

    def _rename(self, given: list[Entry]) -> None:
        """A new row keeps its number if that is free, or else gets the next that is."""
        stored = {id for (id,) in self._database.execute("SELECT id FROM items")}
        taken = stored | {id for (id,) in self._database.execute("SELECT id FROM incoming")}
        kept = {entry.id for entry in unpaired(given)} - stored
        taken -= {entry.id for entry in given} - stored - kept
        free = (str(number) for number in count(len(stored) + 1) if str(number) not in taken)
        ids = (e.partner.id if e.partner else e.id if e.id in kept else next(free) for e in given)
        positions = self._database.execute(
            "SELECT position FROM incoming WHERE numbered ORDER BY 1"
        )
        self._database.execute_many(
            "UPDATE incoming SET id = ?1, row = json_set(row, '$.id', ?1) "
            "WHERE position = ?2 AND id != ?1",
            ((id, position) for id, (position,) in zip(ids, positions, strict=True)),
        )


def _reads_alike(before: str, now: str) -> bool:
    """Whether one text may be an edit of the other: it holds that, or most of its wording."""
    short, long = sorted((f" {before.casefold()} ", f" {now.casefold()} "), key=len)
    starts = short[:COMPARED_CHARACTERS], long[:COMPARED_CHARACTERS]
    likeness = SequenceMatcher(None, *starts, autojunk=False).ratio()
    return bool(short.strip()) and (short in long or likeness >= MIN_LIKENESS)


def _is_another_post(before: Content, now: Content) -> bool:
    """A row that gains a text or a picture, or changes only one of the two, is the same post."""
    if before.row.text and before.row.text == now.row.text:
        return False
    if before.media and before.media == now.media:
        return False
    return bool(before.row.text or before.row.image or before.row.values(before.columns))
