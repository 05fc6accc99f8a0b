"""Finding the lettering in an image with RapidOCR. `ocr` and `inpaint` share one stored result."""

import os
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, PrivateAttr

from debate import Batcher, Case, Enricher, Image, ItemError, needs_extra, stop_if_abandoned

# RapidOCR takes one image at a time, and a long batch would keep other models waiting.
BATCH_SIZE = 8
MAX_SIDE = 2000
# The detector scales the shorter side up to 736 pixels, so a thin strip would take gigabytes.
MAX_ASPECT_RATIO = 3
# The default models come in RapidOCR's wheel. Naming any other would start a download.
ENGINE_SETTINGS = {"Global.log_level": "critical", "Global.use_cls": False}
THREADS_SETTING = "EngineConfig.onnxruntime.intra_op_num_threads"


class Line(BaseModel):
    text: str
    corners: list[tuple[float, float]] = []
    """As fractions of the image's width and height."""


class Lettering(BaseModel):
    lines: list[Line]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)


class LetteringEnricher(Enricher):
    """An enricher that needs to know what is written where."""

    _finder: Batcher[Image, str] = PrivateAttr(
        default_factory=lambda: Batcher(_find_all, BATCH_SIZE)
    )

    async def lettering(self, case: Case, image: Image) -> Lettering:
        key = ["rapidocr", _version(), ENGINE_SETTINGS, MAX_SIDE, MAX_ASPECT_RATIO, image.sha256]
        placeholder = Lettering(lines=[Line(text="[the text in the image]")]).model_dump_json()
        found = await case.remember(key, lambda: self._finder(image), placeholder)
        return Lettering.model_validate_json(found)

    async def close(self) -> None:
        await self._finder.close()


@cache
def _version() -> str:
    with needs_extra("ocr"):
        return version("rapidocr")


@cache
def _engine() -> Any:
    with needs_extra("ocr"):
        # RapidOCR needs it, but doesn't install it.
        import_module("onnxruntime")
        from rapidocr import RapidOCR
    # ONNX Runtime takes every core, whatever the variable that the other libraries obey says.
    threads = os.environ.get("OMP_NUM_THREADS", "")
    limit = {THREADS_SETTING: int(threads)} if threads.isdecimal() else {}
    return RapidOCR(params=ENGINE_SETTINGS | limit)


def _find_all(images: list[Image]) -> list[str | Exception]:
    found: list[str | Exception] = []
    for image in images:
        stop_if_abandoned()
        try:
            found.append(_find(image).model_dump_json())
        except ItemError as error:
            found.append(error)
    return found


def _find(image: Image) -> Lettering:
    picture = image.load()
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    width, height = picture.size
    shortest = max(width, height) // MAX_ASPECT_RATIO
    # Cropping past the edge pads with black.
    found = _engine()(picture.crop((0, 0, max(width, shortest), max(height, shortest))))
    if not getattr(found, "txts", None):
        return Lettering(lines=[])
    return Lettering(
        lines=[
            Line(text=text.strip(), corners=[(x / width, y / height) for x, y in box.tolist()])
            for text, box in zip(found.txts, found.boxes, strict=True)
        ]
    )
