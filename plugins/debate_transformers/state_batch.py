"""Several sequences' attention states in one preallocated buffer, as a transformers cache."""

from typing import Any

import torch
from torch import Tensor
from transformers import Cache
from transformers.cache_utils import DynamicLayer


class _Window(DynamicLayer):
    """A layer that writes into its buffer, where `DynamicLayer` would copy everything each step."""

    def __init__(self, buffer: Tensor, length: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._buffer = buffer  # [2, rows, heads, columns, width]
        self._length = length
        self.is_initialized = True

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        start, self._length = self._length, self._length + key_states.shape[-2]
        self.keys, self.values = self._buffer[..., : self._length, :]
        self.keys[..., start:, :] = key_states
        self.values[..., start:, :] = value_states
        return self.keys, self.values

    def get_seq_length(self) -> int:
        return self._length


class StateBatch:
    """Rows are padded on the left, and the mask hides the padding wherever it is."""

    def __init__(self, states: list[Tensor], room: int) -> None:
        layers, _, heads, _, width = states[0].shape
        self._end = max(state.shape[-2] for state in states)
        shape = (layers, 2, len(states), heads, self._end + room, width)
        self._buffer = states[0].new_empty(shape)
        self._mask = torch.zeros(len(states), self._end + room, dtype=torch.bool)
        for row, state in enumerate(states):
            start = self._end - state.shape[-2]
            # Masked columns are still multiplied by zero, so they must be numbers.
            self._buffer[:, :, row, :, :start] = 0
            self._buffer[:, :, row, :, start : self._end] = state
            self._mask[row, start : self._end] = True

    def inputs(self, tokens: list[list[int]], pad_id: int) -> dict[str, Any]:
        """The forward pass's arguments for appending some tokens to each row."""
        count = max(map(len, tokens))
        ids = torch.tensor([[pad_id] * (count - len(new)) + new for new in tokens])
        real = torch.arange(count, 0, -1) <= torch.tensor([len(new) for new in tokens])[:, None]
        known, self._end = self._end, self._end + count
        self._mask[:, known : self._end] = real
        # Columns that only finished rows used are left out.
        start = min(known, int(self._mask.any(0).int().argmax()))
        mask = self._mask[:, start : self._end].long()
        layers: list[Any] = [_Window(b, known - start) for b in self._buffer[..., start:, :]]
        device = self._buffer.device
        return {
            "input_ids": ids.to(device),
            "attention_mask": mask.to(device),
            "position_ids": (mask.cumsum(-1)[:, -count:] - 1).clamp(min=0).to(device),
            "cache": Cache(layers=layers),
            "use_cache": True,
        }

    def state(self, row: int) -> Tensor:
        """A copy of one row's state, without its padding."""
        columns = self._mask[row].nonzero()[:, 0].to(self._buffer.device)
        return self._buffer[:, :, row].index_select(-2, columns)

    def drop(self, row: int) -> None:
        """Remove a row by moving the last one into its place."""
        if row < len(self._mask) - 1:
            self._buffer[:, :, row, :, : self._end] = self._buffer[:, :, -1, :, : self._end]
            self._mask[row] = self._mask[-1]
        self._buffer, self._mask = self._buffer[:, :, :-1], self._mask[:-1]
