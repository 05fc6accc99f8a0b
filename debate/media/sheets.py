"""Contact sheets, for a model that takes fewer pictures at once than a post has."""

import math
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from debate.media.files import MAX_SIDE, as_jpeg, save_derived
from debate.records.images import Image

MODEL_SIDE = 1024
"""About what a model takes of any one picture."""
MIN_SCALE = 0.25
MIN_SCALE_OF_FINE_PRINT = 0.5
"""How far a sheet may shrink a picture, against showing it alone, before it counts as unseen."""
GUTTER = 36

# An item's speakers ask at the same moment, and the first one's sheet serves them all.
_drawing = threading.Lock()


class Fitted(NamedTuple):
    images: tuple[Image, ...]
    note: str
    legible: bool


def fit_images(images: Sequence[Image], limit: int, run_folder: Path) -> Fitted:
    """Put more than `limit` pictures on `limit` numbered sheets, in order."""
    shown: list[Image] = []
    legible = True
    for n in range(limit):
        start, end = n * len(images) // limit, (n + 1) * len(images) // limit
        group = tuple(images[start:end])
        if len(group) < 2:
            shown += group
            continue
        with _drawing:
            sheet, clear = _sheet(group, start + 1, run_folder)
            if not Path(sheet.path).is_file():
                sheet, clear = _sheet.__wrapped__(group, start + 1, run_folder)
        shown.append(sheet)
        legible &= clear
    note = f"A model that takes {limit} at once saw its {len(images)} pictures side by side"
    return Fitted(tuple(shown), f"{note}." if legible else f"{note}, too small to read.", legible)


@lru_cache(maxsize=256)
def _sheet(images: tuple[Image, ...], first: int, run_folder: Path) -> tuple[Image, bool]:
    """Draw one sheet, whose numbers start at `first`, and say whether all of it is legible."""
    from PIL import Image as Pillow
    from PIL import ImageDraw, ImageFont

    pictures, alone = [], []
    for image in images:
        picture = image.load()
        alone.append(min(MODEL_SIDE, max(picture.size)))
        # No layout gives a cell much more than this, and all are held at once.
        picture.thumbnail((2 * MAX_SIDE // math.isqrt(len(images)),) * 2)
        pictures.append(picture)

    def cell(columns: int) -> tuple[int, int]:
        rows = math.ceil(len(images) / columns)
        return max(1, MAX_SIDE // columns - GUTTER), max(1, MAX_SIDE // rows - GUTTER)

    def smallest_side(columns: int) -> float:
        width, height = cell(columns)
        return min(max(p.size) * min(width / p.width, height / p.height) for p in pictures)

    columns = max(range(len(images), 0, -1), key=smallest_side)
    for picture in pictures:
        picture.thumbnail(cell(columns))
    width, height = (max(picture.size[side] for picture in pictures) + GUTTER for side in (0, 1))
    sheet = Pillow.new("RGB", (columns * width, math.ceil(len(images) / columns) * height), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(GUTTER * 3 // 4)
    for n, picture in enumerate(pictures):
        left, top = n % columns * width + GUTTER // 2, n // columns * height
        pen.text((left, top), str(first + n), "black", font)
        sheet.paste(picture, (left, top + GUTTER))
    shrink = min(1, MODEL_SIDE / max(sheet.size))
    legible = all(
        max(picture.size) * shrink
        >= side * (MIN_SCALE_OF_FINE_PRINT if i.fine_print else MIN_SCALE)
        for i, picture, side in zip(images, pictures, alone, strict=True)
    )
    return save_derived(run_folder, images[0].post_digest, as_jpeg(sheet), ".jpg"), legible
