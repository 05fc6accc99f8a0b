"""What a Hugging Face data set's features say about its values."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any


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
