"""The base of file formats."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from debate.components.base import Component
from debate.components.registry import lookup, registered
from debate.errors import UsageError, suggest
from debate.inputs.options import InputOptions
from debate.util.decoding import GZIP, open_text

_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')


class Reader(Component):
    """Reads one file format."""

    kind: ClassVar[str] = "readers"
    suffixes: ClassVar[tuple[str, ...]] = ()
    """In lower case, with the dot."""
    spreadsheet: ClassVar[bool] = False
    """Whether its cells are only text, so that an export escapes them and writes JSON in them."""

    @abstractmethod
    def records(self, path: Path, options: InputOptions) -> Iterator[Mapping[str, Any]]:
        """Each row's values by header. What can't be read raises `UsageError`, with its place."""


def readers() -> dict[str, type[Reader]]:
    found = {name: lookup("readers", name) for name in registered("readers")}
    return {name: target for name, target in found.items() if issubclass(target, Reader)}


def reader_for(path: Path, format: str | None) -> Reader:
    """The reader that `format` names, or else the one for the file's suffix."""
    known = readers()
    if format is not None:
        if format not in known:
            raise UsageError(f"input.format: there is no '{format}'. {suggest(format, known)}")
        return known[format]()
    by_suffix = {suffix: reader for reader in known.values() for suffix in reader.suffixes}
    suffix = Path(path.name.lower().removesuffix(GZIP)).suffix
    if suffix not in by_suffix:
        if suffix in _OTHER_WORKBOOKS:
            raise UsageError(f"{path} is a workbook that can't be read. Save it as .xlsx or .csv.")
        if _starts_as_json(path):
            return known["json"]()
        raise UsageError(
            f"{path} is not an image or a file of rows ({', '.join(sorted(by_suffix))}). "
            f"Unpack or convert it, or set input.format to one of: {', '.join(sorted(known))}."
        )
    return by_suffix[suffix]()


def _starts_as_json(path: Path) -> bool:
    """Some data sets' files end in the name of their split, such as `.dev`."""
    with suppress(UsageError), open_text(path) as file:
        return _JSON_START.match(file.read(256)) is not None
    return False
