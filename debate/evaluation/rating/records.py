"""Ratings, and their files."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from debate.errors import ItemError, UsageError
from debate.evaluation.systems.entries import match_ids
from debate.inputs.columns import header_key
from debate.inputs.exports import from_cells
from debate.inputs.formats.base import reader_for
from debate.inputs.formats.python_objects import entries_of
from debate.inputs.options import InputOptions
from debate.inputs.rows import existing_path
from debate.inputs.values import as_name
from debate.store.export import write_rows

MODEL_MARK = " (model-labelled)"
"""The end of a rater's name that tells a model from a person, in files too."""
NO_SCORE = ("", "na", "n/a", "nan", "null", "-")


class Rating(BaseModel):
    """One rater's score for one source's explanation of an item."""

    id: str
    source: str
    rater: str
    criterion: str
    score: float | None
    """From 1 to 5. None where the rater gave none that could be read."""

    @property
    def by_model(self) -> bool:
        return self.rater.endswith(MODEL_MARK)


RatingSource = str | Path | Iterable[str | Path | Rating | Mapping[str, Any]]
"""Files of ratings, or ratings, which may be in a frame."""


def read_ratings(given: RatingSource, options: InputOptions | None = None) -> list[Rating]:
    found: dict[tuple[str, ...], Rating] = {}
    spellings: dict[tuple[str, str], str] = {}
    for place, record in _records(given, options or InputOptions()):
        rating = _rating(place, record)
        # A name that people type in two ways is one name.
        for field in () if rating.by_model else ("source", "rater"):
            name = getattr(rating, field)
            setattr(rating, field, spellings.setdefault((field, _plain(name)), name))
        key = (rating.id, rating.source, rating.rater, rating.criterion)
        if found.setdefault(key, rating) != rating:
            raise UsageError(
                f"{place}: '{rating.rater}' already gave another score for the {rating.criterion} "
                f"of '{rating.source}' on the id '{rating.id}'. Keep one of them."
            )
    return list(found.values())


def with_same_ids(ratings: list[Rating], ids: Iterable[str]) -> list[Rating]:
    """Spreadsheets drop the zeros that pad an id."""
    known = set(ids)
    by_rater: dict[str, set[str]] = {}
    for rating in ratings:
        by_rater.setdefault(rating.rater, set()).add(rating.id)
    same = {}
    for rater, own in by_rater.items():
        same[rater] = match_ids(own, known)
        known |= own - same[rater].keys()
    return [r.model_copy(update={"id": same[r.rater].get(r.id, r.id)}) for r in ratings]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.casefold())


def _records(given: RatingSource, options: InputOptions) -> Iterator[tuple[str, Mapping[str, Any]]]:
    entries = [given] if isinstance(given, str | Path) else entries_of(given)
    for position, each in enumerate(entries, 1):
        if not isinstance(each, str | Path):
            yield f"Rating {position}", dict(each)
            continue
        reader, number = reader_for(path := existing_path(each), None), 0
        for number, record in enumerate(reader.records(path, options), 1):
            cells = dict.fromkeys(record) | from_cells(record) if reader.spreadsheet else record
            yield f"{path}, row {number}", cells
        if not number:
            raise UsageError(f"{path} has no ratings. Check the path.")


def _rating(place: str, record: Mapping[str, Any]) -> Rating:
    try:
        values = {header_key(str(header)): as_name(value) for header, value in record.items()}
    except ItemError as error:
        raise UsageError(f"{place}: {error}") from None
    for name in Rating.model_fields:
        if name not in values or not (values[name] or name == "score"):
            columns = ", ".join(Rating.model_fields)
            raise UsageError(f"{place} has no {name}. A rating has the columns {columns}.")
    score = None
    if (text := values["score"]).casefold() not in NO_SCORE:
        score = float(text.replace(",", ".")) if re.fullmatch(r"\d([.,]\d+)?", text) else None
        if score is None or not 1 <= score <= 5:
            raise UsageError(
                f"{place} has the score '{text[:40]}'. Write a number from 1 to 5, such as 4 or "
                "3.5, or leave it empty."
            )
    names = {name: values[name] for name in ("id", "source", "rater")}
    return Rating(**names, criterion=_plain(values["criterion"]), score=score)


def check_destination(file: Path) -> None:
    """Only a model's ratings are replaced, since they can be had again."""
    if file.suffix.lower() not in (".csv", ".jsonl") or not file.parent.is_dir():
        raise UsageError(
            f"Ratings can't go to {file}. Name a .csv or .jsonl in an existing folder."
        )
    try:
        replaceable = not file.exists() or all(each.by_model for each in read_ratings(file))
    except UsageError:
        replaceable = False
    if not replaceable:
        raise UsageError(
            f"{file} exists and is not a model's ratings, so it is not replaced. "
            "Move it away, or choose another name."
        )


def write_ratings(ratings: Iterable[Rating], file: Path) -> None:
    write_rows([rating.model_dump() for rating in ratings], file, None)
