"""Frames and data sets from Python."""

import io
import shutil
import zipfile
from pathlib import Path

import datasets
import numpy
import pandas
import PIL.Image
import pyarrow
import pytest

import debate
from debate import Row, UsageError, read_rows
from tests.debate.harness import Model, run
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder


def jpeg(colour):
    PIL.Image.new("RGB", (8, 8), colour).save(buffer := io.BytesIO(), "JPEG")
    return buffer.getvalue()


@pytest.fixture
def memes():
    # Here 0 is the flagged label, so reading it as a number would be wrong.
    features = {"text": datasets.Value("string"), "meme": datasets.Image()}
    features["label"] = datasets.ClassLabel(names=["harmful", "harmless"])
    columns = {"text": ["a", "b", "c"], "label": [-1, 0, 1]}
    columns["meme"] = [None, jpeg("red"), jpeg("blue")]
    return datasets.Dataset.from_dict(columns, datasets.Features(features))


def as_parquet(data):
    data.to_parquet("memes.parquet")
    return "memes.parquet"


FORMS = {
    "decoded": lambda data: data,
    "undecoded": lambda data: data.cast_column("meme", datasets.Image(decode=False)),
    "numpy": lambda data: data.with_format("numpy"),
    "streamed": lambda data: data.to_iterable_dataset(),
    "one split": lambda data: datasets.DatasetDict(test=data),
    "parquet": as_parquet,
    "arrow": lambda data: data.data.table,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_data_set_gives_its_class_names_and_its_images_own_bytes(memes, form):
    found = list(read_rows(FORMS[form](memes)))
    assert [(row.text, row.gold) for row in found] == [
        ("a", None),
        ("b", "harmful"),
        ("c", "harmless"),
    ]
    images = [row.image and Path(row.image).read_bytes() for row in found]
    assert images == [None, jpeg("red"), jpeg("blue")]


def test_a_data_set_is_run_resumed_and_scored(memes, saved_images):
    model = Model(lambda request: "harmful" if request.choices else None)
    finished = run(memes, model)
    assert sum(bool(request.images) for request in model.requests) == 6
    assert not saved_images.exists()
    shutil.rmtree(finished.path / "uploads")
    assert run(memes, model).summary.spent.calls == 0
    assert Path(list(finished)[1]["image"]).is_file()
    for report in (debate.evaluate(finished), debate.evaluate(finished, memes)):
        assert report.confusion == {"harmless": {"harmful": 1}, "harmful": {"harmful": 1}}


def test_a_transform_and_a_stream_without_features_are_respected(memes):
    def shout(batch):
        return batch | {"text": [text.upper() for text in batch["text"]]}

    stream = datasets.IterableDataset.from_generator(lambda: ({"text": t} for t in "ABC"))
    for source in (memes.with_transform(shout), stream):
        assert [row.text for row in read_rows(source)] == ["A", "B", "C"]


def test_an_image_inside_an_archive():
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("a.jpg", jpeg("white"))
    data = datasets.Dataset.from_dict({"image": [f"zip://a.jpg::{Path('all.zip').resolve()}"]})
    (row,) = read_rows(data.cast_column("image", datasets.Image()))
    assert debate.Image.from_path(row.image).load().getpixel((0, 0)) == (255, 255, 255)


def test_one_of_several_splits_must_be_chosen(memes):
    with pytest.raises(UsageError, match=r"\(train, test\).*dataset\['test'\]"):
        list(read_rows(datasets.DatasetDict(train=memes, test=memes)))


def test_columns_in_a_dict_or_an_arrow_table():
    columns = {"id": ["x", "y"], "text": ["a", "b"]}
    for source in (columns, pyarrow.table(columns)):
        assert list(read_rows(source)) == [Row(id="x", text="a"), Row(id="y", text="b")]


def test_gaps_categories_and_numpy_values():
    frame = pandas.DataFrame(
        {
            "id": pandas.array([7, 8], "Int64"),
            "text": pandas.Categorical(["a", "b"]),
            "image": [None, pandas.NA],
            "label": numpy.array([1, None], "float32"),
            "options": [numpy.array([], str), None],
            "day": pandas.to_datetime(["2024-01-02", None]),
        }
    )
    expected = [
        Row(id="7", text="a", gold="1", columns={"day": "2024-01-02T00:00:00"}),
        Row(id="8", text="b", columns={"day": None}),
    ]
    cells = [{column: frame[column][n] for column in frame} for n in range(2)]
    for source in (frame, frame.set_index("id"), cells):
        assert list(read_rows(source)) == expected


@pytest.mark.parametrize(
    ("index", "ids"),
    [
        (pandas.Index(["x", "y"]), ["x", "y"]),
        (pandas.Index([5, 9], name="post"), ["5", "9"]),
        (pandas.Index([5, 9]), ["1", "2"]),
        (pandas.Index(["x", "x"], name="author"), ["1", "2"]),
    ],
)
def test_an_index_is_the_id_where_it_is_a_key(index, ids):
    assert [row.id for row in read_rows(pandas.DataFrame({"text": ["a", "b"]}, index))] == ids


def test_a_run_comes_back_as_a_frame_that_scores_the_same():
    rows = [{"text": "a", "label": 1}, {"text": "b", "label": 0, "by": "me"}, {"image": "gone.png"}]
    finished = run(rows, Model())
    frame = finished.to_pandas()
    assert list(frame["status"]) == ["decided", "decided", "failed"]
    assert list(frame.columns) == list(list(finished)[1])
    frame.to_parquet("run.parquet")
    frame.to_csv("run.csv", index=False)
    frame.to_excel("run.xlsx", index=False)
    for source in (frame, "run.parquet", "run.csv", "run.xlsx"):
        assert debate.evaluate(source).confusion == debate.evaluate(finished).confusion


def test_a_refused_run_leaves_no_images_behind():
    with pytest.raises(debate.UsageError, match="same"):
        run([{"id": "same", "image": jpeg("red")}] * 2, Model())
    assert not Path("run").exists()


def test_an_id_of_raw_bytes_is_written_in_hexadecimal():
    rows = read_rows([{"id": b"\xff\x01", "text": "t"}, {"id": b"plain", "text": "t"}])
    assert [(row.id, row.problem) for row in rows] == [("ff01", None), ("plain", None)]
