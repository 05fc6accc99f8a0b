"""The enricher that paints the text out of an image."""

import asyncio
import io
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import PrivateAttr

from debate import Batcher, Case, Image, Item, needs_extra, save_derived, settle
from debate_memes.lettering import Lettering, LetteringEnricher, joined, with_lettering

if TYPE_CHECKING:
    import PIL.Image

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
        item = case.item
        found = await settle(self.lettering(case, image) for image in item.images)
        if not (item.text_is_lettering and item.text.strip()):
            # Nothing can read the words once they are gone.
            item = with_lettering(item, joined(each.text for each in found))
        if case.dry_run:
            return item
        jobs = zip(item.images, found, strict=True)
        return item.with_images(await settle(self._cleaned(case, *job) for job in jobs))

    async def _cleaned(self, case: Case, image: Image, lettering: Lettering) -> Image:
        if not lettering.lines:
            return image

        async def paint() -> str:
            png = await self._painter((image, lettering))
            saved = await asyncio.to_thread(save_derived, folder, image.post_digest, png, ".png")
            return str(Path(saved.path).relative_to(folder))

        folder = case.folder.absolute()
        key = [
            "inpaint",
            _opencv_version(),
            image.post_digest,
            image.sha256,
            lettering.model_dump(),
        ]
        file = folder / await case.remember(key, paint)
        if not file.is_file():
            file = folder / await paint()
        return Image.from_path(file).model_copy(update={"origin": image.post_digest})

    async def close(self) -> None:
        await self._painter.close()
        await super().close()


@cache
def _opencv_version() -> str:
    with needs_extra("ocr"):
        import cv2
    return str(cv2.__version__)


def _clean_all(jobs: list[Job]) -> list[bytes]:
    return [_as_png(*job) for job in jobs]


def _as_png(image: Image, lettering: Lettering) -> bytes:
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
