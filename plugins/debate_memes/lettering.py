"""Finding the lettering in an image with RapidOCR. `ocr` and `inpaint` share one stored result."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, PrivateAttr

from debate import Batcher, Case, Enricher, Image, Item, ItemError, needs_extra, stop_if_abandoned

CONTEXT_NAME = "text_in_image"
REVISION = 2
"""Raise this when the same image would be read differently, so that it is read again."""

# RapidOCR takes one image at a time, and a long batch would keep other models waiting.
BATCH_SIZE = 8
MAX_SIDE = 2000
# The detector scales the shorter side up to 736 pixels, so a thin strip would take gigabytes.
MAX_ASPECT_RATIO = 3
# The default models come in RapidOCR's wheel. Naming any other would start a download.
ENGINE_SETTINGS = {"Global.log_level": "critical", "Global.use_cls": False}
THREADS_SETTING = "EngineConfig.onnxruntime.intra_op_num_threads"

# A line of letters is at least this tall, this many times as wide, and this clearly lettering.
MIN_LINE_PIXELS = 14
MIN_LINE_ASPECT_RATIO = 2.5
MIN_DETECTION_SCORE = 0.75
# One that was really read has this score, and this many letters for each height of its width.
MIN_READING_SCORE = 0.8
MIN_LETTER_DENSITY = 0.75
# Cyrillic capitals come out as their look-alikes, and a script with none as rows of zeros.
_MISREAD = re.compile(r"\b[ABCEHKMOPTXY]{2,}(b\b|b[A-Z]|[ΓΠΦ])|\A0{2,}( 0{2,})+\Z")


class Line(BaseModel):
    text: str
    corners: list[tuple[float, float]] = []
    """As fractions of the image's width and height."""


class Lettering(BaseModel):
    lines: list[Line]
    """In reading order."""
    unread: bool = False
    """Whether there is more, in a script that RapidOCR doesn't know."""

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)


class LetteringEnricher(Enricher):
    """An enricher that needs to know what is written where."""

    _finder: Batcher[Image, str] = PrivateAttr(
        default_factory=lambda: Batcher(_find_all, BATCH_SIZE)
    )

    async def lettering(self, case: Case, image: Image) -> Lettering:
        key = ["rapidocr", _version(), REVISION, image.sha256]
        placeholder = Lettering(lines=[Line(text="[the text in the image]")]).model_dump_json()
        found = await case.remember(key, lambda: self._finder(image), placeholder)
        return Lettering.model_validate_json(found)

    async def close(self) -> None:
        await self._finder.close()


def joined(texts: Iterable[str]) -> str:
    """Join the texts of a post's pictures, without what frames or overlapping tiles repeat."""
    lines: list[str] = []
    for text in texts:
        new = text.splitlines()
        seen, keys = list(map(_letters, lines)), list(map(_letters, new))
        if not lines or f" {' '.join(keys)} " not in f" {' '.join(seen)} ":
            repeated = max(n for n in range(len(new) + 1) if not n or seen[-n:] == keys[:n])
            lines += new[repeated:]
    return "\n".join(lines)


def with_lettering(item: Item, text: str, *, always: bool = False) -> Item:
    """Give an item its lettering: as its text if it has none, or else beside its text.

    Unless `always` is set, lettering that the item's text already holds is not repeated.
    """
    if not item.text.strip():
        return item.model_copy(update={"text": text, "text_is_lettering": True}) if text else item
    own = _letters(item.text)
    # A face is sometimes read as "9", and a row of circles as "000".
    news = any(len(set(line)) > 1 and line not in own for line in map(_letters, text.splitlines()))
    if CONTEXT_NAME in item.context or not (text and (always or news)):
        return item
    return item.model_copy(update={"context": item.context | {CONTEXT_NAME: text}})


def _letters(text: str) -> str:
    """Reduce a text to what two readings of it agree on."""
    return "".join(filter(str.isalnum, text.casefold()))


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
    from debate_memes.panels import reading_order

    picture = image.load()
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    width, height = picture.size
    shortest = max(width, height) // MAX_ASPECT_RATIO
    engine = _engine()
    # Cropping past the edge pads with black.
    pixels = engine.load_img(picture.crop((0, 0, max(width, shortest), max(height, shortest))))
    # Calling the engine takes these same steps, but hides the lines that it couldn't read.
    scaled, scaling = engine.preprocess_img(pixels)
    detected, turned, read, crops = engine.run_ocr_steps(scaled, scaling)
    readings = zip(crops, detected.scores or (), read.txts or (), read.scores, strict=False)
    unread = any(_is_unread(*reading) for reading in readings)
    found = engine.build_final_output(pixels, detected, turned, read, crops, scaling)
    if not getattr(found, "txts", None):
        return Lettering(lines=[], unread=unread)
    lines = [
        Line(text=text.strip(), corners=[(x / width, y / height) for x, y in box.tolist()])
        for text, box in zip(found.txts, found.boxes, strict=True)
    ]
    return Lettering(lines=[lines[n] for n in reading_order(picture, found.boxes)], unread=unread)


def _is_unread(crop: Any, detection_score: float, text: str, reading_score: float) -> bool:
    """Tell whether a box holds a line of letters that RapidOCR dropped or made up."""
    height, width = crop.shape[:2]
    is_line = height >= MIN_LINE_PIXELS and width >= MIN_LINE_ASPECT_RATIO * height
    if not is_line or detection_score < MIN_DETECTION_SCORE:
        return False
    # A Chinese character is as wide as two letters.
    letters = sum(1 + (unicodedata.east_asian_width(x) == "W") for x in "".join(text.split()))
    too_few = letters < MIN_LETTER_DENSITY * width / height
    return too_few or reading_score < MIN_READING_SCORE or bool(_MISREAD.search(text))
