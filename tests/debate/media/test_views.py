import asyncio
import shutil
import sys

import av
import numpy as np
import PIL.Image
import pytest

from debate import Image, Item, ItemError
from debate.media import clips, frames, tiles, views
from debate.media.files import derived_folder
from debate.media.sheets import fit_images
from debate.records import images
from tests.debate.media.posts import lettered, likeness, save_animation, save_clip, screenshot


@pytest.fixture
def see(tmp_path):
    def see(*files):
        item = Item(id="1", images=[Image.from_path(file) for file in files])
        return asyncio.run(views.views_of(item, tmp_path / "run"))

    return see


def saved(picture, file, **options):
    picture.save(file, **options)
    return file


def shows(seen, picture, share=0.997):
    return any(likeness(image, picture) >= share for image in seen.item.images)


@pytest.mark.parametrize("size", [(500, 500), (1170, 2532), (4000, 3000), (300, 1200)])
def test_an_ordinary_picture_is_left_as_it_is(see, tmp_path, size):
    file = saved(PIL.Image.new("1", size), tmp_path / "meme.png")
    assert see(file) == views.Views(Item(id="1", image=Image.from_path(file)))
    assert not (tmp_path / "run").exists()


def test_a_camera_s_second_picture_is_no_frame(see, tmp_path):
    file = save_animation(tmp_path / "photo.mpo", [lettered("a"), lettered("depth")], 0)
    assert see(file).item.images == (Image.from_path(file),)


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "avif"])
def test_both_frames_are_seen_however_brief_the_first(see, tmp_path, suffix):
    first, second = lettered("I LOVE YOU ALL"), lettered("I HATE YOU ALL")
    seen = see(save_animation(tmp_path / f"a.{suffix}", [first, second, first], [20, 5000, 20]))
    assert [image.part for image in seen.item.images] == ["At 0:00.00", "At 0:00.02"]
    assert likeness(seen.item.images[1], second) > likeness(seen.item.images[1], first)
    assert seen.notes == ["It is an animation, judged on 2 distinct frames."]
    assert not seen.unseen


def test_a_flash_and_a_long_caption_outlast_sixty_frames_of_motion(see, tmp_path):
    def scene(step, text=""):
        return lettered({(6 * step, 200): "OO", (20, 20): text}, font=40)

    drawn = [scene(step) for step in range(60)]
    drawn[17], drawn[41] = scene(17, "GET OUT OF TOWN"), scene(41, "or else")
    times = [{17: 20, 41: 3000}.get(step, 50) for step in range(60)]
    seen = see(save_animation(tmp_path / "a.gif", drawn, times))
    assert len(seen.item.images) == frames.MAX_FRAMES_SHOWN
    assert shows(seen, drawn[17])
    assert shows(seen, drawn[41])
    assert "a sample of 12" in seen.notes[0]


@pytest.mark.parametrize("suffix", ["tiff", "heic"])
def test_every_page_is_seen(see, tmp_path, suffix):
    images._register_heic()
    pages = [lettered(f"page {n}", (96, 64)) for n in range(14 if suffix == "tiff" else 2)]
    seen = see(save_animation(tmp_path / f"scan.{suffix}", pages, 0))
    assert len(seen.item.images) == len(pages)
    assert likeness(seen.item.images[-1], pages[-1]) > 0.99


def test_a_heic_photo_is_an_ordinary_picture(see, tmp_path):
    images._register_heic()
    file = saved(lettered("hello"), tmp_path / "photo", format="HEIF")
    [image] = see(file).item.images
    assert likeness(image, lettered("hello")) > 0.99
    assert image.encode(512)[1] == "image/jpeg"
    assert images.checked_suffix(file.read_bytes()) == ".heic"


@pytest.mark.parametrize("turned", [False, True])
def test_tiles_overlap_and_cut_no_line(turned):
    picture = screenshot(150, (400, 6000))
    picture = picture.transpose(PIL.Image.Transpose.TRANSPOSE) if turned else picture
    cut = [np.asarray(tile.convert("L")) for tile in tiles.tiles(picture)]
    cut = [tile.T if turned else tile for tile in cut]
    assert all(np.ptp(tile[0]) == np.ptp(tile[-1]) == 0 for tile in cut)
    assert max(map(len, cut)) <= 650
    assert 1.08 < sum(map(len, cut)) / 6000 < 1.3


def test_a_tall_screenshot_keeps_its_scale_and_its_last_line(see, tmp_path):
    picture = screenshot(4)
    seen = see(saved(picture, tmp_path / "tall.png"))
    # Of ten tiles, the blank ones are left out.
    assert [image.load().width for image in seen.item.images] == [700] * 4
    last = seen.item.images[-1]
    assert likeness(last, picture.crop((0, 9000 - last.load().height, 700, 9000))) > 0.999


def test_a_post_keeps_its_order_and_all_that_is_made_lies_in_one_folder(see, tmp_path):
    plain = saved(lettered("plain"), tmp_path / "a.png")
    moving = save_animation(tmp_path / "b.gif", [lettered("one"), lettered("two")], 100)
    item = see(plain, moving, plain).item
    assert [i.part for i in item.images] == ["", *(f"Picture 2, at 0:00.{n}0" for n in "01"), ""]
    fit_images(item.images, 1, tmp_path / "run")
    digest = Item(id="1", images=map(Image.from_path, [plain, moving, plain])).media_digest
    folder = derived_folder(tmp_path / "run", digest)
    assert {file.parent for file in (tmp_path / "run").rglob("*.*")} == {folder}
    assert views.stored_views(tmp_path / "run", digest) == [[], list(item.images[1:3]), []]


def test_views_are_made_once_and_again_if_deleted(see, tmp_path, monkeypatch):
    file = save_animation(tmp_path / "b.gif", [lettered("one"), lettered("two")], 100)
    first = see(file)
    sheet = fit_images(first.item.images, 1, tmp_path / "run").images[0]
    with monkeypatch.context() as patch:
        patch.delattr(views, "_cut")
        assert see(file) == first
    shutil.rmtree(tmp_path / "run")
    assert see(file) == first
    assert fit_images(first.item.images, 1, tmp_path / "run").images[0].load() == sheet.load()


def test_sheets_hold_every_picture_and_say_when_one_is_too_small(see, tmp_path):
    colours = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0), (255, 0, 255)]
    files = [saved(lettered("", colour=c), tmp_path / f"{n}.png") for n, c in enumerate(colours)]
    fitted = fit_images(see(*files).item.images, 2, tmp_path / "run")
    found = [np.asarray(image.load(), int) for image in fitted.images]
    areas = [[(abs(sheet - c).sum(2) < 30).sum() // 100_000 for c in colours] for sheet in found]
    assert areas == [[1, 1, 0, 0, 0], [0, 0, 1, 1, 1]]
    assert fitted.legible
    tall = see(saved(screenshot(), tmp_path / "tall.png")).item.images
    assert not fit_images(tall, 1, tmp_path / "run").legible
    assert fit_images(tall, 4, tmp_path / "run").legible


def panning(count, flash=range(0)):
    ground = np.random.default_rng(0).integers(0, 160, (18, 90, 3), np.uint8)
    ground = PIL.Image.fromarray(ground).resize((900, 96), PIL.Image.Resampling.BICUBIC)
    for number in range(count):
        frame = np.array(ground.crop((number, 0, number + 160, 96)))
        if number in flash:
            frame[20:50, 20:140] = np.asarray(lettered({(2, 2): "GET OUT"}, (120, 30), "red", 24))
        yield frame


def has_red(image):
    red, green, _ = np.asarray(image.load(), int).transpose(2, 0, 1)
    return ((red > 200) & (green < 70)).mean() > 0.1


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"preset": "veryfast"}),
        ("a.mov", "libx264", {"preset": "ultrafast", "g": "60"}),
        ("a.mkv", "libx264", {"preset": "veryfast", "x264-params": "open-gop=1:keyint=50"}),
        ("a.webm", "libvpx", {"deadline": "good", "cpu-used": "4"}),
        ("a.avi", "mjpeg", {}),
        ("b.avi", "mpeg4", {"bf": "2"}),
        ("a.mpg", "mpeg2video", {}),
    ],
)
def test_a_brief_caption_in_the_middle_of_a_clip_is_seen(see, tmp_path, name, codec, options):
    file = save_clip(tmp_path / name, panning(600, range(307, 312)), codec, **options)
    seen = see(file.rename(tmp_path / "no-suffix"))
    assert [image.part[:7] for image in seen.item.images if has_red(image)][:1] == ["At 0:10"]
    assert seen.notes == ["It is a clip, judged on a sample of 12 distinct frames."]


def test_a_caption_that_fades_in_and_out_of_a_long_clip_is_seen(see, tmp_path):
    still, captioned = (PIL.Image.fromarray(next(panning(1, flash))) for flash in ([], [0]))
    shares = np.interp(range(1800), [900, 920, 940, 960], [0, 1, 1, 0])
    drawn = (PIL.Image.blend(still, captioned, share) for share in shares)
    assert any(
        map(has_red, see(save_clip(tmp_path / "a.mp4", drawn, preset="veryfast")).item.images)
    )


def test_sound_is_noted_and_keeps_nothing_from_being_cleared(see, tmp_path):
    seen = see(save_clip(tmp_path / "a.mp4", [lettered("hi")] * 5, sound=True))
    assert seen.notes == [
        "It is a clip, judged on one distinct frame.",
        "It has sound, which was not heard.",
    ]
    assert not seen.unseen


def test_a_clip_is_turned_upright_and_its_subtitles_are_unseen(see, tmp_path):
    (tmp_path / "a.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nGet out\n")
    with av.open(str(tmp_path / "a.mkv"), "w") as clip, av.open(str(tmp_path / "a.srt")) as words:
        video = clip.add_stream("libx264", width=160, height=96)
        video.set_display_rotation(90)
        track = clip.add_stream_from_template(words.streams.subtitles[0])
        clip.mux(
            [*video.encode(av.VideoFrame.from_image(lettered("", (160, 96)))), *video.encode()]
        )
        line = next(words.demux())
        line.stream = track
        clip.mux(line)
    seen = see(tmp_path / "a.mkv")
    assert seen.item.image.load().size == (96, 160)
    assert seen.unseen == ["It has a track of subtitles, which was not read."]


def test_an_animation_whose_second_frame_is_damaged_fails(see, tmp_path):
    file = save_animation(tmp_path / "a.gif", [lettered("one"), lettered("two")], 50)
    data = file.read_bytes()
    file.write_bytes(data[: data.rindex(b"\x21\xf9\x04") + 12])
    with pytest.raises(ItemError, match="damaged"):
        see(file)


def test_a_cut_clip_or_a_missing_decoder_fails_its_item(see, tmp_path, monkeypatch):
    file = save_clip(tmp_path / "a.mp4", panning(20))
    (tmp_path / "cut.mp4").write_bytes(file.read_bytes()[:900])
    with pytest.raises(ItemError, match=r"cut\.mp4 is damaged"):
        see(tmp_path / "cut.mp4")
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "debate.media.clips")
    with pytest.raises(ItemError, match=r"debate-toolkit\[video\]"):
        see(file)


@pytest.mark.parametrize(
    ("module", "limit", "name"),
    [
        (frames, "MAX_ANIMATION_FRAMES", "a.gif"),
        (frames, "MAX_ANIMATION_PIXELS", "a.gif"),
        (frames, "MAX_FRAME_PIXELS", "a.gif"),
        (frames, "MAX_FRAME_PIXELS", "a.mp4"),
        (clips, "MAX_CLIP_SECONDS", "a.mp4"),
        (clips, "MAX_CLIP_FRAMES", "a.mp4"),
        (views, "MAX_VIEWS", "a.gif"),
        (tiles, "MAX_TILES", "a.png"),
    ],
)
def test_past_a_limit_the_item_fails(see, tmp_path, monkeypatch, module, limit, name):
    drawn = [lettered(word) for word in ("one", "two", "three")]
    save_animation(tmp_path / "a.gif", drawn, 100)
    save_clip(tmp_path / "a.mp4", drawn, rate=1)
    screenshot(size=(300, 2000)).save(tmp_path / "a.png")
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(ItemError, match="over the limit"):
        see(tmp_path / name)


def test_media_is_told_by_its_content(tmp_path):
    for format in images.IMAGE_FORMATS:
        assert images.is_media_file(saved(lettered("", (8, 8)), tmp_path / "x", format=format))
    assert images.is_media_file(save_clip(tmp_path / "a.webm", panning(2), "libvpx"))
    for text in ("BMW owners", "The free world", "#EXTM3U\nother.ts", "ffconcat version 1.0", ""):
        (tmp_path / "a.mp4").write_text(text)
        assert not images.is_media_file(tmp_path / "a.mp4")
