"""An item's image, as a browser gets it."""

import io
import threading

from fastapi import HTTPException, Response

import debate

FULL_SIDE = 1600
BLURRED_SIDE = 12

# A small file may decode to hundreds of megabytes.
_decoding = threading.Semaphore(2)


def picture(image: debate.Image | None, *, blurred: bool, pixels_only: bool = False) -> Response:
    """Send an image, if it decodes as one. A blurred one has too few pixels to read.

    `pixels_only` leaves out the file's metadata, which may name its source.
    """
    if image is None:
        raise HTTPException(404, "There is no such image.")
    side = BLURRED_SIDE if blurred else FULL_SIDE
    with _decoding:
        data, media_type = _pixels(image, side) if pixels_only else image.encode(side)
    return Response(data, media_type=media_type)


def _pixels(image: debate.Image, side: int) -> tuple[bytes, str]:
    loaded = image.load()
    loaded.thumbnail((side, side))
    loaded.info.clear()
    loaded.save(buffer := io.BytesIO(), "JPEG", quality=92)
    return buffer.getvalue(), "image/jpeg"
