"""Telling whether two rows from different files are the same item."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from debate.records.items import Row

_HASH_CHARACTERS = 32
"""Release 0.1.0 named a saved picture by only this much of its hash."""
_FOLDERS = 3
"""How many of the folders above a picture may tell it from others of its name."""


class Content(NamedTuple):
    """What a row says about its item. A part that it doesn't give is empty."""

    text: str = ""
    pictures: tuple[str, ...] = ()
    """The names of their files, since folders differ between machines."""
    options: tuple[str, ...] = ()
    """Their texts, in an order that no shuffle changes."""
    details: Mapping[str, int] = {}
    """Hashes of what may tell apart rows that agree in all of those, the most telling first."""

    @classmethod
    def of(cls, row: Row, shown: Sequence[str] = ()) -> Self:
        """Describe a row. `shown` are its columns that the models read."""
        pictures = tuple(map(_picture_name, row.images))
        options = tuple(sorted(map(_plain, row.options.values())))
        details = {" text": hash(row.text)}
        for depth in range(2, 2 + _FOLDERS) if pictures else ():
            folders = (path.replace("\\", "/").split("/")[-depth:][0] for path in row.images)
            details[f" folder {depth}"] = hash(tuple(folders))
        columns = dict.fromkeys(shown) | row.context | row.columns
        details |= {name.casefold(): hash(str(value)) for name, value in columns.items()}
        return cls(_plain(row.text), pictures, options, details)

    def contradicts(self, other: "Content") -> bool:
        """Whether rows with one id are different items. OCR or a download may change one part."""
        if self.options and other.options and self.options != other.options:
            return True
        known = [
            own == theirs for own, theirs in zip(self[:2], other[:2], strict=True) if own and theirs
        ]
        return bool(known) and not any(known)


Contents = dict[str, Content]


def match_content(own: Mapping[str, Content], others: Mapping[str, Content]) -> dict[str, str]:
    """Each id's partner: the other row that has the same content, in the parts that both give."""
    parts = [
        part
        for part in range(Content._fields.index("details"))
        if all(any(content[part] for content in side.values()) for side in (own, others))
    ]
    copies: dict[object, tuple[Contents, Contents]] = defaultdict(lambda: ({}, {}))
    for side, contents in enumerate((own, others)):
        for id, content in contents.items():
            if any(key := tuple(content[part] for part in parts)):
                copies[key][side][id] = content
    return dict(pair for each in copies.values() for pair in _pair_copies(*each))


def _pair_copies(own: Contents, others: Contents) -> Iterator[tuple[str, str]]:
    """Pair rows that look alike by the details that tell them apart, then by id, then in order."""
    if not (own and others):
        return
    has_copies = len(own) > 1 or len(others) > 1
    for name in next(iter(own.values())).details if has_copies else ():
        mine, theirs = _by_detail(own, name), _by_detail(others, name)
        sizes, their_sizes = (Counter({v: len(side[v]) for v in side}) for side in (mine, theirs))
        # A detail that the two sides don't agree on, such as a count of likes, tells nothing.
        if len(sizes | their_sizes) > 1 and (sizes <= their_sizes or their_sizes <= sizes):
            for value in mine.keys() & theirs.keys():
                yield from _pair_copies(mine[value], theirs[value])
            return
    yield from ((id, id) for id in own if id in others)
    left = (id for id in own if id not in others), (id for id in others if id not in own)
    yield from zip(*left, strict=False)


def _by_detail(contents: Contents, name: str) -> dict[int | None, Contents]:
    found: dict[int | None, Contents] = {}
    for id, content in contents.items():
        found.setdefault(content.details.get(name), {})[id] = content
    return found


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _picture_name(path: str) -> str:
    name = PurePosixPath(path.replace("\\", "/")).name
    return name[:_HASH_CHARACTERS] if len(name) == 2 * _HASH_CHARACTERS and name.isalnum() else name
