"""Reading single values, whichever format they came in."""

import ast
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from debate.errors import ItemError
from debate.inputs.options import MAX_DEPTH, MAX_TEXT_CHARACTERS, TOO_DEEP
from debate.records.transcript import Turn
from debate.util.text import valid_unicode

T = TypeVar("T")

ROUNDING = 0.05
"""How far from 1 the sum of probabilities may be."""
_LIST = re.compile(r"""\[\s*(["'].*)?\]""", re.DOTALL)
_TURNS = TypeAdapter(tuple[Turn, ...])
_PROBABILITIES = TypeAdapter(dict[str, Annotated[float, Field(ge=0, le=1)] | None])


def plain(value: Any, depth: int = 0) -> Any:
    """The value as data that JSON and SQLite can hold."""
    if isinstance(value, str):
        return valid_unicode(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        # Data frames write a missing value as NaN.
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
    if depth >= MAX_DEPTH:
        raise ItemError(f"A value {TOO_DEEP}. Flatten it.")
    if isinstance(value, Mapping):
        return {valid_unicode(str(key)): plain(part, depth + 1) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part, depth + 1) for part in value]
    if isinstance(value, set | frozenset):
        return sorted((plain(part, depth + 1) for part in value), key=repr)
    if isinstance(value, bytes):
        return f"[{len(value):,} bytes]"
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    for method in ("isoformat", "tolist", "model_dump"):
        if hasattr(value, method):
            return plain(getattr(value, method)(), depth + 1)
    # The default text holds an address, which would make the row look edited on each run.
    text = valid_unicode(str(value))
    return f"[{type(value).__name__}]" if " at 0x" in text else text


def as_text(value: Any) -> str:
    """Text as it is, nothing as nothing, and anything else as JSON writes it."""
    if isinstance(value, str):
        return valid_unicode(value)
    if value is None:
        return ""
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeError:
            raise ItemError("The row has bytes that are not UTF-8 for text. Decode them.") from None
    value = plain(value)
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def as_name(value: Any) -> str:
    """An id or a label. A column with gaps turns the integer 7 into 7.0, which is undone."""
    if not isinstance(value, str | bytes):
        value = plain(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif isinstance(value, bytes) and value.decode(errors="ignore").encode() != value:
        # Databases export a UUID as its 16 bytes.
        value = value.hex()
    return as_text(value).strip()


def structured(field: str, value: Any) -> Any:
    """A list or mapping, which a table holds as JSON. None if the cell is empty."""
    if isinstance(value, str):
        try:
            value = json.loads(value) if value.strip() else None
        except (ValueError, RecursionError):
            value = _as_pandas_writes(field, value)
    return plain(value)


def _as_pandas_writes(field: str, text: str) -> Any:
    """Only an exact match will do: NumPy leaves out the commas, which would join two texts."""
    with suppress(SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        if len(text) <= MAX_TEXT_CHARACTERS and repr(value := ast.literal_eval(text)) == text:
            return value
    raise UnusableField(field, "it is not valid JSON")


def checked(field: str, value: Any, adapter: TypeAdapter[T]) -> T | None:
    if value is None or (value := structured(field, value)) is None:
        return None
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, [field, *first["loc"]]))
        raise UnusableField(field, f"{place}: {first['msg']}") from None


def read_texts(field: str, value: Any) -> tuple[str, ...]:
    """One text or a list of them, less the empty ones."""
    value = plain(value)
    if isinstance(value, str) and _LIST.fullmatch(value.strip()):
        value = structured(field, value)
    parts = value if isinstance(value, list) else [value]
    if any(isinstance(part, list | dict) for part in parts):
        raise UnusableField(field, "it is neither a text nor a list of texts")
    return tuple(filter(None, map(as_name, parts)))


def read_turns(value: Any) -> tuple[Turn, ...] | None:
    return checked("turns", value, _TURNS)


def read_probabilities(value: Any) -> dict[str, float] | None:
    given = checked("probabilities", value, _PROBABILITIES) or {}
    # A table gives every row the keys that any row has.
    probabilities = {label: chance for label, chance in given.items() if chance is not None}
    if probabilities and abs((total := sum(probabilities.values())) - 1) > ROUNDING:
        raise UnusableField("probabilities", f"they add up to {total:.3g}, not 1")
    return probabilities or None


class UnusableField(ItemError):
    """One field of a row holds a value that can't be read."""

    def __init__(self, field: str, why: str) -> None:
        super().__init__(
            f"The row's `{field}` can't be used ({why}). "
            "Fix it, or rename the column if it means something else."
        )
        self.field = field
