"""The base of data sets' layouts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from debate.components.base import Component
from debate.components.registry import lookup, registered
from debate.inputs.options import InputOptions


class Layout(Component):
    """Says what a data set's columns mean."""

    kind: ClassVar[str] = "readers"
    signature: ClassVar[tuple[str, ...]] = ()
    """The headers that it is recognised by. Of several that fit, the longest signature wins."""
    headers: ClassVar[Mapping[str, str | tuple[str, ...]]] = {}
    """Each field's header, or several to try in turn. Those of `options` hold one option each."""
    image_folders: ClassVar[tuple[str, ...]] = (".",)
    """Where its images may be, relative to the file."""
    text_is_lettering: ClassVar[bool] = False
    """Whether a row's text is what its pictures say."""

    def fits(self, record: Mapping[str, Any]) -> bool:
        """Whether the first record is of this data set, where its signature alone can't tell."""
        return True

    def header_for(self, rows: Sequence[Sequence[Any]]) -> Sequence[str] | None:
        """The names of a table's columns, if its first rows show this data set with no header."""
        return None

    def unpack(self, record: Mapping[str, Any]) -> Iterable[Mapping[str, Any]]:
        """The rows that one record holds, with what is nested in it as columns of their own."""
        return [record]

    def label(self, value: Any) -> Any:
        """The label in a value of its label column."""
        return value

    def joined(
        self, records: Iterator[Mapping[str, Any]], path: Path, options: InputOptions
    ) -> Iterator[Mapping[str, Any]]:
        """The records of the file at `path`, with what the data set keeps in other files."""
        return records


def layouts() -> list[Layout]:
    """The registered layouts, the most specific first."""
    found = [lookup("readers", name) for name in sorted(registered("readers"))]
    made = [target() for target in found if issubclass(target, Layout)]
    return sorted(made, key=lambda layout: -len(layout.signature))
