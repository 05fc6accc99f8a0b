"""Telling whether two rows from different files are the same item."""

import unicodedata
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from debate.records.items import Row

_HASH_CHARACTERS = 32
"""Release 0.1.0 named a saved picture by only this much of its hash."""


class Content(NamedTuple):
    """What a row says about its item. A part that it doesn't give is empty."""

    text: str = ""
    pictures: tuple[str, ...] = ()
    """The names of their files, since folders differ between machines."""
    options: tuple[str, ...] = ()
    """Their texts, in an order that no shuffle changes."""

    @classmethod
    def of(cls, row: Row) -> Self:
        pictures = tuple(map(_picture_name, row.images))
        return cls(_plain(row.text), pictures, tuple(sorted(map(_plain, row.options.values()))))

    def contradicts(self, other: "Content") -> bool:
        """Whether rows with one id are different items. OCR or a download may change one part."""
        if self.options and other.options and self.options != other.options:
            return True
        known = [
            own == theirs for own, theirs in zip(self[:2], other[:2], strict=True) if own and theirs
        ]
        return bool(known) and not any(known)


def match_content(own: Mapping[str, Content], others: Mapping[str, Content]) -> dict[str, str]:
    """Each id's partner: the other row that has the same content, in the parts that both give."""
    parts = [
        part
        for part in range(len(Content._fields))
        if all(any(content[part] for content in side.values()) for side in (own, others))
    ]
    own_keys, other_keys = (
        {id: key for id, content in side.items() if any(key := tuple(content[n] for n in parts))}
        for side in (own, others)
    )
    # Copies of one item pair up by id where they can, and otherwise in order.
    matches = {id: id for id, key in own_keys.items() if other_keys.get(id) == key}
    waiting: dict[object, list[str]] = {}
    for id, key in reversed(other_keys.items()):
        if id not in matches:
            waiting.setdefault(key, []).append(id)
    for id, key in own_keys.items():
        if id not in matches and waiting.get(key):
            matches[id] = waiting[key].pop()
    return matches


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _picture_name(path: str) -> str:
    name = PurePosixPath(path.replace("\\", "/")).name
    return name[:_HASH_CHARACTERS] if len(name) == 2 * _HASH_CHARACTERS and name.isalnum() else name
