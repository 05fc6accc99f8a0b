"""Rows that come from Python. Libraries' objects are told by their shape, so none is imported."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from debate.errors import UsageError, needs_extra
from debate.inputs.columns import header_key
from debate.inputs.folders import image_row, is_picture
from debate.inputs.formats.parquet_files import arrow_records, with_class_names
from debate.inputs.image_paths import is_url
from debate.records.items import Row

FRAME_SLICE = 1024


def python_records(source: Any, image_root: Path | None) -> Iterator[Mapping[str, Any] | Row]:
    """Records and ready rows from an iterable, a frame, a data set, or a single row."""
    folder = (image_root or Path()).resolve()
    for number, entry in enumerate(entries_of(source), 1):
        if isinstance(entry, Row):
            yield entry
        elif isinstance(entry, Mapping):
            yield {str(header): value for header, value in entry.items()}
        elif (
            isinstance(entry, str | Path) and is_picture(folder / entry) and not is_url(str(entry))
        ):
            yield image_row(Path(entry).as_posix(), folder / entry)
        else:
            raise UsageError(
                f"Row {number} is of type {type(entry).__name__}, and is not the path of an image. "
                "Write it as a dict, such as {'text': ...} or {'image': ...}."
            )


def entries_of(source: Any) -> Iterable[Any]:
    """One entry for each row, however the source is laid out."""
    if isinstance(source, Row):
        return [source]
    if isinstance(source, Mapping):
        return _mapping_records(source)
    if hasattr(source, "iloc"):
        return _frame_records(source) if hasattr(source, "columns") else list(source)
    if _is_data_set(source):
        return _data_set_records(source)
    if hasattr(source, "__arrow_c_stream__"):
        with needs_extra("parquet"):
            from pyarrow import RecordBatchReader

        batches = RecordBatchReader.from_stream(source)
        return arrow_records(batches.schema, batches)
    try:
        entries: Iterator[Any] = iter(source)
    except TypeError:
        raise UsageError(
            f"The input is of type {type(source).__name__}. Give a path, or an iterable of dicts."
        ) from None
    return entries


def _mapping_records(source: Mapping[str, Any]) -> Iterable[Any]:
    """A data set's splits, columns of equal length, or one row."""
    parts = list(source.values())
    if parts and all(map(_is_data_set, parts)):
        if len(parts) > 1:
            raise UsageError(
                f"The data set has several splits ({', '.join(map(str, source))}). "
                f"Give one of them, as in dataset['{list(source)[-1]}']."
            )
        return _data_set_records(parts[0])
    if all(isinstance(part, list) for part in parts) and len(set(map(len, parts))) == 1:
        return (dict(zip(source, values, strict=True)) for values in zip(*parts, strict=True))
    return [source]


def _frame_records(frame: Any) -> Iterator[Mapping[str, Any]]:
    if not frame.columns.is_unique:
        raise UsageError("Two of the frame's columns have one name. Rename or remove one.")
    index = frame.index
    if named := [name for name in index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)
    # Unnamed integers are only positions. As ids they would be one off a file's row numbers.
    is_key = index.nlevels == 1 and (index.name or index.inferred_type == "string")
    if is_key and index.is_unique and "id" not in map(header_key, map(str, frame.columns)):
        frame = frame.assign(id=index)
    for start in range(0, len(frame), FRAME_SLICE):
        part = frame.iloc[start : start + FRAME_SLICE]
        yield from part.astype(object).where(part.notna(), None).to_dict("records")


def _is_data_set(source: Any) -> bool:
    return hasattr(source, "cast_column") and hasattr(source, "features")


def _data_set_records(data: Any) -> Iterator[Mapping[str, Any]]:
    """Images keep their own bytes, where decoding and saving them would be slow and larger."""
    features, decoders = data.features, {}
    if getattr(data, "format", {}).get("type") != "custom":
        data = data.with_format(None)
        for column, feature in (features or {}).items():
            if type(feature).__name__ == "Image" and feature.decode:
                data = data.cast_column(column, replace(feature, decode=False))
                decoders[column] = feature.decode_example
    for record in with_class_names(data, features.to_dict() if features else {}):
        for column, decode in decoders.items():
            # Only the data set can open what is in an archive or a repository of its own.
            if (held := record[column]) and not held["bytes"] and is_url(held["path"] or ""):
                record[column] = decode(held)
        yield record
