"""Rows with several pictures, links, and pictures inside a workbook."""

import io
from pathlib import Path

import numpy
import openpyxl
import pandas
import PIL.Image
import pytest
import xlsxwriter

from debate import InputOptions, read_rows

LINKS = ["https://cdn.test/w_30,h_20/1", "https://cdn.test/2?format=jpg"]


def names(row):
    return [image if "://" in image else Path(image).name for image in row.images]


@pytest.mark.parametrize(
    "columns",
    [
        {"images": ["a.png", "b.png"]},
        {"images": numpy.array(["a.png", "b.png"])},
        {"Images": '["a.png", "b.png"]'},
        {"images": "['a.png', 'b.png']"},
        {"images": "a.png; b.png"},
        {"images": "a.png\nb.png"},
        {"image": ["a.png", "b.png"]},
        {"image": "a.png", "images": ["a.png", "b.png"]},
        {"image": "a.png", "image2": "b.png", "image3": ""},
        {"Photo 1": "a.png", "Photo 2": "b.png"},
        {"attachments": [{"path": "a.png"}, {"path": "b.png"}]},
    ],
)
def test_forms_of_several_pictures(columns):
    (row,) = read_rows([{"text": "t"} | columns])
    assert (names(row), row.columns, row.problem) == (["a.png", "b.png"], {}, None)


def test_pictures_in_a_frame_and_in_memory():
    red, blue = (PIL.Image.new("RGB", (4, 4), colour) for colour in ("red", "blue"))
    rows = list(read_rows(pandas.DataFrame({"text": ["t", "u"], "shots": [None, [red, blue]]})))
    assert [len(row.images) for row in rows] == [0, 2]
    assert PIL.Image.open(rows[1].images[1]).getpixel((0, 0)) == (0, 0, 255)


def test_columns_that_only_sound_like_pictures_pass_through():
    others = {"media": "radio", "images": 3, "photo": True, "profile_image_url": LINKS[0]}
    (row,) = read_rows([{"text": "t"} | others])
    assert (row.images, row.columns) == ((), others)
    (row,) = read_rows([{"image": "a.png", "media_url": LINKS[0]}])
    assert names(row) == ["a.png"]


def test_several_columns_can_be_named():
    options = InputOptions(columns={"images": ["front", "back"]})
    assert names(next(read_rows([{"back": "b", "front": "a"}], options))) == ["a", "b"]


@pytest.mark.parametrize(
    "columns",
    [
        {"media_url": " ".join(LINKS)},
        {"Media URLs": ",".join(LINKS)},
        {"media": [{"type": "photo", "url": link} for link in LINKS]},
    ],
)
def test_links_pass_through_or_are_named_before_any_call(columns, caplog):
    records = [dict.fromkeys(columns, "") | {"text": "none"}, columns | {"text": "t"}]
    _, row = read_rows(records, InputOptions(fetch="cdn.test"), to_debate=True)
    assert (names(row), row.problem, caplog.text) == (LINKS, None, "")
    _, row = read_rows(records, to_debate=True)
    assert "input.fetch=cdn.test" in row.problem
    assert "can't be had: 1." in caplog.text


def test_the_text_of_known_meme_sets_is_their_lettering():
    meme, post = {"id": 1, "img": "a.png", "text": "t"}, {"image": "a.png", "text": "t"}
    assert [row.text_is_lettering for row in read_rows([meme, post])] == [True, False]
    for said in (True, False):
        rows = read_rows([meme, post], InputOptions(text_is_lettering=said))
        assert [row.text_is_lettering for row in rows] == [said, said]


def png(shade):
    PIL.Image.new("L", (8, 8), shade).save(file := io.BytesIO(), "PNG")
    return {"image_data": file}


def shades(path):
    rows = read_rows(path, to_debate=True)
    return [(r.text, [PIL.Image.open(i).getpixel((0, 0)) for i in r.images]) for r in rows]


def test_pictures_in_and_over_a_workbooks_cells(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        book.add_worksheet("Logo").embed_image("A1", "logo.png", png(9))
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["text", "image"])
        sheet.write_column("A2", ["in a cell", "none", "two", "nudged up"])
        sheet.embed_image("B2", "p.png", png(1))
        sheet.insert_image("D4", "p.png", png(3))
        sheet.embed_image("B4", "p.png", png(2))
        sheet.insert_image("B4", "p.png", png(4) | {"y_offset": 18})
        sheet.insert_image("B7", "p.png", png(5))
    assert shades(tmp_path / "in.xlsx") == [
        ("in a cell", [1]),
        ("none", []),
        ("two", [2, 3]),
        ("nudged up", [4]),
        ("", [5]),
    ]


def test_openpyxls_pictures_and_image_formulas(tmp_path):
    book = openpyxl.Workbook()
    for row in (["text", "photo"], ["floats"], ["linked", f'=IMAGE("{LINKS[1]}")']):
        book.active.append(row)
    book.save(tmp_path / "links.xlsx")
    assert list(read_rows(tmp_path / "links.xlsx"))[1].images == (LINKS[1],)
    book.active.add_image(openpyxl.drawing.image.Image(png(7)["image_data"]), "B2")
    book.save(tmp_path / "both.xlsx")
    floats, linked = read_rows(tmp_path / "both.xlsx")
    assert (PIL.Image.open(floats.image).getpixel((0, 0)), linked.images) == (7, (LINKS[1],))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"image": "a.png", "video": "b.mp4"}, ["a.png", "b.mp4"]),
        ({"photo": "a.png", "Screenshot": "b.png"}, ["a.png", "b.png"]),
        ({"image": "", "image_url": LINKS[0]}, LINKS[:1]),
        ({"image": "a.png", "image_url": "https://cdn.test/a.png"}, ["a.png"]),
        ({"image": "a.png", "video_url": "https://tube.test/watch?v=1"}, ["a.png"]),
    ],
)
def test_a_second_column_counts_unless_it_is_the_same_picture(columns, expected):
    (row,) = read_rows([{"text": "t"} | columns])
    assert names(row) == expected


def test_a_column_that_is_named_as_the_picture_is_the_only_one():
    options = InputOptions(columns={"image": "image"})
    (row,) = read_rows([{"image": "a.png", "video": "b.mp4"}], options)
    assert names(row) == ["a.png"]
