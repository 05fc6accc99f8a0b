"""Attention states of recent sequences, for later prompts that start the same way."""

from dataclasses import dataclass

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


@dataclass(eq=False)
class _Entry:
    keys: Keys
    state: Tensor


class PrefixCache:
    """Keeps the newest sequences that fit. A state is [layers, 2, heads, tokens, width]."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self._entries: list[_Entry] = []

    def longest(self, keys: Keys) -> Tensor | None:
        """The state of the longest known start of these keys."""
        lengths = [common_length(entry.keys, keys) for entry in self._entries]
        if not (length := max(lengths, default=0)):
            return None
        return self._entries[lengths.index(length)].state[..., :length, :]

    def add(self, keys: Keys, state: Tensor) -> None:
        # A sequence that this one continues has nothing more to offer.
        self._entries = [e for e in self._entries if common_length(e.keys, keys) < len(e.keys)]
        self._entries.append(_Entry(keys, state))
        self.make_room(0)

    def make_room(self, room: int) -> None:
        """Forget the oldest sequences until this many bytes of the limit are free."""
        size = sum(entry.state.nbytes for entry in self._entries)
        while self._entries and (size + room > self.max_bytes or len(self._entries) > MAX_ENTRIES):
            size -= self._entries.pop(0).state.nbytes
