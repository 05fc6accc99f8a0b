import json
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from debate import InputOptions, UsageError, read_rows
from debate.inputs.formats import json_files
from debate.inputs.options import MAX_ROW_CHARACTERS

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
FORMS = {
    "lines": lambda rows: "".join(json.dumps(row) + "\r\n\n" for row in rows),
    "array": json.dumps,
    "indented array": lambda rows: json.dumps(rows, indent=2),
    "indented objects": lambda rows: "\n".join(json.dumps(row, indent=2) for row in rows),
}


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(VALUES, max_size=4), st.sampled_from(list(FORMS)), st.integers(1, 40))
def test_rows_are_the_same_wherever_the_window_ends(tmp_path_factory, values, form, chunk):
    records = [{"a": value, "b": False} for value in values]
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text(FORMS[form](records))
    with patch.object(json_files, "CHUNK", chunk):
        assert list(json_files.JSONReader().records(path, InputOptions())) == records


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "cut', "not valid JSON"),
        ('{"text": "a"', "not valid JSON"),
        ("{'text': 'a'}", "not valid JSON"),
        ('"text"', "not a JSON object"),
        ('{"a": ' + "[" * 100_000, "nested over the limit"),
        ('{"a": ' + "9" * 5000 + "}", "too many digits"),
        ('{"text": "' + "x" * MAX_ROW_CHARACTERS + '"}', "over the limit of 10,000,000"),
    ],
    ids=range(7),
)
def test_a_broken_line_stops_the_input_with_its_number(read, monkeypatch, line, message):
    monkeypatch.setattr(json_files, "CHUNK", 20)
    good = '{"text": "fine"}\n'
    with pytest.raises(UsageError, match=f"line 4 .*{message}"):
        read("a.jsonl", f"{good * 3}{line}\n{good * 3}")


def test_an_array_that_is_cut_between_rows_is_refused(read):
    with pytest.raises(UsageError, match="cut short"):
        read("a.json", '[{"text": "a"},')


def test_half_an_emoji_and_nan_can_be_stored(read):
    (row,) = read("a.jsonl", r'{"text": "a\ud83d", "label": NaN, "m\ud83d": {"k": ["\udc00"]}}')
    assert json.loads(row.model_dump_json(exclude_defaults=True)) == {
        "id": "1",
        "text": "a\ufffd",
        "columns": {"m\ufffd": {"k": ["\ufffd"]}},
    }


@pytest.mark.parametrize("form", ["lines", "array", "csv"])
def test_memory_does_not_grow_with_the_file(tmp_path, form):
    path, text = tmp_path / ("a.csv" if form == "csv" else "a.json"), "x" * 10_000
    table = "id,text\n" + f"1,{text}\n" * 1500
    path.write_text(table if form == "csv" else FORMS[form]([{"text": text}] * 1500))
    rows = read_rows(path)
    tracemalloc.start()
    try:
        assert sum(1 for _ in rows) == 1500
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()
