"""Images: named by content, and loaded as a person would see them."""

import hashlib
import io
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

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
        return as_seen(self.open_bytes(self.read_bytes()))

    def encode(self, max_side: int) -> tuple[bytes, str]:
        """PNG or JPEG bytes that fit a square of `max_side`, and their media type."""
        return _encode(self, max_side)

    def read_bytes(self) -> bytes:
        """The file as it is. Raises `ItemError` if it is gone or has changed."""
        data = _read(Path(self.path))
        if hashlib.sha256(data).hexdigest() != self.sha256:
            raise ItemError(f"The image {self.path} has changed. Run its input again.")
        return data

    def open_bytes(self, data: bytes, *, draft: bool = False) -> "PIL.Image.Image":
        import PIL.Image

        try:
            picture = PIL.Image.open(io.BytesIO(data), formats=IMAGE_FORMATS)
            if picture.width * picture.height > MAX_IMAGE_PIXELS:
                raise PIL.Image.DecompressionBombError
            size = picture.size
            if draft:
                # A JPEG is then checked to its end at an eighth of its size.
                picture.draft(None, (1, 1))
            picture.load()
            picture.info["full_size"] = size
        except PIL.Image.DecompressionBombError:
            raise ItemError(
                f"The image {self.path} is over the limit of {MAX_IMAGE_PIXELS:,} pixels. "
                "Scale it down."
            ) from None
        except Exception as error:  # Pillow's decoders raise many kinds on damaged files.
            raise ItemError(
                f"{self.path} is damaged or is not an image. "
                f"Save it as one of: {', '.join(IMAGE_FORMATS)}."
            ) from error
        return picture


def spread_images(fields: Any) -> Any:
    """Turn a record's `images` into the `image` and `more_images` that it stores."""
    if not (isinstance(fields, dict) and "images" in fields):
        return fields
    images = tuple(fields["images"] or ())
    spread = {"image": images[0] if images else None, "more_images": images[1:]}
    return {name: value for name, value in fields.items() if name != "images"} | spread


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
    """A copy in RGB, as a viewer shows it. Of an animation, that is the first frame."""
    from PIL import Image, ImageOps

    picture = picture.copy()
    # A viewer shows a photo whose metadata is damaged, and Pillow has no one error for that.
    with suppress(Exception):
        ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith(("I", "F")):
        picture = _eight_bits(picture)
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    ink = picture.convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", ink.size, _page_for(ink)), ink).convert("RGB")


def _eight_bits(picture: "PIL.Image.Image") -> "PIL.Image.Image":
    """Pillow's own conversion clips at 255, which turns a deep image white."""
    values = picture.convert("I").convert("F") if picture.mode != "F" else picture
    brightest = cast(float, values.getextrema()[1])
    # Only the 16-bit modes say what white is.
    whites = (65535,) if picture.mode.startswith("I;16") else (1, 255, 65535)
    white = next((white for white in whites if brightest <= white), brightest)
    return values.point(lambda value: value * (255 / white)).convert("L")


def _page_for(ink: "PIL.Image.Image") -> str:
    """A background that the outlines of the ink show on. White letters would vanish on white."""
    from PIL import ImageChops, ImageFilter

    alpha = ink.getchannel("A")
    near_clear = alpha.filter(ImageFilter.BoxBlur(1)).point(lambda value: 255 * (value < 250))
    outline = ImageChops.darker(near_clear, alpha.point(lambda value: 255 * (value > 32)))
    shades = ink.convert("L").histogram(outline)
    light = sum(shades[220:]) / max(sum(shades), 1)
    return "black" if light > 0.9 else "grey" if light > 0.1 else "white"


# Each speaker and the judge send the same image, moments apart.
@lru_cache(maxsize=256)
def _encode(image: Image, max_side: int) -> tuple[bytes, str]:
    data = image.read_bytes()
    picture = image.open_bytes(data, draft=True)
    size = picture.info["full_size"]
    # Services differ in what they make of rotation, transparency and animation.
    turned = not picture.info.keys().isdisjoint(("exif", "xmp", "Raw profile type exif"))
    special = turned or picture.has_transparency_data or getattr(picture, "is_animated", False)
    small = max(size) <= max_side and len(data) <= 2**20
    if picture.mode == "RGB" and small and not special and picture.format in ("JPEG", "PNG"):
        return data, f"image/{picture.format.lower()}"
    picture = as_seen(picture if picture.size == size else image.open_bytes(data))
    picture.thumbnail((max_side, max_side))
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=90)
    return buffer.getvalue(), "image/jpeg"
