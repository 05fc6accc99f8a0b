"""The order in which a person reads a picture's lines: panel by panel, then column by column."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import PIL.Image

X, Y = 0, 1
EDGE_LEVELS = 16
MIN_BORDER_SHARE = 0.75
"""How much of a panel's width or height a straight edge must span to be its border."""
MAX_DEPTH = 12


def reading_order(picture: "PIL.Image.Image", corners: Any) -> list[int]:
    """Order the lines, whose `corners` [lines, 4, 2] are in pixels and run from top to bottom."""
    boxes = np.stack([corners.min(1), corners.max(1)], axis=2)  # [lines, axis, (start, end)]
    # A box has a margin around its letters, which may cross into the next line or panel.
    margins = (boxes[:, Y, 1] - boxes[:, Y, 0]) / 5
    boxes = boxes + margins[:, None, None] * [1, -1]
    whole = np.array([[0, picture.width], [0, picture.height]])
    panels = _panels(np.asarray(picture, np.int16), whole, boxes, list(range(len(boxes))), 0)
    return [line for panel in panels for line in _by_columns(boxes, panel)]


def _panels(pixels: Any, area: Any, boxes: Any, lines: list[int], depth: int) -> list[list[int]]:
    """Split an area's lines at a border between rows of panels, or else between columns."""
    for axis in (Y, X) if depth < MAX_DEPTH else ():
        groups = _groups(boxes, lines, axis)
        for count in range(1, len(groups)):
            before, after = list(chain(*groups[:count])), list(chain(*groups[count:]))
            gap = boxes[before, axis, 1].max(), boxes[after, axis, 0].min()
            if (border := _border(pixels, area, axis, *gap)) is not None:
                first, second = area.copy(), area.copy()
                first[axis, 1] = second[axis, 0] = border
                return [
                    *_panels(pixels, first, boxes, before, depth + 1),
                    *_panels(pixels, second, boxes, after, depth + 1),
                ]
    return [sorted(lines)]


def _border(pixels: Any, area: Any, axis: int, start: float, end: float) -> int | None:
    """Find a straight edge that crosses the area between two places on an axis."""
    low, high = area[1 - axis]
    along, across = slice(max(int(start), 0), int(end) + 1), slice(low, high, 2)
    strip = pixels[along, across] if axis == Y else pixels[across, along].swapaxes(0, 1)
    if len(strip) < 3 or not strip.size:
        return None
    shares = (np.abs(strip[2:] - strip[:-2]).max(axis=2) > EDGE_LEVELS).mean(axis=1)
    # In a busy photo, every row has edges.
    is_border = shares.max() >= MIN_BORDER_SHARE and shares.max() > 1.5 * np.median(shares)
    return along.start + 1 + int(shares.argmax()) if is_border else None


def _by_columns(boxes: Any, lines: list[int]) -> Iterator[int]:
    """Within a panel, blocks of text that stand side by side are read one after the other."""
    height = np.median(boxes[lines, Y, 1] - boxes[lines, Y, 0])
    for band in _groups(boxes, lines, Y, min_gap=2 * height):
        columns = _groups(boxes, band, X, min_gap=1.5 * height)
        # The messages of a chat take turns on the left and the right, and never share a row.
        side_by_side = len(_groups(boxes, band, Y)) < len(band)
        for block in columns if side_by_side else [band]:
            yield from sorted(block)


def _groups(boxes: Any, lines: list[int], axis: int, min_gap: float = 0) -> list[list[int]]:
    """Group the lines, in order along an axis, wherever a gap runs between them."""
    groups: list[list[int]] = []
    reached = -np.inf
    for line in sorted(lines, key=lambda line: boxes[line, axis, 0]):
        if boxes[line, axis, 0] > reached + min_gap:
            groups.append([])
        groups[-1].append(line)
        reached = max(reached, boxes[line, axis, 1])
    return groups
