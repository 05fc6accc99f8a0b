"""Parquet files."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from debate.errors import UsageError, needs_extra
from debate.reading.features import with_class_names
from debate.reading.options import InputOptions
from debate.reading.reader import Reader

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
