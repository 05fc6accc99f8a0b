"""Keeping Python's garbage collector out of the way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

THRESHOLD = 20_000


@contextmanager
def rarer_collections() -> Iterator[None]:
    """It otherwise spends up to a third of a command walking modules and rows that are all kept."""
    youngest, *older = gc.get_threshold()
    if not 0 < youngest < THRESHOLD:
        yield
        return
    gc.set_threshold(THRESHOLD, *older)
    try:
        yield
    finally:
        gc.set_threshold(youngest, *older)
