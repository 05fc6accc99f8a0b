"""Images: named by content, and loaded as a person would see them."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self, cast

from pydantic import BaseModel, ConfigDict, Field

from debate.errors import DebateError, ItemError, UsageError, needs_extra

if TYPE_CHECKING:
    import PIL.Image

MAX_IMAGE_BYTES = 50 * 2**20
MAX_CLIP_BYTES = 500 * 2**20
MAX_IMAGE_PIXELS = 80_000_000
IMAGE_FORMATS: tuple[str, ...] = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".webp", ".gif", ".bmp"),
    *(".tif", ".tiff", ".avif", ".heic", ".heif"),
    *(".mp4", ".m4v", ".mov", ".3gp", ".webm", ".mkv", ".avi", ".flv", ".ogv", ".mpg", ".wmv"),
)
"""The usual suffixes of the pictures and clips that can be judged. Their content decides."""

HEAD_BYTES = 64
_HEIC = re.compile(rb".{4}ftyp(?!.{0,40}avi[fs])(hei[cmsx]|hev[cmsx]|m[is]f1)", re.DOTALL)
_PICTURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF.{4}WEBP|BM.{4}\0{4}|II[*+]\0|MM\0[*+]"
    rb"|.{4}ftyp.{0,40}avi[fs]",
    re.DOTALL,
)
# Each is named as FFmpeg names its reader. No playlist is among them, since one can open links.
_CLIP = re.compile(
    rb"(?P<mp4>.{4}(ftyp(?!M4[ABP] )|moov|mdat)|\0{3}\x08(wide|free))|(?P<webm>\x1aE\xdf\xa3)"
    rb"|(?P<avi>RIFF.{4}AVI )|(?P<flv>FLV\x01)|(?P<ogg>OggS.{0,40}(theora|fishead))"
    rb"|(?P<mpeg>\0\0\x01\xba)|(?P<asf>0&\xb2u\x8ef\xcf\x11)",
    re.DOTALL,
)


class Image(BaseModel):
    """An image file, with the hash of its bytes. Until its frames are chosen, it may be a clip."""

    model_config = ConfigDict(frozen=True)

    path: str
    sha256: str
    origin: str | None = Field(default=None, exclude=True)
    """The `media_digest` of the post that it is part of, unless it is the post's only picture."""
    part: str = Field(default="", exclude=True)
    """Where a frame or tile lies in its post, such as "Picture 2, at 0:12.0"."""
    fine_print: bool = Field(default=False, exclude=True)
    """Whether it may hold small lettering that nothing has read yet, as a tile does."""

    @classmethod
    def from_path(cls, path: str | Path) -> Self:
        with opened_media(path) as file:
            return cls(path=str(path), sha256=hashlib.file_digest(file, "sha256").hexdigest())

    @property
    def post_digest(self) -> str:
        """The `media_digest` of its post, by which a run files all that is made from it."""
        return self.origin or self.sha256

    def load(self) -> "PIL.Image.Image":
        """The picture in RGB, upright, with any transparency over a contrasting background."""
        return as_seen(self.open_bytes(self.read_bytes()))

    def encode(self, max_side: int) -> tuple[bytes, str]:
        """PNG or JPEG bytes that fit a square of `max_side`, and their media type."""
        return _encode(self, max_side)

    def read_bytes(self) -> bytes:
        """The file as it is. Raises `ItemError` if it is gone or has changed."""
        with opened_media(self.path) as file:
            data = file.read()
        if hashlib.sha256(data).hexdigest() != self.sha256:
            raise ItemError(f"The image {self.path} has changed. Run its input again.")
        return data

    def open_bytes(self, data: bytes, *, draft: bool = False) -> "PIL.Image.Image":
        with opened_picture(io.BytesIO(data), self.path) as picture:
            if draft:
                # A JPEG is then checked to its end at an eighth of its size.
                picture.draft(None, (1, 1))
            picture.load()
        return picture


def spread_images(fields: Any) -> Any:
    """Turn a record's `images` into the `image` and `more_images` that it stores."""
    if not (isinstance(fields, dict) and "images" in fields):
        return fields
    images = tuple(fields["images"] or ())
    spread = {"image": images[0] if images else None, "more_images": images[1:]}
    return {name: value for name, value in fields.items() if name != "images"} | spread


def clip_format(head: bytes) -> str | None:
    """Name a clip's container from its first bytes. Anything else gives None."""
    found = None if _PICTURE.match(head) or _HEIC.match(head) else _CLIP.match(head)
    return found.lastgroup if found else None


def is_media_file(path: str | Path) -> bool:
    """Tell from its content whether a file is a picture or a clip that can be judged."""
    try:
        with Path(path).open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError:
        return False
    return any(kind.match(head) for kind in (_PICTURE, _HEIC, _CLIP))


def checked_suffix(data: bytes, name: str = "'image'") -> str:
    """Return the suffix for an upload or download. Raises `ItemError` if it can't be judged."""
    check_size(name, len(data), data[:HEAD_BYTES])
    if clip := clip_format(data[:HEAD_BYTES]):
        return f".{clip}"
    format = Image(path=name, sha256="").open_bytes(data, draft=True).format
    return {"JPEG": ".jpg", "MPO": ".jpg", "HEIF": ".heic"}.get(str(format), f".{format}".lower())


def check_size(name: str | Path, size: int, head: bytes) -> None:
    """Refuse a file that is too large for its kind, which its first bytes tell."""
    if size <= MAX_IMAGE_BYTES:
        return
    kind, limit = ("clip", MAX_CLIP_BYTES) if clip_format(head) else ("image", MAX_IMAGE_BYTES)
    if size > limit:
        raise ItemError(f"The {kind} {name} is over the limit of {limit >> 20} MB. Scale it down.")


@contextmanager
def opened_media(path: str | Path) -> Iterator[io.BufferedReader]:
    """Open a picture's or clip's file. Raises `ItemError` if it is missing or too large."""
    path = Path(path)
    try:
        if not path.is_file():
            raise ItemError(f"There is no image at {path}. Fix the row, or set input.image_root.")
        with path.open("rb") as file:
            check_size(path, path.stat().st_size, file.peek(HEAD_BYTES))
            yield file
    except OSError as error:
        raise ItemError(f"The image {path} can't be read: {error.strerror}.") from error


@contextmanager
def opened_picture(file: BinaryIO, name: str) -> Iterator["PIL.Image.Image"]:
    """Read a picture's header. A failure to decode it within the block becomes an `ItemError`."""
    import PIL.Image

    formats = IMAGE_FORMATS
    if _HEIC.match(file.read(HEAD_BYTES)):
        with item_needs_extra("heic", name):
            _register_heic()
        formats = (*formats, "HEIF")
    try:
        picture = PIL.Image.open(file, formats=formats)
        if picture.width * picture.height > MAX_IMAGE_PIXELS:
            raise PIL.Image.DecompressionBombError
        yield picture
    except PIL.Image.DecompressionBombError:
        raise ItemError(
            f"The image {name} is over the limit of {MAX_IMAGE_PIXELS:,} pixels. Scale it down."
        ) from None
    except DebateError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds on damaged files.
        raise ItemError(
            f"{name} is damaged or is not an image. Save it as one of: {', '.join(IMAGE_FORMATS)}."
        ) from error


@contextmanager
def item_needs_extra(extra: str, name: str) -> Iterator[None]:
    """Wrap the import of a decoder, so that its absence fails only the items that need it."""
    try:
        with needs_extra(extra):
            yield
    except UsageError as error:
        raise ItemError(f"{name} can't be read. {error}") from error


@cache
def _register_heic() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()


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
    """Scale a deep image to 8 bits. Pillow's own conversion clips at 255, turning it white."""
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
    with opened_picture(io.BytesIO(data), image.path) as picture:
        # Decoding a JPEG shows only that it isn't cut short, and so does its end marker.
        if not (picture.format == "JPEG" and data.endswith(b"\xff\xd9")):
            picture.load()
    # Services differ in what they make of rotation, transparency and animation.
    turned = not picture.info.keys().isdisjoint(("exif", "xmp", "Raw profile type exif"))
    special = turned or picture.has_transparency_data or getattr(picture, "is_animated", False)
    small = max(picture.size) <= max_side and len(data) <= 2**20
    if picture.mode == "RGB" and small and not special and picture.format in ("JPEG", "PNG"):
        return data, f"image/{picture.format.lower()}"
    picture = as_seen(image.open_bytes(data) if picture.format == "JPEG" else picture)
    picture.thumbnail((max_side, max_side))
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=90)
    return buffer.getvalue(), "image/jpeg"
