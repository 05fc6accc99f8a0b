import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from debate import Row, UsageError, read_rows
from debate.inputs.options import MAX_ROW_CHARACTERS

CLEAN = 'id,text,label\n007,NA,a\n8,"one, ""two""\nthree",b\n'
ROWS = [Row(id="007", text="NA", gold="a"), Row(id="8", text='one, "two"\nthree', gold="b")]


def separated(separator):
    return CLEAN.replace(", ", "\0").replace(",", separator).replace("\0", ", ")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *map(separated, [";", "\t", "|", ", "]),
        "sep=;\n" + separated(";"),
        "sep=^\n" + separated("^"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("id,text,label", " ID ,Text,LABEL "),
        "Batch 3,,\nMade on,Monday,\n\n" + CLEAN,
        "Text\n" + CLEAN,
        CLEAN.replace("a\n", "a\n,,\n\n") + " \n\x1a",
        CLEAN.replace("a\n", "a\n\ufeffid,text,label\n"),
        CLEAN.replace("label\n", "label,,\n").replace("a\n", "a,,\n"),
    ],
)
def test_tables_as_people_save_them(read, content):
    assert read("a.csv", content) == ROWS


@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    st.lists(st.text('ab ,;|\t"\né', min_size=1), min_size=1, max_size=4),
    st.sampled_from(",;|\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_comes_back(tmp_path_factory, texts, separator, quoting):
    buffer = io.StringIO()
    rows = [["id", "text", "label"], *([str(n), text, "x"] for n, text in enumerate(texts))]
    csv.writer(buffer, delimiter=separator, quoting=quoting).writerows(rows)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(buffer.getvalue().encode())
    assert [row.text for row in read_rows(path)] == texts


def test_bare_quotes_in_tab_separated_text_swallow_no_row(read):
    texts = ['"never closed', "plain", 'closed late"', '"Hi" she said', 'a 5" nail', '"']
    content = "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))
    assert [row.text for row in read("a.tsv", content)] == texts


def test_one_column_keeps_its_commas(read):
    rows = read("a.csv", 'text\nwell, yes\n"no, never"\ntext\n')
    assert [row.text for row in rows] == ["well, yes", "no, never", "text"]


def test_a_row_may_leave_out_its_last_cells(read):
    assert [row.gold for row in read("a.csv", "id,text,label\n1,a\n2,b,x\n")] == [None, "x"]


def test_unnamed_and_repeated_columns_are_kept(read):
    (row,) = read("a.csv", ",text,note,note\n0,hi,a,b\n")
    assert row.columns == {"column 1": "0", "note": "a", "note (column 4)": "b"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\n1,a\n2,well, yes\n", "line 3 has more cells"),
        ("id,text,label\n1,two\nlines,x\n", "line 3 and the one before"),
        ('id,text\n1,a\n2,"open\n3,b\n', "line 3 has a double quote"),
        ("text,text\na,b\n", "Two columns are named 'text'"),
        ("1,hello\n2,question\n", "input.header=false"),
        ('{"text": "a"}\n', "holds JSON"),
        ("```\ntext,id\na,1\n```\n", "Markdown fence"),
    ],
)
def test_what_could_be_misread_is_refused(read, content, message):
    with pytest.raises(UsageError, match=message):
        read("a.csv", content)


def test_a_long_cell_is_read_and_a_huge_row_is_refused(read):
    assert len(read("a.csv", "id,text\n1," + "x" * 150_000)[0].text) == 150_000
    with pytest.raises(UsageError, match="line 2 is over the limit of 10,000,000"):
        read("a.csv", "id,text\n1," + "x" * MAX_ROW_CHARACTERS)


@pytest.mark.parametrize(
    "table",
    [
        'id,text\n1,"so he said\n2,fine\n3,about 6"\n4,next\n',
        'id;text;label\r\n1;"well, no;bad\r\n\r\n2;a 6";not bad\r\n',
        'text,label\n"open, then,bad\nmiddle,fine\nsix",fine\n',
    ],
)
def test_a_stray_quote_that_a_later_row_closes_is_named(read, table):
    with pytest.raises(UsageError, match="line 2 opens a double quote that line 4 closes"):
        read("in.csv", table)


@pytest.mark.parametrize(
    "text", ["Dear all\nhello, there", "Price\n1,000 euros", "a\nb,c", "a\n\n"]
)
def test_a_cell_of_several_lines_is_not_taken_for_rows(read, text):
    assert read("in.csv", f'id,text\n1,"{text}"\n')[0].text == text


def test_a_table_with_no_header(read):
    rows = read(
        "in.csv", 'bad;"text;\nmore"\nfine;id\n', header=False, columns={"text": 2, "label": 1}
    )
    assert [(row.gold, row.text) for row in rows] == [("bad", "text;\nmore"), ("fine", "id")]
