"""Integrated gradients, from a blank text and image to the real ones."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from captum.attr import IntegratedGradients
from torch import Tensor

from debate import Example, Item, ItemError
from debate_judges.fusion import FusionJudge
from debate_judges.trained.network import FusedNetwork, Inputs
from debate_judges.trained.parts import for_each_part
from debate_judges.trained.reasoner import Reasoner
from debate_judges.trained.sight import Sight

T = TypeVar("T")

STEPS_A_PASS = 8


def of_verdict(
    judge: FusionJudge, example: Example, verdict: dict[str, float], steps: int
) -> tuple[Item, dict[str, Any]]:
    """Attribute the log-odds of the most probable label, in the part of the item that decided."""
    labeller, labels = judge.labeller, judge.labeller.labels
    label = labels.index(name := max(verdict, key=verdict.__getitem__))
    # A run doesn't keep the ranker's preference, so find the order that gave this verdict.
    orders = (example.model_copy(update={"probabilities": {x: 1}}) for x in labels)
    parts = [part for order in orders for part in labeller.parts(order)]
    given = _for_each(parts, labeller.probabilities)
    part = parts[min(range(len(parts)), key=lambda n: abs(given[n][name] - verdict[name]))]
    [encoded], patches = labeller.encode([part]), _patches(labeller.sight, part)

    def log_odds(inputs: Inputs) -> Tensor:
        logits = labeller.logits(inputs) / labeller.temperature
        others = [column for column in range(len(labels)) if column != label]
        return logits[:, label] - logits[:, others].logsumexp(1)

    found = attribute(labeller.network, encoded.ids, patches, log_odds, steps)
    return part.item, found | {"target": name}


def of_reason(
    reasoner: Reasoner, network: FusedNetwork, example: Example, steps: int
) -> tuple[Item, dict[str, Any]]:
    """Attribute the log-probability of the reason that it writes, in the part that gave it.

    `network` is a copy of the reasoner's that is not packed, and so gives gradients.
    """
    parts = reasoner.parts(example)
    written = zip(parts, _for_each(parts, reasoner.reasons), strict=True)
    part, reason = max(written, key=lambda each: each[1].confidence)
    [encoded], patches = reasoner.encode([part.item]), _patches(reasoner.sight, part)

    def likelihood(inputs: Inputs) -> Tensor:
        targets = [reason.ids] * len(inputs.mask)
        return network.likelihoods(network.encode(inputs), inputs.mask, targets)

    found = attribute(network, encoded.ids, patches, likelihood, steps)
    return part.item, found | {"target": reason.text}


def attribute(
    network: FusedNetwork,
    ids: list[int],
    patches: Tensor | None,
    output: Callable[[Inputs], Tensor],
    steps: int,
) -> dict[str, Any]:
    tokenizer, embed = network.tokenizer, network.encoder.get_input_embeddings()
    markers = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    blank_ids = [id if id in markers else tokenizer.pad_token_id for id in ids]
    real, blank = (
        [embed(torch.tensor([each], device=network.device))] for each in (ids, blank_ids)
    )
    if patches is not None:
        real.append(patches[None].to(real[0]))
        blank.append(torch.zeros_like(real[1]))

    def forward(words: Tensor, image: Tensor | None = None) -> Tensor:
        return output(Inputs(words, words.new_ones(words.shape[:2], dtype=torch.long), image))

    scores = IntegratedGradients(forward).attribute(
        tuple(real), tuple(blank), n_steps=steps, internal_batch_size=STEPS_A_PASS
    )
    by_token, *by_patch = (each[0].sum(-1).tolist() for each in scores)
    return {
        "words": _words(tokenizer, ids, by_token, markers),
        "regions": _grid(by_patch[0]) if by_patch else None,
        "change": float(forward(*real) - forward(*blank)),
    }


def _for_each(
    parts: list[Example], work: Callable[[list[Example]], Sequence[T | ItemError]]
) -> list[T]:
    [outputs] = for_each_part([parts], work)
    if isinstance(outputs, ItemError):
        raise outputs
    return outputs


def _patches(sight: Sight | None, example: Example) -> Tensor | None:
    [seen] = sight.images([example.item.image], "patches") if sight else [None]
    if isinstance(seen, ItemError):
        raise seen
    return seen


def _words(
    tokenizer: Any, ids: list[int], scores: list[float], markers: set[int]
) -> list[tuple[str, float]]:
    words: list[list[int]] = [[]]
    for place, token in enumerate(tokenizer.convert_ids_to_tokens(ids)):
        # SentencePiece and byte-level vocabularies each mark the start of a word.
        if ids[place] in markers or token.startswith(("▁", "Ġ")):
            words.append([])
        if ids[place] not in markers:
            words[-1].append(place)
    return [
        (tokenizer.decode([ids[n] for n in word]).strip(), sum(scores[n] for n in word))
        for word in words
        if word
    ]


def _grid(scores: list[float]) -> list[list[float]]:
    """Arrange scores as a square. That of CLIP's first token, for the whole image, is spread."""
    side = math.isqrt(len(scores))
    extra = len(scores) - side**2
    cells = [score + sum(scores[:extra]) / side**2 for score in scores[extra:]]
    return [cells[row * side : (row + 1) * side] for row in range(side)]
