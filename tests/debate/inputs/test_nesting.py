import json

import pytest

from debate import UsageError, read_rows

RECORD = {"post": {"body": "Hello", "tags": ["kind", "short"]}}
COLUMNS = {"text": "post.body", "label": "post.tags.0"}


def test_dotted_paths_reach_into_objects_lists_and_cells(read):
    table = "post\tn\n" + json.dumps(RECORD["post"]) + "\t1\n"
    for name, content in (("in.jsonl", json.dumps(RECORD)), ("in.tsv", table)):
        (row,) = read(name, content, columns=COLUMNS)
        assert (row.text, row.gold) == ("Hello", "kind")
    with pytest.raises(UsageError, match=r"names 'post\.title'"):
        read("in.jsonl", json.dumps(RECORD), columns={"text": "post.title"})


def test_a_header_with_a_dot_is_not_a_path(read):
    assert read("in.csv", "post.body\nHello\n", columns={"text": "post.body"})[0].text == "Hello"


def test_rows_inside_one_wrapping_object(read):
    rows = read("in.json", json.dumps({"count": 2, "data": [{"text": "a"}, {"text": "b"}]}))
    assert [(row.id, row.text, row.numbered) for row in rows] == [
        ("1", "a", True),
        ("2", "b", True),
    ]


def test_a_post_is_never_replaced_by_its_comments():
    (row,) = read_rows([{"id": "p", "text": "post", "comments": [{"text": "reply"}]}])
    assert (row.text, row.numbered) == ("post", False)
