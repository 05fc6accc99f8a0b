"""Posts as unit vectors of frozen features, in which the probe learns and precedents are found."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from debate import Item
from debate_judges.trained.parts import whole_text
from debate_judges.trained.sight import Sight

TEXT_SHARE = 0.2
"""Of the likeness of two items. The rest is their images'."""


def post_views(sights: list[Sight], items: Sequence[Item]) -> list[Any]:
    """Average each post's pictures, and the pieces of its text. An unreadable picture is a gap."""
    images, found = [image for item in items for image in item.images], []
    for sight in sights:
        chunks = sight.chunks(images, "Reading images")
        seen = (each for chunk in chunks for each in sight.images(chunk, "summary"))
        own = [[next(seen) for _ in item.images] for item in items]
        found.append([[each for each in post if isinstance(each, Tensor)] for post in own])
    pieces = [sights[0].towers.pieces(whole_text(item)) for item in items]
    read = sights[0].texts([piece for each in pieces for piece in each])
    found.append([[read[piece] for piece in each if piece in read] for each in pieces])
    means = [[torch.stack(each).mean(0) if each else None for each in view] for view in found]
    return stacked_views(sights, means)


def stacked_views(sights: list[Sight], found: Sequence[Sequence[object]]) -> list[Any]:
    """Stack a matrix for each encoder's images and one for the texts, with zeros for gaps."""
    blanks = [torch.zeros(sight.towers.width) for sight in (*sights, sights[0])]
    return [
        torch.stack([vector if isinstance(vector, Tensor) else blank for vector in view]).numpy()
        for blank, view in zip(blanks, found, strict=True)
    ]


def view_mean(view: Any) -> Any:
    return view.sum(0) / max(int(view.any(1).sum()), 1)


def joined(views: list[Any], means: list[Any]) -> Any:
    """Join the views. Each is centred, so that what all memes share doesn't swamp likeness."""
    shares = [(1 - TEXT_SHARE) / (len(views) - 1)] * (len(views) - 1) + [TEXT_SHARE]
    parts = [
        _unit(view - mean) * view.any(1, keepdims=True) * share**0.5
        for view, mean, share in zip(views, means, shares, strict=True)
    ]
    return _unit(np.hstack(parts))


def _unit(rows: Any) -> Any:
    return torch.nn.functional.normalize(torch.from_numpy(rows)).numpy()


class FeatureIndex:
    """Compares posts as the probe's vote of neighbours does."""

    def __init__(self, sight: Sight, items: Sequence[Item]) -> None:
        views = post_views([sight], items)
        self._sight, self._means = sight, [view_mean(view) for view in views]
        self._known = joined(views, self._means)

    def likeness(self, items: Sequence[Item]) -> Any:
        """Return a matrix with a row for each of these items, and a column for each known one."""
        return joined(post_views([self._sight], items), self._means) @ self._known.T
