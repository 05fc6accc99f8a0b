import pytest

from debate import InputOptions, UsageError, read_rows

WORDS = ["red", "green", "blue"]
NUMBERS = ["1", "2", "3"]


@pytest.mark.parametrize(
    "columns",
    [
        {"options": ["x", "y"]},
        {"choices": '["x", "y"]'},
        {"options": {"A": "x", "B": "y"}},
        {"choices": {"label": ["A", "B"], "text": ["x", "y"]}},
        {"choices": [{"label": "A", "text": "x"}, {"label": "B", "text": "y"}]},
        {"A": "x", "B": "y", "C": ""},
        {"Option A": "x", "Option B": "y"},
    ],
)
def test_forms_of_options(columns):
    (row,) = read_rows([{"question": "q", "answer": "B"} | columns])
    assert (row.options, row.gold, row.columns) == ({"A": "x", "B": "y"}, "B", {})


def test_option_columns_can_be_named():
    options = InputOptions(columns={"options": ["first", "second"]})
    (row,) = read_rows([{"text": "q", "second": "y", "first": "x"}], options)
    assert row.options == {"A": "x", "B": "y"}


def test_the_parts_of_a_sum_are_not_options():
    assert next(read_rows([{"text": "q", "a": 1, "b": 2}])).options == {}


def golds(options, labels, **settings):
    records = [{"text": "q", "options": options, "label": label} for label in labels]
    return [row.gold for row in read_rows(records, InputOptions(**settings))]


def test_numbers_are_read_the_one_way_that_fits_every_row():
    assert golds(WORDS, [1, 2, 0]) == ["B", "C", "A"]
    assert golds(WORDS, [1, 2, 3]) == ["A", "B", "C"]
    assert golds(NUMBERS, [1, 0]) == ["B", "A"]
    assert golds(["10", "20"], [20]) == ["20"]
    assert golds(["2", "1", "none"], [1, "none"]) == ["1", "none"]


@pytest.mark.parametrize(
    ("options", "labels"), [(WORDS, [1, 2]), (WORDS, [0, 3]), (["2", "1"], [1, 2])]
)
def test_numbers_that_fit_several_ways_or_none_are_refused(options, labels):
    with pytest.raises(UsageError, match=r"input\.label_numbers"):
        golds(options, labels)


def test_config_says_how_numbers_count():
    assert golds(WORDS, [1, 2], label_numbers="from-0") == ["B", "C"]
    assert golds(["x", "", "z"], [3], label_numbers="from-1") == ["C"]
    with pytest.raises(UsageError, match="none of its options"):
        golds(WORDS, [1, 0], label_numbers="from-1")


def test_a_letter_that_is_also_an_options_text_follows_the_other_rows():
    letters = ["c", "a", "b"]
    assert golds(letters, ["c"]) == ["A"]
    assert golds(["C", "A", "B"], ["C"]) == ["C"]
    by_text = [{"text": "q", "options": WORDS, "label": "blue"}]
    by_letter = [{"text": "q", "options": WORDS, "label": "b"}]
    unclear = [{"text": "q", "options": ["C", "A", "B"], "label": "C"}]
    assert next(read_rows(unclear + by_text)).gold == "A"
    assert (
        next(read_rows([unclear[0] | {"options": letters, "label": "c"}, *by_letter])).gold == "c"
    )


def test_options_can_be_shuffled_on_request():
    records = [{"text": f"q{n}", "options": WORDS, "label": 0} for n in range(30)]
    rows = list(read_rows(records, InputOptions(shuffle_options=True)))
    assert {(row.gold, row.options[row.gold]) for row in rows} == {(x, "red") for x in "ABC"}
