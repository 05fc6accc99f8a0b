"""The enricher that paints the text out of an image."""

import asyncio
import io
import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from pydantic import PrivateAttr

from debate import Batcher, Case, Image, Item, StorageError, digest, needs_extra
from debate_memes.lettering import Lettering, LetteringEnricher

if TYPE_CHECKING:
    import PIL.Image

FOLDER = "inpainted"
# Painting takes time for each pixel, and captioners see no more than this.
MAX_SIDE = 1024
RADIUS = 3
# The detector's boxes hug the letters, and leave their outlines outside.
MARGIN = 0.01

Job = tuple[Image, Lettering]


class Inpaint(LetteringEnricher):
    """Paints the text out of the image, so that a caption describes the picture alone."""

    _painter: Batcher[Job, bytes] = PrivateAttr(default_factory=lambda: Batcher(_clean_all, 1))

    async def enrich(self, case: Case) -> Item:
        item, image = case.item, case.item.image
        if image is None:
            return item
        lettering = await self.lettering(case, image)
        if not lettering.lines:
            return item
        # Nothing can read the words once they are gone, so a row without text gets them now.
        item = item.model_copy(update={"text": item.text if item.text.strip() else lettering.text})
        if case.dry_run:
            return item
        name = digest([image.sha256, lettering.model_dump(), _opencv_version()])
        file = case.folder.absolute() / FOLDER / f"{name}.png"
        if not file.is_file():
            await asyncio.to_thread(_save, await self._painter((image, lettering)), file)
        return item.model_copy(update={"image": Image.from_path(file)})

    async def close(self) -> None:
        await self._painter.close()
        await super().close()


@cache
def _opencv_version() -> str:
    with needs_extra("ocr"):
        import cv2
    return str(cv2.__version__)


def _clean_all(jobs: list[Job]) -> list[bytes]:
    return [_cleaned(*job) for job in jobs]


def _cleaned(image: Image, lettering: Lettering) -> bytes:
    _paint_over(image.load(), lettering).save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def _paint_over(picture: "PIL.Image.Image", lettering: Lettering) -> "PIL.Image.Image":
    import cv2
    import numpy as np
    import PIL.Image

    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    mask = np.zeros((picture.height, picture.width), np.uint8)
    outline = max(1, round(2 * MARGIN * max(picture.size)))
    for line in lettering.lines:
        # A face is sometimes read as "9", and a row of circles as "000".
        if len(set(line.text)) < 2:
            continue
        box = (np.array(line.corners) * picture.size).round().astype(np.int32)
        cv2.fillPoly(mask, [box], (255,))
        cv2.polylines(mask, [box], True, (255,), outline)
    return PIL.Image.fromarray(cv2.inpaint(np.asarray(picture), mask, RADIUS, cv2.INPAINT_TELEA))


def _save(png: bytes, file: Path) -> None:
    """A run that is killed meanwhile leaves no half of an image under the real name."""
    partial = file.with_name(f"{uuid4().hex}.partial")
    try:
        file.parent.mkdir(exist_ok=True)
        with partial.open("wb") as opened:
            opened.write(png)
            opened.flush()
            os.fsync(opened.fileno())
        partial.replace(file)
    except OSError as error:
        raise StorageError(
            f"{file} can't be written: {error.strerror}. Fix that, and run the same command again."
        ) from error
