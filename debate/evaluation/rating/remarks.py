"""What a reader of ratings must be told."""

import re
from collections.abc import Iterator

from debate.errors import first_few
from debate.evaluation.rating.asking import UNREADABLE, Rater
from debate.evaluation.rating.records import Rating
from debate.records.items import Row

MIN_TO_CALL_CONSTANT = 10


def self_rated(rater: Rater) -> dict[str, bool | None]:
    own = _family(rater.model)
    return {
        name: own in map(_family, writer.models) if writer.models else None
        for name, writer in rater.writers.items()
    }


def _family(model: str) -> str:
    """One model has other names at other providers: with an owner, a tag or a date."""
    name = model.casefold().rstrip("/").rpartition("/")[2]
    return re.sub(r":latest$|-\d{4}-?\d\d-?\d\d$", "", name)


def rater_remarks(rater: Rater, rows: list[Row]) -> Iterator[str]:
    known = self_rated(rater)
    if own := [name for name in known if known[name]]:
        yield f"The rater, {rater.model}, also wrote {_listed(own)}. Models favour their own text."
    if unknown := [name for name in known if known[name] is None]:
        yield f"It is unknown whether the rater wrote {_listed(unknown)}. Say with --author."
    for name, writer in rater.writers.items():
        if absent := [row.id for row in rows if row.id not in writer.texts]:
            yield (
                f"'{name}' has no explanation for {len(absent):,} items ({first_few(absent)}), so "
                "its means cover only the others."
            )
    if rater.unreadable:
        yield f"{rater.unreadable:,} ratings are missing. {UNREADABLE}"
    for why, count in rater.errors.most_common(3):
        yield f"{count:,} ratings failed, and are missing. {why}"
    if rater.unseen:
        yield f"The rater saw neither the image nor a caption of {rater.unseen:,} items."
    for criterion in rater.criteria:
        scores = [s for key, s in rater.scores.items() if key[2] == criterion and s is not None]
        if len(scores) >= MIN_TO_CALL_CONSTANT and len(set(scores)) == 1:
            yield f"The rater gave every text {scores[0]} for {criterion}, so it tells none apart."


def unmatched_remarks(made: list[Rating], given: list[Rating]) -> Iterator[str]:
    rated = {(r.id, r.source, r.criterion) for r in made}
    if apart := [r for r in given if (r.id, r.source, r.criterion) not in rated]:
        yield (
            f"{len(apart):,} of the given ratings match none of the model's in id, source and "
            f"criterion, such as '{apart[0].id}', '{apart[0].source}', '{apart[0].criterion}'."
        )


def _listed(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
