"""Lining up several systems item by item, and refusing those that saw different items."""

from collections.abc import Collection, Sequence
from itertools import combinations

from debate.errors import UsageError, first_few
from debate.evaluation.systems.entries import Entry, System


def pair_up(
    systems: Sequence[System], *, intersect: bool, only: Collection[str] | None = None
) -> tuple[list[list[Entry]], list[str]]:
    """Each system's entries for the shared items, in one order, and notes on those left out."""
    tables = [{system.shared_id(e.id): e for e in system.entries} for system in systems]
    ungraded = {system.shared_id(id) for system in systems for id in system.ungraded}
    hashes = [system.run.media_digests() if system.run else {} for system in systems]
    every = dict.fromkeys(id for table in tables for id in table)
    shared: list[str] = []
    absent: list[str] = []
    changed: list[str] = []
    for id in every:
        if id in ungraded or (only is not None and id not in only):
            continue
        if not all(id in table for table in tables):
            absent.append(id)
            continue
        views = [(t[id], h.get(t[id].id)) for t, h in zip(tables, hashes, strict=True)]
        same_item = all(_same(*one, *other) for one, other in combinations(views, 2))
        (shared if same_item else changed).append(id)
    causes = [
        f"{len(ids):,} items ({first_few(ids)}) {what}"
        for ids, what in (
            (absent, "are not in all of them"),
            (changed, "differ in text, image, options or gold label"),
        )
        if ids
    ]
    if not shared:
        raise UsageError(
            f"These runs share no item to compare: {'; '.join(causes) or 'no grades'}."
        )
    if causes and not intersect:
        raise UsageError(
            f"These runs are over different items: {'; '.join(causes)}. "
            f"--intersect compares the {len(shared):,} that they share."
        )
    notes = [f"{cause}, and are left out." for cause in causes]
    return [[table[id] for id in shared] for table in tables], notes


def _same(one: Entry, one_hash: str | None, other: Entry, other_hash: str | None) -> bool:
    """A predictions file says little about an item, so only what both know is compared."""
    if one.options and other.options:
        # Seeds shuffle the options, which changes the right one's letter.
        if sorted(one.options.values()) != sorted(other.options.values()):
            return False
        if one.options.get(str(one.gold), one.gold) != other.options.get(
            str(other.gold), other.gold
        ):
            return False
    elif one.gold != other.gold:
        return False
    if one.texts and other.texts and set(one.texts).isdisjoint(other.texts):
        return False
    if one_hash and other_hash:
        return one_hash == other_hash
    pictures = one.content.pictures, other.content.pictures
    return not all(pictures) or pictures[0] == pictures[1]
