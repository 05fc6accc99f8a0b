"""Keeping Python's garbage collector out of the way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

THRESHOLD = 20_000


@contextmanager
def rarer_collections() -> Iterator[None]:
    """Run the collector less often, since it can take a third of a command and free nothing."""
    youngest, *older = gc.get_threshold()
    if not 0 < youngest < THRESHOLD:
        yield
        return
    gc.set_threshold(THRESHOLD, *older)
    try:
        yield
    finally:
        gc.set_threshold(youngest, *older)
