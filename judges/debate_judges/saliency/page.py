"""Attributions as one HTML file that loads nothing else."""

import base64
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment

from debate import Image, StorageError
from debate_judges.saliency.record import Saliency

IMAGE_SIDE = 448


def write_page(found: Sequence[tuple[Saliency, Image | None]], file: Path) -> None:
    source = Path(__file__).with_name("page.html").read_text("utf-8")
    items = [
        {"record": record, "image": image and _data_url(image), "peak": _peak(record)}
        for record, image in found
    ]
    page = Environment(autoescape=True).from_string(source).render(items=items, tint=_tint)
    try:
        file.write_text(page, "utf-8")
    except OSError as error:
        raise StorageError(f"{file} can't be written: {error.strerror}.") from error


def _peak(record: Saliency) -> dict[str, float]:
    words = [abs(score) for _, score in record.words]
    cells = [abs(score) for row in record.regions or () for score in row]
    return {"words": max(words, default=0) or 1, "regions": max(cells, default=0) or 1}


def _tint(share: float) -> str:
    return f"rgb({'230 97 1' if share > 0 else '33 102 172'} / {abs(share) * 0.7:.2f})"


def _data_url(image: Image) -> str:
    data, media_type = image.encode(IMAGE_SIDE)
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
