import csv
import io
import json
from pathlib import Path

import pytest

import debate
from tests.debate.harness import Model, exported, rows, run
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder


def test_a_row_has_every_documented_key():
    [row] = map(json.loads, exported(run(rows(1), Model())).splitlines())
    keys = "id task image text gold status reason label probabilities explanation turns usage notes"
    assert list(row) == keys.split()
    assert row["turns"][0].keys() >= {"speaker", "stance", "round", "text"}


def test_jsonl_is_ascii_and_keeps_the_text():
    text = "très \x1b[2J \u2028 [/s] 🙂"
    line = exported(run([{"text": text}], Model()))
    assert line.isascii()
    assert json.loads(line)["text"] == text


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1"])
def test_no_csv_cell_is_a_formula(text):
    finished = run([{"id": text, "text": text, text: f" {text}"}], Model(lambda request: text))
    header, row = csv.reader(io.StringIO(exported(finished, "csv")))
    assert not any(cell.strip().startswith(tuple("=+-@")) for cell in header + row)
    assert row[header.index("text")] == f"'{text}"


def test_a_csv_file_has_every_rows_columns_and_opens_in_excel():
    source = [{"text": 'não, "x"\ny'}, {"text": "b", "extra": [1]}]
    debate.export(run(source, Model()), "out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        first, second = csv.DictReader(file)
    assert (first["text"], first["extra"], second["extra"]) == (source[0]["text"], "", "[1]")
    assert len(json.loads(first["turns"])) == 2


def test_an_input_column_never_replaces_a_result():
    [row] = run([{"text": "a", "explanation": "mine"}], Model())
    assert row["explanation"] != "mine"
    assert row["input_explanation"] == "mine"


def test_every_csv_row_is_as_wide_as_the_header():
    source = [{"text": "a\r\n"}, {"text": "b", "x": 1}, {"text": "c"}, {"text": "d", "y": 2}]
    header, *lines = csv.reader(io.StringIO(exported(run(source, Model()), "csv"), newline=""))
    assert {len(line) for line in lines} == {len(header)}
    assert [line[-2:] for line in lines] == [["", ""], ["1", ""], ["", ""], ["", "2"]]
