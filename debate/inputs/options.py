"""The `input` section of config."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, field_validator

from debate.components.base import ConfigPath, Options
from debate.errors import suggest
from debate.media.links import checked_host

GOLD_LISTS = ("references", "targets")
PLAIN_FIELDS = ("id", "text", "label", "caption", "options", "turns", "probabilities", *GOLD_LISTS)
FIELDS = ("image", "images", *PLAIN_FIELDS)
_TAKE_SEVERAL_HEADERS = ("images", "options")
NumberReading = Literal["from-0", "from-1", "text"]


class InputOptions(Options):
    """The `input` section of config."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    columns: dict[str, str | tuple[str, ...] | None] = {}
    """Each field's header or dotted path. Null leaves it unread. Two fields may take a list."""
    header: bool | None = None
    """False says that a table has no header. Its columns are then named 1, 2, 3 and so on."""
    image_root: Path | None = None
    images: bool = True
    """False runs the text alone."""
    fetch: tuple[str, ...] = ()
    """The hosts that pictures may be downloaded from."""
    text_is_lettering: bool | None = None
    """Whether a row's text is what its pictures say. By default, only in known meme data sets."""
    encoding: str | None = None
    format: str | None = None
    """A reader's name, for a file whose suffix doesn't tell."""
    sheet: str | None = None
    text_from: ConfigPath | None = None
    """The file or folder with the rows' texts, for a data set that is released without them."""
    label_numbers: NumberReading | None = None
    """What a number means as the label of a row with options."""
    shuffle_options: bool | None = None
    """By default, options are shuffled only where the right one is always in the same column."""
    seed: int | None = None
    """The seed of that shuffle. In a config, the default is its own `seed`."""

    @field_validator("fetch", mode="before")
    @classmethod
    def _allow_one_host(cls, hosts: Any) -> Any:
        return [hosts] if isinstance(hosts, str) else hosts or ()

    @field_validator("fetch")
    @classmethod
    def _check_hosts(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(checked_host, hosts))

    @field_validator("columns")
    @classmethod
    def _check_fields(cls, columns: dict[str, Any]) -> dict[str, Any]:
        for field, header in columns.items():
            if field not in FIELDS:
                raise ValueError(
                    f"'{field}' is not a field. Write FIELD: YOUR_HEADER. {suggest(field, FIELDS)}"
                )
            if isinstance(header, tuple) and field not in _TAKE_SEVERAL_HEADERS:
                raise ValueError(
                    f"'{field}' takes one header. Only 'images' and 'options' take a list."
                )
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

    def seeded(self, seed: int) -> Self:
        """A copy with the config's seed, unless it has one of its own."""
        return self.model_copy(update={"seed": seed if self.seed is None else self.seed})

    def headers(self) -> list[str]:
        """Every header that `columns` names."""
        return [header for named in self.columns.values() for header in each_header(named)]


def each_header(named: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (named,) if isinstance(named, str) else named or ()


MAX_ROW_CHARACTERS = 10_000_000
MAX_TEXT_CHARACTERS = 200_000
MAX_DEPTH = 32
LOOKAHEAD_ROWS = 1000
"""How many rows are held back to learn what a file's columns mean."""

ROW_TOO_LONG = f"is over the limit of {MAX_ROW_CHARACTERS:,} characters a row"
TOO_DEEP = f"is nested over the limit of {MAX_DEPTH} levels"
