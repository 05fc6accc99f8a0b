import io
import random
from contextlib import suppress

import PIL.Image
import pytest
from PIL import ImageDraw

from debate import Image, ItemError
from debate.records import images

WHITE, BLACK, RED, BLUE = (255, 255, 255), (0, 0, 0), (255, 0, 0), (0, 0, 255)


@pytest.fixture
def save(tmp_path):
    def save(picture, name="image.png", **options):
        picture.save(tmp_path / name, **options)
        return Image.from_path(tmp_path / name)

    return save


@pytest.fixture(params=["loaded", "encoded"])
def seen(request):
    """What a local model gets, and what a service gets."""
    if request.param == "loaded":
        return Image.load
    return lambda image: PIL.Image.open(io.BytesIO(image.encode(512)[0]))


def has(picture, place, colour):
    return picture.mode == "RGB" and picture.getpixel(place) == pytest.approx(colour, abs=12)


def red_then_blue():
    picture = PIL.Image.new("RGB", (64, 32), RED)
    picture.paste(BLUE, (32, 0, 64, 32))
    return picture


def test_black_ink_on_a_transparent_palette_is_on_white(save, seen):
    picture = PIL.Image.new("P", (64, 64), 0)
    picture.putpalette([*BLACK, *BLACK])
    ImageDraw.Draw(picture).rectangle((16, 16, 47, 47), fill=1)
    shown = seen(save(picture, transparency=0))
    assert has(shown, (2, 2), WHITE)
    assert has(shown, (32, 32), BLACK)


@pytest.mark.parametrize("inks", [[WHITE], [WHITE, BLACK]])
def test_no_ink_vanishes_into_the_background(save, seen, inks):
    picture = PIL.Image.new("RGBA", (96, 48), (255, 255, 255, 0))
    for n, ink in enumerate(inks):
        picture.paste((*ink, 255), (16 + 40 * n, 16, 40 + 40 * n, 40))
    shown = seen(save(picture)).convert("L")
    for n in range(len(inks)):
        assert abs(shown.getpixel((28 + 40 * n, 28)) - shown.getpixel((2, 2))) > 100


@pytest.mark.parametrize("name", ["photo.jpg", "photo.png", "photo.webp", "photo.tif"])
def test_exif_rotation_is_applied_once(save, seen, name):
    exif = PIL.Image.Exif()
    exif[PIL.Image.ExifTags.Base.Orientation] = 6
    shown = seen(save(red_then_blue(), name, exif=exif))
    assert shown.size == (32, 64)
    assert has(shown, (16, 8), RED)
    assert has(shown, (16, 56), BLUE)


def test_damaged_metadata_does_not_hide_the_picture(save, seen):
    image = save(red_then_blue(), "photo.webp", exif=b"Exif\0\0MM\0\x0cnonsense")
    assert has(seen(image), (8, 8), RED)


def test_cmyk(save, seen):
    assert has(seen(save(red_then_blue().convert("CMYK"), "print.jpg")), (8, 8), RED)


@pytest.mark.parametrize(
    ("mode", "value", "name"),
    [
        ("I;16", 32768, "a.png"),
        ("I;16B", 32768, "a.tif"),
        ("I", 32768, "a.tif"),
        ("F", 0.5, "a.tif"),
    ],
)
def test_deep_grey_keeps_its_shade(save, seen, mode, value, name):
    assert has(seen(save(PIL.Image.new(mode, (8, 8), value), name)), (4, 4), (128, 128, 128))


@pytest.mark.parametrize("name", ["moving.gif", "moving.png"])
def test_an_animation_shows_its_first_frame(save, seen, name):
    first, second = (PIL.Image.new("RGB", (16, 16), colour) for colour in (RED, BLUE))
    shown = seen(save(first, name, save_all=True, append_images=[second]))
    assert has(shown, (8, 8), RED)
    assert not getattr(shown, "is_animated", False)


def test_a_jpeg_named_png_is_sent_unchanged_as_jpeg(save, tmp_path):
    image = save(red_then_blue(), "really.png", format="JPEG")
    assert image.encode(512) == ((tmp_path / "really.png").read_bytes(), "image/jpeg")


def test_a_large_picture_is_scaled_to_fit(save):
    data, _ = save(red_then_blue()).encode(16)
    assert PIL.Image.open(io.BytesIO(data)).size == (16, 8)


@pytest.mark.parametrize("name", ["cut.jpg", "cut.png"])
def test_a_truncated_file_is_refused(save, seen, tmp_path, name):
    save(PIL.Image.frombytes("RGB", (64, 64), random.Random(0).randbytes(64 * 64 * 3)), name)
    path = tmp_path / name
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ItemError, match=f"{name} is damaged"):
        seen(Image.from_path(path))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", images.IMAGE_FORMATS)
def test_any_damage_gives_a_picture_or_an_item_error(tmp_path, format):
    path, chance, exif = tmp_path / "image", random.Random(0), PIL.Image.Exif()
    exif[PIL.Image.ExifTags.Base.Orientation] = 6
    red_then_blue().save(path, format, exif=exif)
    whole = path.read_bytes()
    assert Image.from_path(path).load().mode == "RGB"
    for _ in range(25):
        data = bytearray(whole)
        data[chance.randrange(min(len(data), 200))] ^= 1
        path.write_bytes(data)
        with suppress(ItemError):
            assert Image.from_path(path).load().mode == "RGB"


def test_too_many_pixels_names_the_limit(save):
    with pytest.raises(ItemError, match="80,000,000 pixels"):
        save(PIL.Image.new("1", (9000, 9000))).load()


def test_too_many_bytes_names_the_limit(tmp_path):
    with (tmp_path / "big.png").open("wb") as file:
        file.truncate(images.MAX_IMAGE_BYTES + 1)
    with pytest.raises(ItemError, match="50 MB"):
        Image.from_path(tmp_path / "big.png")


def test_a_changed_file_is_not_shown_under_its_old_hash(save):
    before = save(PIL.Image.new("RGB", (8, 8), RED))
    save(PIL.Image.new("RGB", (8, 8), BLUE))
    with pytest.raises(ItemError, match="has changed"):
        before.load()
