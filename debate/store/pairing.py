"""Pairing the stored rows that have no ids with those of an input."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter


@dataclass(slots=True)
class Entry:
    """What matching needs of one row, without holding the row."""

    id: str
    by_bytes: str | None
    by_names: str
    whole: int
    cells: tuple[int, ...]
    """A hash for each of its other columns."""
    erased: bool
    partner: "Entry | None" = None


_Key = Callable[[Entry], object]


def pair_copies(stored: list[Entry], given: list[Entry]) -> None:
    """Pair rows of the same content. Among twins, those that agree in other columns go first."""
    for content in (attrgetter("by_bytes"), attrgetter("by_names")):
        _pair_in_order(stored, given, content, attrgetter("whole"))
        # A column such as the author still tells twins apart when a count of likes has changed.
        old, new = (_by_telling_cell(unpaired(side), content) for side in (stored, given))
        for cell, entry in old.items():
            if cell in new and _may_be_copies(entry, new[cell]):
                pair(entry, new[cell])
        _pair_in_order(stored, given, content, content)


def _pair_in_order(stored: list[Entry], given: list[Entry], content: _Key, detail: _Key) -> None:
    waiting: dict[object, deque[Entry]] = defaultdict(deque)
    for entry in filter(content, unpaired(stored)):
        waiting[content(entry), detail(entry)].append(entry)
    for entry in unpaired(given):
        twins = waiting.get((content(entry), detail(entry)))
        if twins and _may_be_copies(twins[0], entry):
            pair(twins.popleft(), entry)


def _by_telling_cell(entries: list[Entry], content: _Key) -> dict[object, Entry]:
    """Each row under those of its cells that no twin of it has."""
    found: dict[object, Entry | None] = {}
    for entry in filter(content, entries):
        for cell in ((content(entry), cell) for cell in entry.cells):
            found[cell] = None if cell in found else entry
    return {cell: entry for cell, entry in found.items() if entry}


def _may_be_copies(stored: Entry, given: Entry) -> bool:
    same_bytes = stored.by_bytes in (given.by_bytes, None) or given.by_bytes is None
    return same_bytes and not (stored.partner or given.partner)


def places_of(
    entries: Iterable[Entry], paired_id: Callable[[Entry], str | None]
) -> Iterator[tuple[tuple[str | None, int], Entry]]:
    """Each unpaired row with its place: the paired row above it, and how far below that it is."""
    above, distance = None, 0
    for entry in entries:
        if (id := paired_id(entry)) is not None:
            above, distance = id, 0
        else:
            yield (above, distance := distance + 1), entry


def unpaired(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.partner is None]


def pair(stored: Entry, given: Entry) -> None:
    stored.partner, given.partner = given, stored
