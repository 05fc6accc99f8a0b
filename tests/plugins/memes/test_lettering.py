"""What is read from a post's pictures, and for whom."""

from dataclasses import dataclass

import numpy as np
import PIL.Image
import pytest
from PIL import ImageDraw

import debate
from debate import FunctionBackend
from debate_memes import lettering
from debate_memes.lettering import Lettering, Line
from debate_memes.panels import reading_order
from tests.debate.media.posts import lettered, save_animation, screenshot


class Blind(debate.Judge):
    """Reads only text, and clears everything."""

    async def decide(self, case, transcript):
        return debate.Verdict(label="harmless")


class Sighted(Blind):
    def sees_pictures(self, case):
        return True


def run(folder, rows, judge=Blind, enrichers=("ocr",), model=lambda _: "It is fine.", **more):
    config = {"backends": {"m": model}, "judge": {"name": judge}, "enrichers": enrichers} | more
    return list(debate.run(rows, config, out=folder / "run", progress=False))


@dataclass
class Reader:
    """Stands in for RapidOCR, which takes a second for each picture."""

    text: str = "GET OUT\nOR ELSE"
    unread: bool = False
    count: int = 0

    def __call__(self, image):
        self.count += 1
        return Lettering(lines=[Line(text=self.text)] if self.text else [], unread=self.unread)


@pytest.fixture
def reader(monkeypatch):
    monkeypatch.setattr(lettering, "_find", reader := Reader())
    return reader


@pytest.fixture
def meme(tmp_path):
    lettered("").save(tmp_path / "meme.png")
    return str(tmp_path / "meme.png")


def test_a_judge_that_cannot_see_gets_the_lettering_that_the_text_lacks(tmp_path, reader, meme):
    done = run(tmp_path, [{"image": meme, "text": text} for text in ("lol", "Get out, or else!")])
    assert [row.get("text_in_image") for row in done] == [reader.text, None]


@pytest.mark.parametrize("settings", [{"judge": Sighted}, {"input": {"text_is_lettering": True}}])
def test_nothing_is_read_that_the_judge_already_has(tmp_path, reader, meme, settings):
    run(tmp_path, [{"image": meme, "text": "lol"}], **settings)
    assert reader.count == 0


@pytest.mark.parametrize(("judge", "status"), [(Blind, "undecided"), (Sighted, "decided")])
@pytest.mark.parametrize("text", ["", "COVID-19"])
def test_unread_lettering_is_cleared_only_by_a_judge_that_sees(
    tmp_path, reader, meme, judge, status, text
):
    reader.text, reader.unread = text, True
    [row] = run(tmp_path, [{"image": meme, "text": "lol"}], judge)
    assert row["status"] == status
    [again] = debate.judge(tmp_path / "run", {"judge": {"name": Blind}}, out=tmp_path / "again")
    assert again["status"] == "undecided"


@pytest.mark.parametrize(("enrichers", "status"), [(["ocr"], "decided"), ([], "undecided")])
def test_tiles_on_a_sheet_count_as_seen_once_they_are_read(tmp_path, reader, enrichers, status):
    screenshot().save(tmp_path / "tall.png")
    model = FunctionBackend(function=lambda _: "It is fine.", max_images=1)
    rows = [{"image": str(tmp_path / "tall.png"), "text": "lol"}]
    assert run(tmp_path, rows, Sighted, enrichers, model)[0]["status"] == status


def test_each_picture_is_captioned_and_painted(tmp_path, reader, meme, monkeypatch):
    box = [(0.1, 0.1), (0.5, 0.1), (0.5, 0.2), (0.1, 0.2)]
    found = Lettering(lines=[Line(text="GET OUT", corners=box)])
    monkeypatch.setattr(lettering, "_find", lambda image: found)
    moving = save_animation(
        tmp_path / "a.gif", [lettered("", colour=c) for c in ("red", "lime")], 50
    )
    painted = []

    def model(request):
        if not request.messages[0].text.startswith("Describe"):
            return "It is fine."
        painted.extend(request.images)
        return f"It is mostly {'RGB'[np.argmax(request.images[0].load().getpixel((0, 0)))]}."

    rows = [{"images": [meme, str(moving)], "text": "lol"}]
    [row] = run(tmp_path, rows, Sighted, ["inpaint", "caption"], model)
    assert row["caption"].splitlines() == [
        f"Picture {n}: It is mostly {colour}." for n, colour in enumerate("BRG", 1)
    ]
    assert row["text_in_image"] == "GET OUT"
    [folder] = (tmp_path / "run" / "media").iterdir()
    assert {image.path for image in painted} == set(map(str, folder.glob("*.png")))


def test_frames_and_tiles_are_joined_without_their_repeats():
    assert lettering.joined(["a 1\nb 2", "B2.\nc 3", "", "b 2"]) == "a 1\nb 2\nc 3"
    twist = ["I LOVE\nMY NEIGHBOURS", "I HATE\nMY NEIGHBOURS"]
    assert lettering.joined(twist) == "\n".join(twist)


@pytest.mark.parametrize(
    ("borders", "places", "order"),
    [
        ("|", [(20, 20), (220, 20), (20, 360), (220, 360)], [0, 2, 1, 3]),
        ("|-", [(20, 20), (220, 20), (20, 360), (220, 360)], [0, 1, 2, 3]),
        ("|-", [(220, 10), (20, 100), (220, 150), (20, 360)], [1, 0, 2, 3]),
        ("", [(20, 20), (240, 20), (20, 45), (240, 45), (120, 360)], [0, 2, 1, 3, 4]),
        ("", [(20, 20), (240, 45), (20, 70), (240, 95)], [0, 1, 2, 3]),
        ("|", [(150, 10), (20, 200), (220, 200)], [0, 1, 2]),
    ],
    ids=["two panels", "four", "uneven", "two bubbles", "a chat", "under a title"],
)
def test_lines_are_read_panel_by_panel(borders, places, order):
    picture = PIL.Image.new("RGB", (400, 400), "grey")
    for border in borders:
        ends = (200, 0, 200, 400) if border == "|" else (0, 200, 400, 200)
        ImageDraw.Draw(picture).line(ends, "white", 3)
    corners = np.array(places)[:, None] + [(0, 0), (120, 0), (120, 20), (0, 20)]
    assert reading_order(picture, corners) == order


@pytest.mark.parametrize(
    ("text", "score", "width", "unread"),
    [
        ("   ", 0.98, 13, True),
        ("VI-19   ", 0.87, 11, True),
        ("CMEPTb BPAAM", 0.99, 9, True),
        ("000000 000 0000", 0.93, 7, True),
        ("Uuh huplu&&tph", 0.71, 8, True),
        ("WIPED OUT", 0.98, 6, False),
        ("Größe déjà vu", 0.99, 6, False),
        ("今天天气很好", 0.99, 7, False),
        ("", 0, 1, False),
    ],
)
def test_which_readings_betray_an_unknown_script(text, score, width, unread):
    assert lettering._is_unread(np.zeros((40, 40 * width)), 0.85, text, score) == unread


@pytest.mark.slow
def test_rapidocr_reads_panels_tiles_and_frames(tmp_path):
    words = {(20, 20): "MY NEIGHBOURS", (20, 60): "ARE LOVELY", (320, 20): "THE WASPS"}
    lettered(words | {(320, 60): "MUST GO"}, (600, 600)).save(tmp_path / "panels.png")
    screenshot(2).save(tmp_path / "tall.png")
    square = [lettered(text, (300, 300)) for text in ("Good morning", "Get out")]
    save_animation(tmp_path / "a.gif", square, [20, 2000])
    rows = [{"image": str(tmp_path / name)} for name in ("panels.png", "tall.png", "a.gif")]
    assert [(row["text"], row["status"]) for row in run(tmp_path, rows)] == [
        ("MY NEIGHBOURS\nARE LOVELY\nTHE WASPS\nMUST GO", "decided"),
        ("message number 1\nmessage number 2", "decided"),
        ("Good morning\nGet out", "decided"),
    ]


@pytest.mark.parametrize(("judge", "text", "reads"), [(Blind, "lol", 1), (Sighted, "", 0)])
def test_a_policy_of_ones_own_reads_lettering_only_for_a_blind_judge(
    tmp_path, reader, meme, judge, text, reads
):
    task = {"extends": "moderation", "policy": "No threats."}
    [row] = run(tmp_path, [{"image": meme, "text": text}], judge, task=task, enrichers=None)
    assert (reader.count, row.get("text_in_image")) == (reads, reader.text if reads else None)
