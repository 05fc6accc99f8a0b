"""How rows are put through a model, whose inputs have another shape at every pass."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

T = TypeVar("T")

MAX_PADDING = 0.1
# The most tokens in a pass, and the padding that is cheaper than another pass.
CPU_TOKENS = 1536, 48
GPU_TOKENS = 8192, 4096


def by_length(rows: list[tuple[int, T]], device: torch.device) -> Iterator[list[T]]:
    """Split rows of these lengths into groups for one pass each, with little padding."""
    most_tokens, cheap_padding = CPU_TOKENS if device.type == "cpu" else GPU_TOKENS
    group: list[T] = []
    tokens = 0
    for length, row in sorted(rows, key=lambda pair: pair[0]):
        padded = length * (len(group) + 1)
        wasteful = padded - tokens - length > max(cheap_padding, MAX_PADDING * padded)
        if group and (padded > most_tokens or wasteful):
            yield group
            group, tokens = [], 0
        group.append(row)
        tokens += length
    if group:
        yield group


def within(rows: list[tuple[int, T]], most_tokens: int) -> Iterator[list[T]]:
    """Split rows of these lengths into groups that have at most so many tokens, once padded."""
    group: list[T] = []
    for length, row in sorted(rows, key=lambda pair: pair[0]):
        if group and length * (len(group) + 1) > most_tokens:
            yield group
            group = []
        group.append(row)
    if group:
        yield group


def grouped(values: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return list(groups.values())


def attention_for_any_shape() -> AbstractContextManager[None]:
    """Leave out cuDNN's attention, which takes longer to plan a new shape than to run it."""
    usual = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    chosen: AbstractContextManager[None] = sdpa_kernel([*usual, SDPBackend.OVERRIDEABLE])
    return chosen
