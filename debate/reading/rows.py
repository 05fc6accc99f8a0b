"""Turning a user's input into rows."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from debate.component import Options
from debate.items import Row

Source = str | Path | Iterable[Mapping[str, Any] | Row]


class InputOptions(Options):
    """The `input` section of config."""

    columns: dict[str, str] = {}
    image_root: Path | None = None
    encoding: str | None = None


def read_rows(source: Source, options: InputOptions) -> Iterator[Row]:
    """Plain JSON Lines and dicts."""
    folder = options.image_root or (
        Path(source).parent if isinstance(source, str | Path) else Path()
    )
    records = map(json.loads, Path(source).open()) if isinstance(source, str | Path) else source
    for number, record in enumerate(records, 1):
        if isinstance(record, Row):
            yield record
            continue
        rest = dict(record)
        image = rest.pop("image", None)
        options_ = rest.pop("options", [])
        yield Row(
            id=str(rest.pop("id", number)),
            text=rest.pop("text", ""),
            image=image and str((folder / image).absolute()),
            gold=rest.pop("label", None),
            options=dict(zip("ABCDEFGH", options_, strict=False)),
            context={"caption": rest.pop("caption")} if "caption" in rest else {},
            turns=rest.pop("turns", None),
            probabilities=rest.pop("probabilities", None),
            columns=rest,
        )
