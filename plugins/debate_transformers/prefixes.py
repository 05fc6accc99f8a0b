"""The states of recent sequences, for later prompts that start the same way."""

from bisect import bisect, insort

import numpy as np
from numpy.typing import NDArray

from debate_transformers.states import State

Keys = NDArray[np.int64]
"""Token ids, with an `Opening`'s `key` in the place of each of its tokens."""

MAX_ENTRIES = 1024


def common_length(left: Keys, right: Keys) -> int:
    length = min(len(left), len(right))
    differing = np.flatnonzero(left[:length] != right[:length])
    return int(differing[0]) if len(differing) else length


class PrefixCache:
    """Keeps the newest sequences that fit. A `recurrent` model can use only the whole of one."""

    def __init__(self, max_bytes: int, *, recurrent: bool) -> None:
        self._max_bytes = max_bytes
        self._recurrent = recurrent
        self._states: dict[bytes, State] = {}
        """By their keys' bytes, oldest first."""
        self._sorted: list[bytes] = []
        self._size = 0

    def longest(self, keys: Keys) -> State:
        """Return the state of the longest known start of these keys."""
        name = keys.tobytes()
        if self._recurrent:
            near = self._starts_of(name)
        else:
            # In sorted order, nothing shares more with a sequence than one of its neighbours does.
            place = bisect(self._sorted, name)
            near = self._sorted[max(place - 1, 0) : place + 1]
        lengths = [(common_length(np.frombuffer(known, np.int64), keys), known) for known in near]
        length, known = max(lengths, default=(0, b""))
        return self._states[known].first(length) if length else State()

    def add(self, keys: Keys, state: State) -> None:
        name = keys.tobytes()
        # A sequence that this one continues has nothing more to offer, if this one can be cut.
        for known in self._starts_of(name):
            if known == name or not self._recurrent:
                self._forget(known)
        self._states[name] = state
        insort(self._sorted, name)
        self._size += state.growing_bytes + state.fixed_bytes
        self.make_room(0)

    def make_room(self, room: int) -> None:
        """Forget the oldest sequences until this many bytes of the limit are free."""
        while self._states and (
            self._size + room > self._max_bytes or len(self._states) > MAX_ENTRIES
        ):
            self._forget(next(iter(self._states)))

    def _starts_of(self, name: bytes) -> list[bytes]:
        return list(filter(name.startswith, self._states))

    def _forget(self, name: bytes) -> None:
        state = self._states.pop(name)
        self._size -= state.growing_bytes + state.fixed_bytes
        self._sorted.remove(name)
