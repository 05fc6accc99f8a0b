import json

import pytest

from debate import InputOptions, load_task, read_rows


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


HARM = lines(
    {"id": "m1", "image": "a.png", "labels": ["very harmful", "individual"], "text": "one"},
    {"id": "m2", "image": "b.png", "labels": ["not harmful"], "text": "two"},
)
FHM = lines(
    {"id": 1235, "img": "img/a.png", "label": 1, "text": "one"},
    {"id": "01236", "img": "img/b.png", "label": 0, "text": "two"},
)
FINE = lines(
    {"id": 1, "img": "img/a.png", "text": "one", "gold_hate": ["hateful"], "gold_pc": ["race"]},
    {"id": 2, "img": "img/b.png", "text": "two", "gold_hate": ["not_hateful"], "gold_pc": []},
)
MAMI = (
    "\ufefffile_name\tmisogynous\tshaming\tstereotype\tobjectification\tviolence\t"
    "Text Transcription\na.png\t1\t1\t0\t0\t0\tone\nb.png\t0\t0\t0\t0\t0\ttwo\n"
)
MULTIOFF = "image_name,sentence,label\na.png,one,offensive\nb.png,two,Non-offensiv\n"


def write(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, "utf-8")
    return path


@pytest.mark.parametrize(
    ("name", "content", "images", "ids", "task"),
    [
        ("annotations/test.jsonl", HARM, "images", ["m1", "m2"], "harmful-meme"),
        ("test.jsonl", HARM, "images", ["m1", "m2"], "harmful-meme"),
        ("dev.jsonl", FHM, "img", ["1235", "01236"], "hateful-meme"),
        ("train.json", FINE, "img", ["1", "2"], "hateful-meme"),
        ("training.csv", MAMI, ".", ["a.png", "b.png"], "misogynous-meme"),
        ("Split/test.csv", MULTIOFF, "Labelled Images", ["a.png", "b.png"], "offensive-meme"),
    ],
    ids=["harmeme", "harmeme-flat", "fhm", "fhm-finegrained", "mami", "multioff"],
)
def test_a_data_set_is_read_as_released(tmp_path, name, content, images, ids, task):
    paths = [str(write(tmp_path / images / image)) for image in ("a.png", "b.png")]
    rows = list(read_rows(write(tmp_path / name, content)))
    assert [(row.id, row.image, row.text, row.context, row.problem) for row in rows] == [
        (ids[0], paths[0], "one", {}, None),
        (ids[1], paths[1], "two", {}, None),
    ]
    task = load_task(task)
    flagged, other = (task.label_for(row.gold) for row in rows)
    assert flagged == task.flagged
    assert other in task.labels.keys() - {flagged}


def test_finer_labels_pass_through(tmp_path):
    row = next(read_rows(write(tmp_path / "a.jsonl", HARM)))
    assert (row.gold, row.columns) == ("very harmful", {"labels": ["very harmful", "individual"]})


def test_another_data_sets_labels_are_not_cut_to_the_first():
    (row,) = read_rows([{"image": "a.png", "text": "t", "labels": ["cat", "dog"]}])
    assert row.gold == '["cat", "dog"]'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("test.jsonl", lines({"id": 1, "img": "img/a.png", "text": '"one'})),
        ("Test.csv", 'file_name\tText Transcription\na.png\t"one\n'),
    ],
)
def test_a_test_split_has_no_labels(tmp_path, name, content):
    (row,) = read_rows(write(tmp_path / name, content))
    assert (row.text, row.gold, row.image.endswith("a.png")) == ('"one', None, True)


def test_config_overrides_a_layout(tmp_path):
    options = InputOptions(columns={"label": "stereotype"}, images=False)
    row = next(read_rows(write(tmp_path / "a.csv", MAMI), options))
    assert (row.id, row.gold, row.image, row.problem) == ("a.png", "0", None, None)
