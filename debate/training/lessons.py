"""The order in which a run's items teach a probe most, and the random sample kept apart in it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from pydantic import BaseModel

from debate.records.calls import digest
from debate.store.database import Database

APART_EVERY = 5
"""One in so many of the order's items is drawn at random, for validation."""
MAX_CANDIDATES = 3000


class Lessons(BaseModel):
    """What `debate teach` keeps in a run for one task. Items go by hashes of their ids."""

    order: list[str] = []
    apart: list[str] = []
    """The random sample: those of `order`, and the labelled ones of earlier orders."""

    @staticmethod
    def name(id: str) -> str:
        return digest(id)[:16]

    @classmethod
    def read(cls, database: Database, task: str) -> "Lessons":
        return cls.model_validate(database.meta(f"lessons for {task}") or {})

    def write(self, database: Database, task: str) -> None:
        database.set_meta({f"lessons for {task}": self.model_dump()})


def split_pool(ids: Iterable[str], seed: int) -> tuple[list[str], list[str]]:
    """Shuffle items into candidates to learn from, and those that may only validate.

    An item's side depends on its id alone, so no choice of what to learn can bias the sample.
    """
    drawn = sorted((int(digest([seed, id]), 16), id) for id in ids)
    candidates = [id for draw, id in drawn if draw % APART_EVERY]
    return candidates[:MAX_CANDIDATES], [id for draw, id in drawn if not draw % APART_EVERY]


def interleaved(chosen: Sequence[str], apart: Sequence[str]) -> Iterator[str]:
    """Spread the random sample through the order, so that stopping anywhere leaves some of each."""
    to_learn, to_validate = iter(chosen), iter(apart)
    while step := list(chain(islice(to_learn, APART_EVERY - 1), islice(to_validate, 1))):
        yield from step
