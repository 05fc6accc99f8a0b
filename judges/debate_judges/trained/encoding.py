"""Passages as token ids, cut evenly where they are too long."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from debate import text_pieces
from debate_transformers.vocabulary import name_unknown_emoji

IGNORED = -100
MIN_PIECE_TOKENS = 4


@dataclass(frozen=True)
class Encoded:
    ids: list[int]
    cut: int
    unknown: int


def encode(tokenizer: Any, items: Sequence[Sequence[str]], limit: int) -> list[Encoded]:
    """Encode each item's passages, with a separator after each. Markup in one stays text."""
    start = [] if tokenizer.cls_token_id is None else [tokenizer.cls_token_id]
    end = tokenizer.eos_token_id if tokenizer.sep_token_id is None else tokenizer.sep_token_id
    tokenized = iter(plain_ids(tokenizer, [passage for item in items for passage in item]))
    encoded = []
    for item in items:
        parts = [next(tokenized) for _ in item]
        share = _even_share([len(part) for part in parts], limit - len(start) - len(parts))
        ids = [*start, *(id for part in parts for id in (*part[:share], end))][:limit]
        cut = sum(len(part[share:]) for part in parts)
        encoded.append(Encoded(ids, cut, ids.count(tokenizer.unk_token_id)))
    return encoded


def uncut_pieces(tokenizer: Any, text: str, passages: Sequence[str], limit: int) -> list[str]:
    """Cut a text, which the first passage holds, into pieces that `encode` would leave whole."""
    own, *lengths = map(len, plain_ids(tokenizer, [text, *passages]))
    room = limit - (tokenizer.cls_token_id is not None) - len(passages)
    if lengths[0] <= (share := _even_share(lengths, room)):
        return [text]
    size = max(share - (lengths[0] - own), MIN_PIECE_TOKENS)
    return text_pieces(text, size, lambda piece: len(plain_ids(tokenizer, [piece])[0]))


def plain_ids(tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
    tidy = [" ".join(name_unknown_emoji(tokenizer, text).split()) for text in texts]
    found = tokenizer(tidy, add_special_tokens=False, split_special_tokens=True, verbose=False)
    # T5's own vocabulary holds its markers too, so splitting them off is not enough.
    special, unknown = set(tokenizer.all_special_ids), tokenizer.unk_token_id
    return [[unknown if id in special else id for id in ids] for ids in found["input_ids"]]


def _even_share(lengths: list[int], room: int) -> int:
    """Find the most tokens that each passage may keep. Short ones leave their room to others."""
    for number, length in enumerate(sorted(lengths)):
        share = room // (len(lengths) - number)
        if length > share:
            return max(share, 1)
        room -= length
    return max(lengths, default=0)


def loss_note(encoded: Sequence[Encoded]) -> str:
    cut, unknown = sum(each.cut for each in encoded), sum(each.unknown for each in encoded)
    total = cut + sum(len(each.ids) for each in encoded)
    return (
        f"Of the training tokens, {cut / total:.2%} were cut and {unknown / total:.2%} are "
        "unknown to the model."
    )


def padded(rows: Sequence[Sequence[int]], value: int, device: torch.device) -> Tensor:
    tensors = [torch.tensor(row) for row in rows]
    return pad_sequence(tensors, batch_first=True, padding_value=value).to(device)
