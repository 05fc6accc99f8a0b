"""Attention states of recent sequences, for later prompts that start the same way."""

from bisect import bisect, insort

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

Keys = NDArray[np.int64]
"""Token ids, except that an image's tokens are a negative number made from its content."""

MAX_ENTRIES = 512


def common_length(left: Keys, right: Keys) -> int:
    length = min(len(left), len(right))
    differing = np.flatnonzero(left[:length] != right[:length])
    return int(differing[0]) if len(differing) else length


class PrefixCache:
    """Keeps the newest sequences that fit. A state is [layers, 2, heads, tokens, width]."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self._states: dict[bytes, Tensor] = {}
        """By their keys' bytes, oldest first."""
        self._sorted: list[bytes] = []
        self._size = 0

    def longest(self, keys: Keys) -> Tensor | None:
        """The state of the longest known start of these keys."""
        # In sorted order, nothing shares more with a sequence than one of its neighbours does.
        place = bisect(self._sorted, keys.tobytes())
        near = self._sorted[max(place - 1, 0) : place + 1]
        lengths = [(common_length(np.frombuffer(known, np.int64), keys), known) for known in near]
        length, known = max(lengths, default=(0, b""))
        return self._states[known][..., :length, :] if length else None

    def add(self, keys: Keys, state: Tensor) -> None:
        name = keys.tobytes()
        # A sequence that this one continues has nothing more to offer.
        for known in [known for known in self._states if name.startswith(known)]:
            self._forget(known)
        self._states[name] = state
        insort(self._sorted, name)
        self._size += state.nbytes
        self.make_room(0)

    def make_room(self, room: int) -> None:
        """Forget the oldest sequences until this many bytes of the limit are free."""
        while self._states and (
            self._size + room > self.max_bytes or len(self._states) > MAX_ENTRIES
        ):
            self._forget(next(iter(self._states)))

    def _forget(self, name: bytes) -> None:
        self._size -= self._states.pop(name).nbytes
        self._sorted.remove(name)
