"""An item's image, as a browser gets it."""

import threading

from fastapi import HTTPException, Response

import debate

FULL_SIDE = 1600
BLURRED_SIDE = 12

# A small file may decode to hundreds of megabytes.
_decoding = threading.Semaphore(2)


def picture(item: debate.QueueItem, *, blurred: bool) -> Response:
    """Only bytes that decode as an image are sent. A blurred one has too few pixels to read."""
    try:
        if (image := item.image()) is None:
            raise HTTPException(404, "This item has no image.")
        with _decoding:
            data, media_type = image.encode(BLURRED_SIDE if blurred else FULL_SIDE)
    except debate.ItemError as error:
        raise HTTPException(404, str(error)) from None
    return Response(data, media_type=media_type)
