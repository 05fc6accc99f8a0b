"""What a model keeps of the tokens that it has read: for one sequence, and for a batch of them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import Cache, DynamicCache
from transformers.cache_utils import (
    DummyLayer,
    DynamicLayer,
    DynamicSlidingWindowLayer,
    LinearAttentionLayer,
)

Part = tuple[str, int]
"""One of a cache layer's tensors: `attention` 0 and 1, or a numbered `conv` or `recurrent` one."""


class Unsupported(Exception):
    """The model's state can't be shared between calls. The message ends a "because"."""


@dataclass(frozen=True)
class State:
    """One sequence's tensors, by the number of their layer."""

    length: int = 0
    growing: dict[int, list[Tensor]] = field(default_factory=dict)
    """Keys and values, each [heads, tokens, width]."""
    fixed: dict[int, dict[Part, Tensor]] = field(default_factory=dict)
    """Those of a constant size: recurrent states, and attention to an image."""

    @property
    def growing_bytes(self) -> int:
        return sum(part.nbytes for parts in self.growing.values() for part in parts)

    @property
    def fixed_bytes(self) -> int:
        return sum(part.nbytes for parts in self.fixed.values() for part in parts.values())

    def first(self, length: int) -> "State":
        """Return the state after fewer tokens. A recurrent model has no such way back."""
        growing = {n: [part[:, :length] for part in parts] for n, parts in self.growing.items()}
        return State(length, growing, self.fixed)


class Layout:
    """Which of a model's cache layers grow with each token, as found by reading one."""

    def __init__(self, network: Any, token: int) -> None:
        self._config = network.config
        ids = torch.tensor([[token]], device=network.device)
        cache = getattr(network(input_ids=ids, use_cache=True), "cache", None)
        if type(cache) is not DynamicCache:
            raise Unsupported("it has a cache of its own kind")
        kinds = {type(layer) for layer in cache.layers}
        if unknown := kinds - {*_ATTENTION, LinearAttentionLayer, DummyLayer}:
            raise Unsupported(f"its cache has layers of the kind {unknown.pop().__name__}")
        self.recurrent = LinearAttentionLayer in kinds
        sizes = [sum(part.nbytes for part in _parts(layer).values()) for layer in cache.layers]
        # Layers that attend to an image have stayed empty.
        self._growing = {
            n for n, s in enumerate(sizes) if s and type(cache.layers[n]) in _ATTENTION
        }
        self.token_bytes = sum(sizes[number] for number in self._growing)
        self.fixed_bytes = sum(sizes) - self.token_bytes

    def empty_layers(self) -> list[Any]:
        """Make a cache's layers. Sliding ones keep every token, and their mask does the sliding."""
        layers = DynamicCache(config=self._config).layers
        return [_Columns() if n in self._growing else layer for n, layer in enumerate(layers)]


class StateBatch:
    """The states of several sequences as one transformers cache, which rows can join and leave.

    Rows are padded on the left, so that all of them write their next token in the same column.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._cache = Cache(layers=layout.empty_layers())
        self._starts: NDArray[np.int64] = np.zeros(0, np.int64)
        self._end = 0
        self.room = 0
        """How many more tokens each row has space for."""

    def add(self, states: list[State], room: int) -> None:
        """Add rows, and make room. It goes layer by layer, so that little is in memory twice."""
        lengths = np.array([*(self._end - self._starts), *(state.length for state in states)])
        self._end, self.room = int(lengths.max()), room
        self._starts = self._end - lengths
        layers: list[Any] = self._cache.layers
        for number, empty in enumerate(self._layout.empty_layers()):
            if isinstance(empty, _Columns):
                layers[number].add([state.growing[number] for state in states], self._end, room)
            elif states and number in states[0].fixed:
                layers[number] = _joined(empty, layers[number], [s.fixed[number] for s in states])

    def start(self, lengths: list[int]) -> None:
        """Begin with rows that have read nothing, whose first tokens are padded on the left."""
        self._starts = max(lengths) - np.array(lengths)

    def advance(self, tokens: int) -> dict[str, Any]:
        """Return the forward pass's arguments for reading this many more tokens in each row."""
        self._end += tokens
        self.room -= tokens
        # A model without attention takes a mask for its new tokens alone.
        columns = np.arange(0 if self._layout.token_bytes else self._end - tokens, self._end)
        mask = torch.from_numpy(columns >= self._starts[:, None]).long()
        return {"attention_mask": mask, "cache": self._cache, "use_cache": True}

    def state(self, row: int, length: int) -> State:
        """Copy out one row's state, without its padding."""
        columns = slice(start := int(self._starts[row]), start + length)
        state = State(length)
        for number, layer in enumerate(self._cache.layers):
            if isinstance(layer, _Columns):
                state.growing[number] = [part[row, :, columns].clone() for part in layer.buffers]
            elif parts := _parts(layer):
                state.fixed[number] = {name: part[row].clone() for name, part in parts.items()}
        return state

    def keep(self, rows: list[int]) -> None:
        """Keep these rows, in this order. Only those that change their place are copied."""
        unused = int(self._starts[rows].min())
        self._starts, self._end = self._starts[rows] - unused, self._end - unused
        order: Any = torch.tensor(rows)
        for layer in self._cache.layers:
            if isinstance(layer, _Columns):
                layer.keep(rows, unused)
            else:
                layer.reorder_cache(order)


class _Columns(DynamicLayer):
    """A layer that writes into spare columns, where `DynamicLayer` would copy all at each step."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.buffers: list[Tensor] = []  # Keys and values, each [rows, heads, columns, width].
        self._memory: Tensor | None = None
        self._length = 0

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        end = self._length + key_states.shape[-2]
        if not self.buffers:
            self.buffers = [key_states, value_states]
        else:
            for buffer, new in zip(self.buffers, (key_states, value_states), strict=True):
                buffer[:, :, self._length : end] = new
        return self._fill_to(end)

    def get_seq_length(self) -> int:
        return self._length

    def add(self, rows: list[list[Tensor]], end: int, room: int) -> None:
        blocks = [[part[None] for part in row] for row in rows]
        if self.buffers:
            blocks.insert(0, [buffer[:, :, : self._length].clone() for buffer in self.buffers])
        counts = [len(keys) for keys, _ in blocks]
        shapes = [torch.Size((sum(counts), p.shape[1], end + room, p.shape[3])) for p in blocks[0]]
        sizes = [shape.numel() for shape in shapes]
        # Its memory is used again where it is large enough. Fresh pages cost more than a copy.
        if self._memory is None or len(self._memory) < sum(sizes):
            self._memory = blocks[0][0].new_empty(sum(sizes))
        flat = self._memory[: sum(sizes)].split(sizes)
        self.buffers = [part.view(shape) for part, shape in zip(flat, shapes, strict=True)]
        for buffer, parts in zip(self.buffers, zip(*blocks, strict=True), strict=True):
            for places, part in zip(buffer.split(counts), parts, strict=True):
                start = end - part.shape[2]
                # Masked columns are still multiplied by zero, so they must be numbers.
                places[:, :, :start] = 0
                places[:, :, start:end] = part
        self._fill_to(end)

    def keep(self, rows: list[int], unused: int) -> None:
        moves = [(place, row) for place, row in enumerate(rows) if place != row]
        for buffer in self.buffers:
            for place, row in moves:
                buffer[place, :, unused : self._length] = buffer[row, :, unused : self._length]
        self.buffers = [buffer[: len(rows), :, unused:] for buffer in self.buffers]
        self._fill_to(self._length - unused)

    def _fill_to(self, length: int) -> tuple[Tensor, Tensor]:
        self._length, self.is_initialized = length, True
        self.keys, self.values = (buffer[:, :, :length] for buffer in self.buffers)
        return self.keys, self.values


_ATTENTION = (DynamicLayer, DynamicSlidingWindowLayer)


def _parts(layer: Any) -> dict[Part, Tensor]:
    """Return the tensors that a layer of transformers' own holds, each with a row a sequence."""
    if isinstance(layer, LinearAttentionLayer):
        kinds = {"conv": layer.conv_states, "recurrent": layer.recurrent_states}
    else:
        kinds = {"attention": {0: layer.keys, 1: layer.values}}
    return {(k, n): t for k, tensors in kinds.items() for n, t in tensors.items() if t is not None}


def _joined(empty: Any, old: Any, rows: list[dict[Part, Tensor]]) -> Any:
    """Fill an empty layer with an old one's rows and some new ones."""
    known = _parts(old)
    parts = {
        name: torch.stack([*known.get(name, ()), *(row[name] for row in rows)]) for name in rows[0]
    }
    for (kind, number), part in parts.items():
        if kind == "conv":
            empty.update_conv_state(part, number)
        elif kind == "recurrent":
            empty.update_recurrent_state(part, number)
        elif number == 0:
            empty.update(part, parts[kind, 1])
    return empty
