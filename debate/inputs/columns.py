"""Which of a row's columns is which field."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from string import ascii_lowercase
from typing import Any

from debate.inputs.image_paths import is_pil_image
from debate.inputs.layout import Layout, layouts
from debate.inputs.options import FIELDS, InputOptions
from debate.inputs.values import as_text
from debate.records.images import IMAGE_SUFFIXES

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
_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8")
_GAPS = re.compile(r"[\s_\-\ufeff\u200b]+")


@dataclass(frozen=True)
class Plan:
    """How to read the rows that have one set of headers."""

    headers: dict[str, str]
    """The header of each field that is there."""
    option_headers: tuple[str, ...]
    """The columns that hold one option each."""
    others: tuple[str, ...]
    layout: Layout | None
    unsure: tuple[str, ...] = ()
    """Columns that were empty, and that a later row may show to be the image."""

    def misses_image(self, record: Mapping[str, Any]) -> bool:
        return any(
            _holds_image(value := record[header])
            or (names_image(value) and header_key(header) in FILE_NAMES)
            for header in self.unsure
        )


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

    layout = next((k for k in known if len(find(*k.signature)) == len(k.signature)), None)
    taken = set(find(*options.headers()))
    headers, unsure = {}, []
    for field in FIELDS:
        if field in options.columns:
            named = options.columns[field]
            found = find(named) if isinstance(named, str) else []
        else:
            special = [layout.headers[field]] if layout and field in layout.headers else []
            found = find(field, *special, *OTHER_NAMES.get(field, ()))
            if field == "image":
                found += [header for header in find(*FILE_NAMES) if names_image(record[header])]
                found += [header for header, value in record.items() if _holds_image(value)]
                if not found:
                    unsure = [h for h, value in record.items() if value is None and h not in taken]
                    unsure += [
                        header for header in find(*FILE_NAMES) if not as_text(record[header])
                    ]
            found = [header for header in found if header not in taken]
        if found:
            headers[field] = found[0]

    if isinstance(named := options.columns.get("options"), tuple):
        option_headers = find(*named)
    else:
        unsaid = "options" not in headers and "options" not in options.columns
        option_headers = _lettered({k: h for k, h in by_key.items() if unsaid and h not in taken})
    used = {*headers.values(), *option_headers}
    if layout and "label" in layout.headers:
        # It may say more than the label, such as who is targeted.
        used -= set(find(layout.headers["label"]))
    others = tuple(header for header in record if header not in used)
    return Plan(headers, tuple(option_headers), others, layout, tuple(unsure))


def names_image(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower().endswith(IMAGE_SUFFIXES)


def _holds_image(value: object) -> bool:
    """Whether it is surely an image, whatever its column is called. Audio is held the same way."""
    if isinstance(value, dict) and value.keys() == {"bytes", "path"}:
        data = value["bytes"]
        return names_image(value["path"]) or (isinstance(data, bytes) and data.startswith(_STARTS))
    return is_pil_image(value)


def _lettered(by_key: dict[str, str]) -> list[str]:
    """The columns A, B, C and so on."""
    for prefix in OPTION_PREFIXES:
        keys = takewhile(by_key.__contains__, (prefix + letter for letter in ascii_lowercase))
        found = [by_key[key] for key in keys]
        # A bare `a` and `b` are more often the parts of a sum.
        if len(found) >= 2 and found != ["a", "b"]:
            return found
    return []
