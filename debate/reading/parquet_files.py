"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from debate.errors import UsageError, needs_extra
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
                for batch in table.iter_batches(BATCH_ROWS):
                    yield from batch.to_pylist(maps_as_pydicts="strict")
        except (OSError, KeyError, pyarrow.ArrowException) as error:
            raise UsageError(
                f"{path} can't be read as Parquet ({error}). Download or write it again."
            ) from error
