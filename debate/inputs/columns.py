"""Which of a row's columns is which field."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from string import ascii_lowercase, digits
from typing import Any

from debate.inputs.image_paths import holds_picture, shows_pictures
from debate.inputs.image_paths import names_image as names_image
from debate.inputs.layout import Layout, layouts
from debate.inputs.options import FIELDS, PLAIN_FIELDS, InputOptions, each_header

OTHER_NAMES = {
    "image": ("img", "image_path", "image_file", "image_name", "image_url"),
    "text": ("question",),
    "label": ("answer",),
    "options": ("choices",),
    "references": ("gold_references",),
    "targets": ("gold_targets",),
}
FILE_NAMES = ("file_name", "filename", "file", "path")
"""These are the image only where they name one."""
OPTION_PREFIXES = ("option_", "choice_", "")
# Such as `media_url` or `photo 2`. These are pictures only where they name or link to one.
_PICTURE_LIKE = re.compile(
    r"(image|img|picture|pic|photo|media|video|clip|attachment|screenshot|meme)s?"
    r"(_?(url|uri|link|src|path|file|name|filename)s?(_https)?)?_?\d*"
)
_GAPS = re.compile(r"[\s_\-\ufeff\u200b]+")


@dataclass(frozen=True)
class Plan:
    """How to read the rows that have one set of headers."""

    headers: dict[str, str]
    """The header of each field that is there, apart from the pictures."""
    picture_headers: tuple[str, ...] = ()
    option_headers: tuple[str, ...] = ()
    """The columns that hold one option each."""
    others: tuple[str, ...] = ()
    layout: Layout | None = None
    unsure: tuple[str, ...] = ()
    """Columns that were empty, and that a later row may show to hold pictures."""
    spare: tuple[str, ...] = ()
    """The other columns that are named like pictures, such as `video` beside `image`."""

    @property
    def fields(self) -> set[str]:
        """The fields that it reads."""
        return {*self.headers, "image"} if self.picture_headers else set(self.headers)

    @property
    def is_named_by_image(self) -> bool:
        """Whether it is a data set of pictures, whose file names serve where there is no id."""
        if not (self.layout and self.picture_headers):
            return False
        signature = map(header_key, self.layout.signature)
        return "image" in self.layout.headers or header_key(self.picture_headers[0]) in signature

    def misses_pictures(self, record: Mapping[str, Any]) -> bool:
        return any(_has_pictures(header, record[header]) for header in self.unsure)

    def further_pictures(self, record: Mapping[str, Any], has_some: bool) -> Iterator[Any]:
        """The cells of `spare` that add to a row's pictures.

        A file beside the link that it came from is one picture, so each kind counts once.
        """
        kinds = set(map(_kind, self.picture_headers)) if has_some else set()
        for header in self.spare:
            kind = _kind(header)
            # Beside a picture, a bare link is more often the page that shows it.
            if kind not in kinds and shows_pictures(record[header], any_link=not kinds):
                kinds.add(kind)
                yield record[header]


def header_key(header: str) -> str:
    """A header without the case and spacing that people vary."""
    return _GAPS.sub("_", header.casefold()).strip("_")


def known_headers(options: InputOptions) -> set[str]:
    """The names that mark a table's row as its header."""
    names = [*FIELDS, *FILE_NAMES, *options.headers()]
    names += [name for others in OTHER_NAMES.values() for name in others]
    names += [name for layout in layouts() for name in layout.signature]
    return set(map(header_key, names))


def make_plan(record: Mapping[str, Any], options: InputOptions, known: Sequence[Layout]) -> Plan:
    """Match headers to fields: first `input.columns`, then a layout, then the usual names."""
    by_key = {header_key(header): header for header in reversed(list(record))}

    def find(*names: str) -> list[str]:
        matches = (name if name in record else by_key.get(header_key(name)) for name in names)
        return [header for header in matches if header is not None]

    recognised = (k for k in known if k.signature and len(find(*k.signature)) == len(k.signature))
    layout = next((each for each in recognised if each.fits(record)), None)
    special = layout.headers if layout else {}
    taken = set(find(*options.headers()))

    def headers_of(field: str) -> list[str]:
        if field in options.columns:
            return find(*each_header(options.columns[field]))
        names = (field, *each_header(special.get(field)), *OTHER_NAMES.get(field, ()))
        return [header for header in find(*names) if header not in taken][:1]

    headers = {field: found[0] for field in PLAIN_FIELDS if (found := headers_of(field))}
    if isinstance(named := options.columns.get("options", special.get("options")), tuple):
        headers.pop("options", None)
        option_headers = find(*named)
    else:
        unsaid = "options" not in headers and "options" not in options.columns
        option_headers = _lettered({k: h for k, h in by_key.items() if unsaid and h not in taken})
    used = {*headers.values(), *option_headers}
    free = {h: value for h, value in record.items() if h not in used and h not in taken}
    pictures, unsure = _picture_headers(free, options, headers_of)
    if "label" in special:
        # It may say more than the label, such as who is targeted.
        used -= set(find(*each_header(special["label"]))) - set(option_headers)
    others = tuple(header for header in record if header not in used and header not in pictures)
    chosen = not {"image", "images"}.isdisjoint(options.columns)
    spare = tuple(h for h in others if not chosen and _PICTURE_LIKE.fullmatch(header_key(h)))
    return Plan(
        headers, tuple(pictures), tuple(option_headers), others, layout, tuple(unsure), spare
    )


def _picture_headers(
    free: Mapping[str, Any], options: InputOptions, headers_of: Callable[[str], list[str]]
) -> tuple[list[str], list[str]]:
    """The columns with the row's pictures, and the empty ones that may yet turn out to be."""
    found = headers_of("image")
    if "images" in options.columns:
        return found + headers_of("images"), []
    if found or "image" not in options.columns:
        # An `images` of 3 is a count.
        found += [header for header in headers_of("images") if not _is_count(free.get(header))]
    if "image" in options.columns:
        return found, []
    if not found:
        shown = [header for header, value in free.items() if _has_pictures(header, value)]
        # A file beside the link that it came from is one picture, so one such column is enough.
        found = [header for header in shown if holds_picture(free[header])] or shown[:1]
    if not found:
        return [], [h for h, value in free.items() if value is None or may_name_pictures(h)]
    stems = {_stem(header) for header in found}
    return found + [h for h in free if _stem(h) in stems and h not in found], []


def _has_pictures(header: str, value: Any) -> bool:
    if holds_picture(value):
        return True
    if not isinstance(value, str | list | dict) or not may_name_pictures(header):
        return False
    return names_image(value) if header_key(header) in FILE_NAMES else shows_pictures(value)


def may_name_pictures(header: str) -> bool:
    key = header_key(header)
    return key in FILE_NAMES or _PICTURE_LIKE.fullmatch(key) is not None


def _stem(header: str) -> str:
    """What `image`, `image2` and `Image 3` have in common."""
    key = header_key(header)
    return key.rstrip(f"{digits}_") if _PICTURE_LIKE.fullmatch(key) else key


def _kind(header: str) -> str:
    """Which part of a post a column of pictures is named for."""
    key = header_key(header).replace("clip", "video")
    return next((kind for kind in ("video", "attachment", "screenshot") if kind in key), "image")


def _is_count(value: object) -> bool:
    return isinstance(value, int | float) or (isinstance(value, str) and value.isdigit())


def _lettered(by_key: dict[str, str]) -> list[str]:
    """The columns A, B, C and so on."""
    for prefix in OPTION_PREFIXES:
        keys = takewhile(by_key.__contains__, (prefix + letter for letter in ascii_lowercase))
        found = [by_key[key] for key in keys]
        # A bare `a` and `b` are more often the parts of a sum.
        if len(found) >= 2 and found != ["a", "b"]:
            return found
    return []
