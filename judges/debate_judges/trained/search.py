"""Greedy decoding, beam search and sampling in one loop, which drops each row once it is written.

It finds what `generate` finds with `early_stopping`, which keeps every row going to the last.
"""

import math
import random
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import Any, cast

import torch
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache
from transformers.modeling_outputs import BaseModelOutput

from debate import stop_if_abandoned
from debate_judges.trained.agreement import most_agreed

# Dropping rows copies the others' attention states, so a few finished ones are kept going.
MAX_FINISHED_SHARE = 0.2
# A sample takes no token that is less likely, so only so many need a look.
MIN_SAMPLED_PROBABILITY = 0.02
SAMPLED_TOKENS = 16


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


class Sampling(Search):
    """One item's random drafts. Those that agree so far share a row."""

    def __init__(self, item: int, count: int, end: int, max_tokens: int) -> None:
        super().__init__(item, count, end, max_tokens)
        self._counts = [count]
        """How many samples each unfinished draft stands for."""

    def advance(self, scores: Sequence[list[float]], tokens: Sequence[list[int]]) -> None:
        parents = list(zip(self.drafts, self.rows, self._counts, strict=True))
        self.drafts, self.rows, self._counts = [], [], []
        for draft, row, count in parents:
            for rank, drawn in _draw(scores[row], count, seed=str(draft.ids)).items():
                ids, score = (*draft.ids, tokens[row][rank]), scores[row][rank]
                if self._has_ended(longer := Draft(ids, draft.likelihood + score)):
                    self.finished += [longer] * drawn
                else:
                    self.drafts.append(longer)
                    self.rows.append(row)
                    self._counts.append(drawn)


def _draw(scores: list[float], count: int, seed: str) -> Counter[int]:
    """Draw ranks at even steps from a random start, which varies less than separate draws."""
    likeliest, *rest = map(math.exp, scores[:SAMPLED_TOKENS])
    bounds = list(accumulate([likeliest, *(p for p in rest if p >= MIN_SAMPLED_PROBABILITY)]))
    start, step = random.Random(seed).random(), bounds[-1] / count
    return Counter(bisect(bounds[:-1], (start + n) * step) for n in range(count))


@dataclass
class Drafts:
    """What was written for one item."""

    searched: list[Draft] = field(default_factory=list)
    sampled: list[Draft] = field(default_factory=list)

    def best(self) -> Draft:
        """The draft that agrees most with the samples, or without any the most confident."""
        if not self.sampled:
            return max(self.searched, key=lambda draft: draft.mean)
        drafts = {draft.ids: draft for draft in [*self.searched, *self.sampled]}
        return drafts[most_agreed(list(drafts), [draft.ids for draft in self.sampled])]


def write_drafts(
    language: Any, states: Tensor, mask: Tensor, beams: int, samples: int, max_tokens: int
) -> list[Drafts]:
    """For each row of the encoder's states, search greedily and with beams, and draw samples."""
    end = language.config.eos_token_id
    searches: list[Search] = []
    for item in range(len(states)):
        searches += [Search(item, width, end, max_tokens) for width in sorted({1, beams})]
        searches += [Sampling(item, samples, end, max_tokens)] if samples else []
    _finish(searches, language, states, mask, max(2 * beams, SAMPLED_TOKENS * bool(samples)))
    found = [Drafts() for _ in states]
    for search in searches:
        own = found[search.item]
        (own.sampled if isinstance(search, Sampling) else own.searched).extend(search.finished)
    return found


def _finish(searches: list[Search], language: Any, states: Tensor, mask: Tensor, top: int) -> None:
    config, device = language.config, states.device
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
        likeliest = logits.float().log_softmax(-1).topk(min(top, logits.shape[-1]))
        scores, tokens = likeliest.values.tolist(), likeliest.indices.tolist()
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
            follow = partial(_rows_of, index=index, all_alike=len(set(items)) == 1)
            for layer in cast(list[Any], cross.layers):
                layer.keys, layer.values = follow(layer.keys), follow(layer.values)
            items, states, mask = moved, follow(states), follow(mask)


def _rows_of(tensor: Tensor, index: Tensor, *, all_alike: bool) -> Tensor:
    # Rows of one item need no copies, and then share their place in a CPU's cache.
    return tensor[:1].expand(len(index), *tensor.shape[1:]) if all_alike else tensor[index]
