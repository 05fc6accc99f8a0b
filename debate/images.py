"""Images: named by content, and loaded as a person would see them."""

import hashlib
import io
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, ConfigDict

from debate.errors import ItemError

if TYPE_CHECKING:
    import PIL.Image

MAX_IMAGE_BYTES = 50 * 2**20
MAX_IMAGE_PIXELS = 80_000_000
IMAGE_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
IMAGE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".webp",
    ".gif",
    ".bmp",
    ".tif",
    ".tiff",
    ".avif",
)


class Image(BaseModel):
    """An image file, with the hash of its bytes."""

    model_config = ConfigDict(frozen=True)

    path: str
    sha256: str

    @classmethod
    def from_path(cls, path: str | Path) -> Self:
        return cls(path=str(path), sha256=hashlib.sha256(_read(Path(path))).hexdigest())

    def load(self) -> "PIL.Image.Image":
        """The picture in RGB, upright, with any transparency over a contrasting background."""
        return as_seen(self._open(self._bytes()))

    def encode(self, max_side: int) -> tuple[bytes, str]:
        """PNG or JPEG bytes that fit a square of `max_side`, and their media type."""
        return _encode(self, max_side)

    def _bytes(self) -> bytes:
        data = _read(Path(self.path))
        if hashlib.sha256(data).hexdigest() != self.sha256:
            raise ItemError(f"The image {self.path} has changed. Run its input again.")
        return data

    def _open(self, data: bytes) -> "PIL.Image.Image":
        import PIL.Image

        too_large = ItemError(
            f"The image {self.path} is over the limit of {MAX_IMAGE_PIXELS:,} pixels. "
            "Scale it down."
        )
        try:
            picture = PIL.Image.open(io.BytesIO(data), formats=IMAGE_FORMATS)
            if picture.width * picture.height > MAX_IMAGE_PIXELS:
                raise too_large
            picture.load()
        except PIL.Image.DecompressionBombError:
            raise too_large from None
        except (OSError, SyntaxError, ValueError) as error:
            raise ItemError(
                f"{self.path} is damaged or is not an image. "
                f"Save it as one of: {', '.join(IMAGE_FORMATS)}."
            ) from error
        return picture


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise ItemError(f"There is no image at {path}. Fix the row, or set input.image_root.")
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise ItemError(
                f"The image {path} is over the limit of {MAX_IMAGE_BYTES >> 20} MB. Scale it down."
            )
        return path.read_bytes()
    except OSError as error:
        raise ItemError(f"The image {path} can't be read: {error.strerror}.") from error


def as_seen(picture: "PIL.Image.Image") -> "PIL.Image.Image":
    from PIL import Image, ImageOps, ImageStat

    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I;16"):
        picture = picture.convert("I").point(lambda value: value / 256)
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    ink = picture.convert("RGBA")
    alpha = ink.getchannel("A")
    # White lettering would vanish on the usual white page.
    all_white = alpha.getbbox() and ImageStat.Stat(ink.convert("L"), alpha).extrema[0][0] > 200
    page = Image.new("RGBA", ink.size, "black" if all_white else "white")
    return Image.alpha_composite(page, ink).convert("RGB")


# Each speaker and the judge send the same image, moments apart.
@lru_cache(maxsize=256)
def _encode(image: Image, max_side: int) -> tuple[bytes, str]:
    data = image._bytes()
    picture = image._open(data)
    plain = picture.mode == "RGB" and not (picture.has_transparency_data or picture.getexif())
    small = max(picture.size) <= max_side and len(data) <= 2**20
    if plain and small and picture.format in ("JPEG", "PNG"):
        return data, f"image/{picture.format.lower()}"
    picture = as_seen(picture)
    picture.thumbnail((max_side, max_side))
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=90)
    return buffer.getvalue(), "image/jpeg"
