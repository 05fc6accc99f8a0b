"""Greedy decoding and beam search in one loop, which stops running an item once it is written.

It finds what `generate` finds with `early_stopping`, which keeps every row going to the last.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache
from transformers.modeling_outputs import BaseModelOutput

from debate import stop_if_abandoned

# Dropping rows copies the others' attention states, so a few finished ones are kept going.
MAX_FINISHED_SHARE = 0.2


@dataclass(frozen=True)
class Draft:
    ids: tuple[int, ...]
    likelihood: float
    """The sum of its tokens' log-probabilities."""

    @property
    def mean(self) -> float:
        return self.likelihood / len(self.ids)


class Search:
    """One item's search. A width of 1 is greedy decoding."""

    def __init__(self, item: int, width: int, end: int, max_tokens: int) -> None:
        self.item, self.width, self._end, self._max_tokens = item, width, end, max_tokens
        self.drafts, self.rows = [Draft((), 0)], [item]
        """Each unfinished draft, and its row in the decoder's next pass."""
        self.finished: list[Draft] = []

    @property
    def done(self) -> bool:
        return len(self.finished) >= self.width

    def advance(self, scores: Sequence[list[float]], tokens: Sequence[list[int]]) -> None:
        """Add a token, given each row's likeliest. `rows` are then the drafts' parents."""
        wanted = 2 * self.width
        longer = [
            (Draft((*draft.ids, token), draft.likelihood + score), row)
            for draft, row in zip(self.drafts, self.rows, strict=True)
            for score, token in zip(scores[row][:wanted], tokens[row][:wanted], strict=True)
        ]
        longer.sort(key=lambda pair: -pair[0].likelihood)
        if not self.done:
            self.finished += [draft for draft, _ in longer[: self.width] if self._has_ended(draft)]
        going = [pair for pair in longer if not self._has_ended(pair[0])][: self.width]
        self.drafts, self.rows = [draft for draft, _ in going], [row for _, row in going]

    def _has_ended(self, draft: Draft) -> bool:
        return draft.ids[-1] == self._end or len(draft.ids) == self._max_tokens


def most_confident(
    language: Any, states: Tensor, mask: Tensor, beams: int, max_tokens: int
) -> list[Draft]:
    """For each row of the encoder's states, the draft whose tokens are likeliest on average."""
    config, device = language.config, states.device
    every = searches = [
        Search(item, width, config.eos_token_id, max_tokens)
        for item in range(len(states))
        for width in sorted({1, beams})
    ]
    own, cross = DynamicCache(), DynamicCache()
    cache = EncoderDecoderCache(own, cross)
    items, last = list(range(len(states))), [config.decoder_start_token_id] * len(states)
    while items:
        stop_if_abandoned()
        logits = language(
            encoder_outputs=BaseModelOutput(states),
            attention_mask=mask,
            decoder_input_ids=torch.tensor(last, device=device)[:, None],
            cache=cache,
            use_cache=True,
        ).logits[:, -1]
        top = logits.float().log_softmax(-1).topk(min(2 * beams, logits.shape[-1]))
        scores, tokens = top.values.tolist(), top.indices.tolist()
        for search in searches:
            search.advance(scores, tokens)
        if sum(search.done for search in searches) > MAX_FINISHED_SHARE * len(searches):
            searches = [search for search in searches if not search.done]
        parents, last = list[int](), []
        for search in searches:
            parents += search.rows
            search.rows = list(range(len(last), len(parents)))
            last += [draft.ids[-1] for draft in search.drafts]
        index: Any = torch.tensor(parents, dtype=torch.long, device=device)
        own.reorder_cache(index)
        if (moved := [items[row] for row in parents]) != items:
            cross.reorder_cache(index)
            items, states, mask = moved, states[index], mask[index]
    best: dict[int, list[Draft]] = {}
    for search in every:
        best.setdefault(search.item, []).extend(search.finished)
    return [max(drafts, key=lambda draft: draft.mean) for drafts in best.values()]
