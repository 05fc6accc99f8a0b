"""Parquet files."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from debate.errors import UsageError, needs_extra
from debate.inputs.formats.base import Reader
from debate.inputs.options import InputOptions

# Small, because rows may hold images.
BATCH_ROWS = 256


class ParquetReader(Reader):
    """A Parquet file, such as a split of a Hugging Face data set."""

    suffixes = (".parquet",)

    def records(self, path: Path, options: InputOptions) -> Iterator[dict[str, Any]]:
        with needs_extra("parquet"):
            import pyarrow
            import pyarrow.parquet

        try:
            with path.open("rb") as file:
                table = pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
                yield from arrow_records(table.schema_arrow, table.iter_batches(BATCH_ROWS))
        except (OSError, KeyError, ValueError, pyarrow.ArrowException) as error:
            raise UsageError(
                f"{path} can't be read as Parquet ({error}). Download or write it again."
            ) from error


def arrow_records(schema: Any, batches: Iterable[Any]) -> Iterator[dict[str, Any]]:
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    records = (
        record
        for batch in batches
        for start in range(0, len(batch), BATCH_ROWS)
        for record in batch.slice(start, BATCH_ROWS).to_pylist(maps_as_pydicts="strict")
    )
    return with_class_names(records, described.get("info", {}).get("features") or {})


def with_class_names(
    records: Iterable[dict[str, Any]], features: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    """Each `ClassLabel` by its name, since its 1 need not be the flagged label.

    `features` is in the form of `Features.to_dict`, which a Parquet file's metadata also has.
    """
    classes = {column: names for column, each in features.items() if (names := _names(each))}
    for record in records:
        yield record | {c: _name(record[c], names) for c, names in classes.items() if c in record}


def _names(feature: Any) -> list[str] | None:
    if isinstance(feature, list) and feature:
        return _names(feature[0])
    if not isinstance(feature, Mapping):
        return None
    is_class = feature.get("_type") == "ClassLabel"
    return feature.get("names") if is_class else _names(feature.get("feature"))


def _name(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_name(part, names) for part in value]
    if not isinstance(value, int) or value >= len(names):
        return value
    # A split whose labels are withheld has -1.
    return names[value] if value >= 0 else None
