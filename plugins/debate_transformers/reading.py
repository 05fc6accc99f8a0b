"""Reading prompts into states, in batches, without reading a shared start twice."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from debate import Request, stop_if_abandoned
from debate_transformers.local_model import LocalModel
from debate_transformers.openings import POSITIONS, Opening, joined
from debate_transformers.passes import by_length, grouped, within
from debate_transformers.prefixes import Keys, PrefixCache, common_length
from debate_transformers.states import Layout, State, StateBatch

MIN_SHARED_TOKENS = 8
# About how many numbers of raw pixels cost a vision tower what a token costs the text layers.
PIXELS_A_TOKEN = 2048


@dataclass(eq=False)
class Prompt:
    """A request's tokens, and how far the model has read them."""

    request: Request
    opening: Opening
    ids: list[int]
    state: State = field(default_factory=State)

    @property
    def read(self) -> int:
        return self.state.length

    @cached_property
    def keys(self) -> Keys:
        keys = np.array(self.ids, np.int64)
        keys[: len(self.opening.ids)] = self.opening.key
        return keys

    @cached_property
    def kind(self) -> Hashable:
        """Prompts can share a pass if this is equal. With cross-attention, it counts the images."""
        return tuple((name, value.shape) for name, value in self.opening.lasting.items())


Target = tuple[Prompt, int]
"""A prompt, and the position up to which it is to be read."""


class Reader:
    """Runs a model's own forward pass on groups of prompts."""

    def __init__(
        self, model: LocalModel, layout: Layout, prefix_bytes: int, pass_bytes: int
    ) -> None:
        self.prefixes = PrefixCache(prefix_bytes, recurrent=layout.recurrent)
        self._model = model
        self._layout = layout
        self._pass_tokens = pass_bytes // max(layout.token_bytes, 1)

    def recall(self, prompts: list[Prompt]) -> None:
        for prompt in prompts:
            known = self.prefixes.longest(prompt.keys[:-1])
            prompt.state = known if known.length > prompt.read else prompt.state

    def read_all_but_last(self, prompts: list[Prompt]) -> None:
        """Read openings, then shared starts, then the rest. The last token is read for logits."""
        unopened = grouped((p for p in prompts if p.read < len(p.opening.ids)), _opening_key)
        self._read_shared([(group, self._first_stop(group)) for group in unopened])
        while groups := _sharing_a_start(prompts):
            self._read_shared([(group, _shared_length(group)) for group in groups])
        self._read([(prompt, len(prompt.ids) - 1) for prompt in prompts])

    def logits(self, prompts: list[Prompt]) -> dict[Prompt, Tensor]:
        """Return the logits after each token that is still unread, as [tokens, vocabulary]."""
        found: dict[Prompt, Tensor] = {}
        for group in self._passes([(prompt, len(prompt.ids)) for prompt in prompts]):
            _, logits = self._run(group, keep=max(end - prompt.read for prompt, end in group))
            found |= {p: logits[row, : end - p.read] for row, (p, end) in enumerate(group)}
        return found

    def _first_stop(self, group: list[Prompt]) -> int:
        """A recurrent model can't step back, so it must keep its state at the opening's end."""
        opening = len(group[0].opening.ids)
        return opening if self._layout.recurrent else max(opening, _shared_length(group))

    def _read_shared(self, starts: list[tuple[list[Prompt], int]]) -> None:
        self._read([(group[0], end) for group, end in starts])
        for (leader, *others), end in starts:
            self.prefixes.add(leader.keys[:end], leader.state)
            for prompt in others:
                prompt.state = leader.state

    def _read(self, targets: list[Target]) -> None:
        while targets := [(prompt, end) for prompt, end in targets if prompt.read < end]:
            for group in self._passes(_unpadded(targets) if self._layout.recurrent else targets):
                batch, _ = self._run(group, keep=1)
                for row, (prompt, end) in enumerate(group):
                    prompt.state = batch.state(row, end)

    def _passes(self, targets: list[Target]) -> Iterator[list[Target]]:
        device = self._model.network.device
        for alike in grouped(targets, lambda target: _kind_of_pass(target[0])):
            for group in by_length([(_work(*target), target) for target in alike], device):
                yield from within([(target[1], target) for target in group], self._pass_tokens)

    def _run(self, group: list[Target], keep: int) -> tuple[StateBatch, Tensor]:
        """Run one pass. No padding comes between tokens, where a sliding window would count it."""
        stop_if_abandoned()
        batch, first = StateBatch(self._layout), group[0][0]
        counts = [end - prompt.read for prompt, end in group]
        if first.read:
            batch.add([prompt.state for prompt, _ in group], max(counts))
        else:
            batch.start(counts)
        rows = [
            {"input_ids": torch.tensor(prompt.ids[prompt.read : end])}
            | prompt.opening.inputs(prompt.read, end)
            for prompt, end in group
        ]
        inputs = padded(rows, "right" if first.read else "left", self._model.pad_id)
        pictures = {} if first.read else joined([prompt.opening.pictures for prompt, _ in group])
        return batch, forward(self._model, batch, inputs | pictures, keep)


def padded(rows: list[dict[str, Tensor]], side: str, pad_id: int) -> dict[str, Tensor]:
    """Stack rows' per-token inputs, each as [rows, tokens, ...]."""
    return {
        name: pad_sequence(
            [r[name] for r in rows], True, pad_id if name == "input_ids" else 0, side
        )
        for name in rows[0]
    }


def forward(model: LocalModel, batch: StateBatch, inputs: dict[str, Any], keep: int) -> Tensor:
    """Append tokens to a batch's rows, and return the logits of the last `keep` columns."""
    inputs = inputs | batch.advance(inputs["input_ids"].shape[1])
    if POSITIONS in inputs:
        # Models take [axes, rows, tokens], or [rows, tokens] where positions have one axis.
        inputs[POSITIONS] = inputs[POSITIONS].movedim(-1, 0).squeeze(0)
    logits: Tensor = model.network(**model.on_device(inputs), logits_to_keep=keep).logits
    return logits[:, -keep:]


def _opening_key(prompt: Prompt) -> int:
    return prompt.opening.key


def _kind_of_pass(prompt: Prompt) -> Hashable:
    return prompt.kind, None if prompt.read else bool(prompt.opening.ids)


def _work(prompt: Prompt, end: int) -> int:
    pixels = None if prompt.read else prompt.opening.pictures.get("pixel_values")
    return end - prompt.read + (0 if pixels is None else pixels.numel() // PIXELS_A_TOKEN)


def _unpadded(targets: list[Target]) -> list[Target]:
    """Choose what a recurrent model reads next, since padding after a token would change its state.

    The prompts with the most left each read the same number of tokens. That halves the longest
    remainder, so ten passes read any mix of lengths up to a thousand.
    """
    if fresh := [(prompt, end) for prompt, end in targets if not prompt.read]:
        return fresh
    most = max(end - prompt.read for prompt, end in targets)
    longest = [(prompt, end) for prompt, end in targets if end - prompt.read > most // 2]
    count = min(end - prompt.read for prompt, end in longest)
    return [(prompt, prompt.read + count) for prompt, _ in longest]


def _sharing_a_start(prompts: list[Prompt]) -> list[list[Prompt]]:
    long = (prompt for prompt in prompts if prompt.read + MIN_SHARED_TOKENS < len(prompt.keys))
    groups = grouped(long, lambda prompt: prompt.keys[: prompt.read + MIN_SHARED_TOKENS].tobytes())
    return [group for group in groups if len(group) > 1]


def _shared_length(group: list[Prompt]) -> int:
    return min(common_length(group[0].keys, prompt.keys[:-1]) for prompt in group)
