import sys

import openpyxl
import pandas
import pyarrow
import pyarrow.parquet
import pytest

from debate import InputOptions, Row, UsageError, read_rows


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        sheet["A4"].number_format = "000"
    book.save(path)
    return path


def test_a_sheet_with_a_title_and_typed_cells(tmp_path):
    table = [
        ["Batch 3"],
        [],
        ["ID", "Text", "Label"],
        [7, "très_x000D_\nbien", 1],
        [],
        [8, "NA"],
        [9, 2],
    ]
    assert list(read_rows(workbook(tmp_path / "a.xlsx", memes=table))) == [
        Row(id="007", text="très\nbien", gold="1"),
        Row(id="8", text="NA"),
        Row(id="9", text="2"),
    ]


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    path = workbook(tmp_path / "a.xlsx", train=[["text"], ["a"]], test=[["text"], ["b"]])
    with pytest.raises(UsageError, match=r"input\.sheet to one of: train, test"):
        list(read_rows(path))
    assert [row.text for row in read_rows(path, InputOptions(sheet="test"))] == ["b"]
    with pytest.raises(UsageError, match="Did you mean 'test'"):
        list(read_rows(path, InputOptions(sheet="tset")))


def test_parquet(tmp_path):
    record = {"question": "q", "choices": ["x", "y"], "answer": 0}
    record["image"] = {"bytes": None, "path": "a.png"}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([record] * 300), tmp_path / "a.parquet")
    *_, last = read_rows(tmp_path / "a.parquet")
    image = str(tmp_path / "a.png")
    assert last == Row(id="300", text="q", image=image, gold="A", options={"A": "x", "B": "y"})


@pytest.mark.parametrize(
    ("name", "package", "extra"),
    [("a.xlsx", "openpyxl", "excel"), ("a.parquet", "pyarrow", "parquet")],
)
def test_a_damaged_file_and_a_missing_extra(read, monkeypatch, name, package, extra):
    with pytest.raises(UsageError, match="can't be read as"):
        read(name, "text\nhi\n")
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(UsageError, match=rf"debate-toolkit\[{extra}\]"):
        read(name, "")


def test_a_frame_with_gaps_and_an_index():
    frame = pandas.DataFrame(
        {
            "id": [7, 8],
            "text": ["a", "b"],
            "image": [None, pandas.NA],
            "label": [1, None],
            "day": pandas.to_datetime(["2024-01-02", None]),
        }
    ).set_index("id")
    assert list(read_rows(frame)) == [
        Row(id="7", text="a", gold="1", columns={"day": "2024-01-02T00:00:00"}),
        Row(id="8", text="b", columns={"day": None}),
    ]
