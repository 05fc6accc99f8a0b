"""The base of data sets' layouts."""

from collections.abc import Iterator, Mapping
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
    headers: ClassVar[dict[str, str]] = {}
    """Each field's header, where it is not the field's name. A file may lack some."""
    image_folders: ClassVar[tuple[str, ...]] = (".",)
    """Where its images may be, relative to the file."""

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
    made = [target() for target in found if issubclass(target, Layout) and target.signature]
    return sorted(made, key=lambda layout: -len(layout.signature))
