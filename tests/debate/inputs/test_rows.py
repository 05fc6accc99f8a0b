import datetime
from pathlib import Path

import numpy
import PIL.Image
import pytest

import debate
from debate import Image, InputOptions, Row, UsageError, read_rows

TURN = {"speaker": "a", "stance": "x", "round": 1, "text": "Because."}


def rows(*records, **options):
    return list(read_rows(records, InputOptions(**options)))


def test_ids_and_labels_become_text():
    found = rows(
        {"id": 7, "text": 42, "label": 1},
        {"id": 8.0, "text": "b", "label": True},
        {"text": "c", "label": 0},
        {"id": "007", "text": "NA", "label": ""},
    )
    assert [(row.id, row.text, row.gold) for row in found] == [
        ("7", "42", "1"),
        ("8", "b", "true"),
        ("3", "c", "0"),
        ("007", "NA", None),
    ]


def test_only_the_caption_is_context_and_the_rest_passes_through():
    extra = {"day": datetime.date(2024, 1, 2), "v": numpy.array([1, 2]), "o": object(), 3: {2, 1}}
    (row,) = rows({"text": "a", "caption": "A cat."} | extra)
    assert row.context == {"caption": "A cat."}
    assert row.columns == {"day": "2024-01-02", "v": [1, 2], "o": "[object]", "3": [1, 2]}


def test_other_names_give_way_to_the_usual_ones():
    first, second = rows(
        {"question": "q", "answer": "a"},
        {"question": "q", "text": "t", "answer": "a", "label": "l"},
    )
    assert (first.text, first.gold, first.columns) == ("q", "a", {})
    assert (second.text, second.gold, list(second.columns)) == ("t", "l", ["question", "answer"])


def test_a_file_name_is_the_image_only_if_it_names_one():
    assert rows({"file_name": "a.png", "text": "t"})[0].image == str(Path("a.png").resolve())
    assert rows({"file_name": "a.pdf", "text": "t"})[0].image is None


def test_columns_maps_headers_and_can_leave_a_field_unread():
    record = {"Caption": "words", "y": "a", "turns": ["hi"]}
    (row,) = rows(record, columns={"text": "caption", "label": "y", "turns": None})
    assert row == Row(id="1", numbered=True, text="words", gold="a", columns={"turns": ["hi"]})


def test_a_mapped_header_need_not_be_in_the_first_row():
    found = rows({"text": "a"}, {"text": "b", "y": 1}, columns={"label": "y"})
    assert [row.gold for row in found] == [None, "1"]


def test_a_missing_header_suggests_the_nearest():
    with pytest.raises(UsageError, match="Did you mean 'body'"):
        rows({"body": "a"}, columns={"text": "bdy"})


@pytest.mark.parametrize(
    ("section", "message"),
    [({"columns": {"txt": "a"}}, "Did you mean 'text'"), ({"encoding": "nope"}, "not an encoding")],
)
def test_bad_options(section, message):
    with pytest.raises(UsageError, match=message):
        debate.load_config({"input": section, "backends": {"f": str}})


def test_predictions_can_be_scored_but_not_debated():
    records = [{"id": 1, "body": "a", "label": "x"}]
    (row,) = read_rows(records)
    assert (row.gold, "'body'" in row.problem) == ("x", True)
    with pytest.raises(UsageError, match=r"input\.columns\.text"):
        list(read_rows(records, to_debate=True))


def test_image_paths(read, tmp_path):
    content = "image\nsub\\a.png\n/elsewhere/b.png\n"
    assert [row.image for row in read("a.csv", content)] == [
        str(tmp_path / "sub" / "a.png"),
        "/elsewhere/b.png",
    ]
    moved = read("a.csv", content, image_root=tmp_path / "root")
    assert moved[0].image == str(tmp_path / "root" / "sub" / "a.png")


def test_images_can_be_ignored():
    first, second = rows(
        {"image": "https://a.invalid", "text": "t"}, {"image": "a.png"}, images=False
    )
    assert first == Row(id="1", numbered=True, text="t")
    assert "input.images is false" in second.problem


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"text": " "}, "no text or image"),
        ({"image": "https://example.invalid/a.png"}, "URL"),
        ({"image": {"width": 3}}, "no `path`"),
        ({"text": ["a", "b"]}, "one string"),
        ({"text": "x" * 200_001}, "200,000 characters"),
        ({"deep": nested(40)}, "32 levels"),
        ({"turns": [{"text": "a"}]}, "turns.0.speaker"),
        ({"turns": "[{"}, "not valid JSON"),
        ({"probabilities": {"a": 1.5}}, "probabilities.a"),
        ({"probabilities": {"a": 0.2}}, "add up to 0.2"),
        ({"options": 4}, "neither a list nor a mapping"),
    ],
)
def test_a_bad_value_is_the_problem_of_its_row_alone(bad, message):
    first, second = rows({"id": "a", "text": "t", "label": "x"} | bad, {"text": "t"})
    assert message in first.problem
    assert (first.id, first.gold, second.problem) == ("a", "x", None)


def test_turns_and_probabilities():
    record = {"text": "t", "turns": [TURN], "probabilities": {"x": 0.7, "y": 0.3}}
    full, empty, unfinished = rows(record, record | {"turns": []}, record | {"turns": None})
    assert (full.turns, full.probabilities) == ((debate.Turn(**TURN),), {"x": 0.7, "y": 0.3})
    assert (empty.turns, unfinished.turns, full.verdict) == ((), None, None)


def test_paths_rows_and_single_dicts_from_python():
    ready = Row(id="r", text="t")
    assert rows("a/b.png", ready) == [
        Row(id="a/b.png", image=str(Path("a/b.png").resolve())),
        ready,
    ]
    assert list(read_rows({"id": "r", "text": "t"})) == [ready]
    with pytest.raises(UsageError, match=r"Row 1 .* as a dict"):
        rows("just some words")


def test_images_in_memory_are_saved_in_the_cache_or_under_image_root(tmp_path, saved_images):
    picture = PIL.Image.new("RGB", (4, 4), "red")
    cached = rows({"image": picture}, {"image": numpy.asarray(picture)}, {"image": [picture]})
    assert {Path(row.image) for row in cached} == set(saved_images.iterdir())
    assert len({row.image for row in cached}) == 1
    (first,) = rows({"image": picture}, image_root=tmp_path / "new")
    assert Image.from_path(first.image).load().getpixel((0, 0)) == (255, 0, 0)
    held = {"bytes": Path(first.image).read_bytes(), "path": "gone.png"}
    assert rows({"image": held}, image_root=tmp_path / "new") == [first]


@pytest.mark.parametrize(
    ("source", "message"),
    [("absent.csv", "no file or folder"), ("x" * 5000, "no file"), ("https://a.invalid/a", "URL")],
    ids=range(3),
)
def test_sources_that_are_not_there(source, message):
    with pytest.raises(UsageError, match=message):
        read_rows(source)


def test_format_names_a_reader_where_the_suffix_does_not(read):
    with pytest.raises(UsageError, match=r"input\.format"):
        read("a.dat", "text\nhi\n")
    assert read("a.dat", "text\nhi\n", format="csv")[0].text == "hi"


def test_a_plugin_adds_a_format_and_a_layout(read):
    class Poems(debate.Reader):
        suffixes = (".poem",)

        def records(self, path, options):
            return ({"verse": line} for line in path.read_text().splitlines())

    class Verses(debate.Layout):
        signature = ("verse",)
        headers = {"text": "verse"}

    class Plugin:
        @debate.hookimpl
        def debate_readers(self):
            return {"poems": Poems, "verses": Verses}

    debate.register(plugin := Plugin())
    try:
        assert [row.text for row in read("a.poem", "one\ntwo")] == ["one", "two"]
    finally:
        debate.unregister(plugin)


def test_an_empty_first_row_hides_no_image(read, tmp_path):
    found = read("a.csv", "file_name,text\n,one\nb.png,two\n")
    assert [row.image for row in found] == [None, str(tmp_path / "b.png")]


@pytest.mark.parametrize("id", ["1.23457E+17", 1.234567890123457e17])
def test_an_id_that_a_spreadsheet_rounded_is_pointed_out(caplog, id):
    rows({"id": 123456789012345678, "text": "t"})
    assert not caplog.text
    rows({"id": id, "text": "t"})
    assert "lost its last digits" in caplog.text


def test_text_that_a_spreadsheet_wrote_over_is_not_debated(read):
    lost, kept = read("a.csv", "id,text\n1,#NAME?\n2,#name\n")
    assert ("spreadsheet wrote over" in lost.problem, kept.problem) == (True, None)


def test_text_in_bytes():
    good, bad = rows({"id": b"a", "text": "très".encode()}, {"text": b"\xff"})
    assert (good.id, good.text, "not UTF-8" in bad.problem) == ("a", "très", True)
