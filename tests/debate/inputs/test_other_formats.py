import datetime
import re
import sys
import zipfile

import openpyxl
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
    assert last == Row(
        id="300", numbered=True, text="q", image=image, gold="A", options={"A": "x", "B": "y"}
    )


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


def test_a_merged_title_dates_and_a_hidden_sheet(tmp_path):
    table = [["Batch 3"], ["id", "text", "day", "at"]]
    table += [[12345678901, 3.5, datetime.date(2024, 1, 2), datetime.datetime(2024, 1, 2, 3, 4)]]
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", old=[["text"], ["x"]], new=table))
    book["old"].sheet_state = "hidden"
    book["new"].merge_cells("A1:D1")
    book.save(tmp_path / "a.xlsx")
    columns = {"day": "2024-01-02", "at": "2024-01-02T03:04:00"}
    assert list(read_rows(tmp_path / "a.xlsx")) == [
        Row(id="12345678901", text="3.5", columns=columns)
    ]


def test_a_formula_gives_its_result_and_one_that_has_none_is_text(tmp_path):
    path = workbook(tmp_path / "a.xlsx", memes=[["text"], ["a"], ["=1+1"], ["=) smile"], ["b"]])
    with zipfile.ZipFile(path) as book, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as computed:
        for name in book.namelist():
            content = re.sub(rb"(<f>1\+1</f>)<v ?(/>|></v>)", rb"\1<v>2</v>", book.read(name))
            computed.writestr(name, content)
    assert [row.text for row in read_rows(tmp_path / "b.xlsx")] == ["a", "2", "=) smile", "b"]


@pytest.mark.parametrize("name", ["a.xls", "a.ODS"])
def test_another_kind_of_workbook(read, name):
    with pytest.raises(UsageError, match=r"Save it as \.xlsx or \.csv"):
        read(name, b"")
