"""The `input` section of config."""

from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, field_validator

from debate.components.base import ConfigPath, Options
from debate.errors import suggest

GOLD_LISTS = ("references", "targets")
_ITEM_FIELDS = ("id", "image", "text", "label", "caption", "options", "turns", "probabilities")
FIELDS = (*_ITEM_FIELDS, *GOLD_LISTS)
NumberReading = Literal["from-0", "from-1", "text"]


class InputOptions(Options):
    """The `input` section of config."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    columns: dict[str, str | tuple[str, ...] | None] = {}
    """The header of each field. Null leaves a field unread, and `options` may take a list."""
    image_root: Path | None = None
    images: bool = True
    """False runs the text alone."""
    encoding: str | None = None
    format: str | None = None
    """A reader's name, for a file whose suffix doesn't tell."""
    sheet: str | None = None
    text_from: ConfigPath | None = None
    """The file or folder with the rows' texts, for a data set that is released without them."""
    label_numbers: NumberReading | None = None
    """What a number means as the label of a row with options."""

    @field_validator("columns")
    @classmethod
    def _check_fields(cls, columns: dict[str, Any]) -> dict[str, Any]:
        for field, header in columns.items():
            if field not in FIELDS:
                raise ValueError(
                    f"'{field}' is not a field. Write FIELD: YOUR_HEADER. {suggest(field, FIELDS)}"
                )
            if isinstance(header, tuple) and field != "options":
                raise ValueError(f"'{field}' takes one header. Only 'options' takes a list.")
        return columns

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(
                f"'{encoding}' is not an encoding. Use a Python name, such as cp1251 or shift_jis."
            ) from None
        return encoding

    def headers(self) -> list[str]:
        """Every header that `columns` names."""
        named = ((h,) if isinstance(h, str) else h or () for h in self.columns.values())
        return [header for headers in named for header in headers]


MAX_ROW_CHARACTERS = 10_000_000
MAX_TEXT_CHARACTERS = 200_000
MAX_DEPTH = 32
LOOKAHEAD_ROWS = 1000
"""How many rows are held back to learn what a file's columns mean."""

ROW_TOO_LONG = f"is over the limit of {MAX_ROW_CHARACTERS:,} characters a row"
TOO_DEEP = f"is nested over the limit of {MAX_DEPTH} levels"
