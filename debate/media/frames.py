"""Choosing the frames that stand for an animation or a clip."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import PIL.Image

from debate.errors import ItemError
from debate.records.images import as_seen

MAX_FRAMES_SHOWN = 12
MAX_ANIMATION_FRAMES = 5_000
MAX_ANIMATION_PIXELS = 2_000_000_000
"""Of all its frames together, since each must be decoded."""
MAX_FRAME_PIXELS = 10_000_000

# Compression and dithering move a sketch's cells by less than this, and one changed word by more.
CHANGED_LEVELS = 24
CHANGED_CELLS = 3
BRIEFEST_SECONDS = 0.02
MAX_JUMP = 8


@dataclass
class Frame:
    start: float
    seconds: float
    """How long it shows, together with the frames that it stands for."""
    jump: float
    """How many times the usual change it brings. Amid motion, this shows that something is new."""
    sketch: Any
    """A small RGBA array, by which frames are compared."""
    draw: Callable[[], PIL.Image.Image]
    """Makes the whole picture, which only the chosen frames need."""

    @property
    def weight(self) -> float:
        """Time counts for little, so that a flash of something else is kept."""
        time: float = max(self.seconds, BRIEFEST_SECONDS) ** 0.25
        return time * min(max(self.jump, 1), MAX_JUMP)


def choose_frames(frames: Iterable[Frame]) -> tuple[list[Frame], bool]:
    """Return the distinct frames in order, and whether there were too many to keep them all.

    Whenever there is one too many, the frame that adds least gives its time to the one most like
    it. What a frame adds is its difference from that one, times its weight.
    """
    kept: list[Frame] = []
    apart = np.zeros((0, 0))  # The changed cells between each two kept frames.
    sampled = False
    for frame in frames:
        changes: list[int] = []
        for other in reversed(kept):
            changes.insert(0, _changed_cells(frame.sketch, other.sketch))
            if changes[0] < CHANGED_CELLS:
                other.seconds += frame.seconds
                break
        else:
            kept.append(frame)
            apart = np.pad(apart, (0, 1), constant_values=np.inf)
            apart[-1, :-1] = apart[:-1, -1] = changes
        if len(kept) > MAX_FRAMES_SHOWN:
            least = int((apart.min(axis=1) * [each.weight for each in kept]).argmin())
            kept[int(apart[least].argmin())].seconds += kept[least].seconds
            del kept[least]
            apart = np.delete(np.delete(apart, least, 0), least, 1)
            sampled = True
    return sorted(kept, key=lambda frame: frame.start), sampled


def animation_frames(picture: PIL.Image.Image, name: str) -> Iterator[Frame]:
    """Yield every frame of a GIF, or of an animated PNG, WebP or AVIF."""
    count = getattr(picture, "n_frames", 1)
    if count > MAX_ANIMATION_FRAMES:
        raise ItemError(
            f"The animation {name} is over the limit of {MAX_ANIMATION_FRAMES:,} frames. "
            "Shorten it, or save it as a clip."
        )
    start, before, usual, side = 0.0, None, 0, sketch_side(*picture.size)
    for number in range(count):
        # A GIF's later frames can be larger than its first.
        picture.seek(number)
        check_frame_size(*picture.size, name)
        if count * picture.width * picture.height > MAX_ANIMATION_PIXELS:
            raise ItemError(
                f"The animation {name} is over the limit of {MAX_ANIMATION_PIXELS:,} pixels in "
                "all its frames. Scale it down, or save it as a clip."
            )
        whole = picture.copy() if picture.mode in ("RGB", "RGBA") else picture.convert("RGBA")
        small = whole.resize((side, side), PIL.Image.Resampling.BOX)
        sketch = np.asarray(small.convert("RGBA"))
        change = 0 if before is None else _changed_cells(before, sketch)
        seconds = (picture.info.get("duration") or 0) / 1000
        yield Frame(start, seconds, change / max(usual, 1), sketch, partial(as_seen, whole))
        start, before, usual = start + seconds, sketch, change or usual


def sketch_side(width: int, height: int) -> int:
    """Choose cells that are larger than dithering's dots, and smaller than a letter."""
    return min(max(width // 5, height // 5, 64), 320)


def check_frame_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise ItemError(
            f"The frames of {name} are over the limit of {MAX_FRAME_PIXELS:,} pixels. "
            "Scale it down."
        )


def _changed_cells(one: Any, other: Any) -> int:
    gaps = np.maximum(one, other) - np.minimum(one, other)
    # Read as one number, a cell's four flags are zero only if no channel has changed.
    return int(np.count_nonzero((gaps > CHANGED_LEVELS).view(np.uint32)))
