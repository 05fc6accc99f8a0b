"""Cutting a very tall or wide picture into overlapping tiles, whose lettering stays legible."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from debate.errors import ItemError

if TYPE_CHECKING:
    import PIL.Image

MAX_TILES = 64
# A phone's screenshot is up to 2.22 times as tall as it is wide, and is legible whole.
MAX_ASPECT_RATIO = 2.25
MAX_WHOLE_SIDE = 1280
OVERLAP = 1 / 12
"""The least share of a tile that the next one repeats. A cut may also move by this much."""


def is_long(size: tuple[int, int]) -> bool:
    return max(size) > max(MAX_WHOLE_SIDE, MAX_ASPECT_RATIO * min(size))


def check_tile_count(size: tuple[int, int], name: str) -> None:
    if is_long(size) and math.ceil(max(size) / _tile_length(size)) > MAX_TILES:
        raise ItemError(
            f"The image {name} is {size[0]:,} by {size[1]:,} pixels, which is over the limit of "
            f"{MAX_TILES} tiles' length. Cut it into several images."
        )


def tiles(picture: "PIL.Image.Image") -> Iterator["PIL.Image.Image"]:
    """Yield the tiles in reading order, cut between lines of text. Blank ones are left out."""
    import numpy as np

    tall, whole = picture.height > picture.width, max(picture.size)
    length = _tile_length(picture.size)
    slack = int(length * OVERLAP)

    def crop(start: int, end: int) -> "PIL.Image.Image":
        box = (0, start, picture.width, end) if tall else (start, 0, end, picture.height)
        return picture.crop(box)

    def quietest_before(place: int) -> int:
        """Find the line of pixels with the least detail, and the latest among equals."""
        grey = np.asarray(crop(place - slack, place).convert("L"), np.int16)
        detail = np.abs(np.diff(grey if tall else grey.T)).sum(axis=1)
        return place - 1 - int(np.convolve(detail, np.ones(5), "same")[-3:1:-1].argmin()) - 2

    start = end = 0
    while end < whole:
        end = whole if start + length + slack >= whole else quietest_before(start + length)
        tile = crop(start, end)
        if not start or tile.getcolors(1) is None:
            yield tile
        start = quietest_before(end - slack)


def _tile_length(size: tuple[int, int]) -> int:
    """A model takes about 1,024 pixels a side, so a longer tile would only be shrunk further."""
    return max(min(size), min(1024, min(size) * 3 // 2), 512)
