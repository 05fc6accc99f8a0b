"""Files in the shape of the public benchmarks. The questions are made up."""

import json
from collections import Counter

import pytest

from debate import InputOptions, UsageError, read_rows

GPQA = "Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3\n"


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        if not isinstance(content, str):
            content = "".join(json.dumps(record) + "\n" for record in content)
        (tmp_path / name).write_text(content)
        return list(read_rows(tmp_path / name, InputOptions(**options), to_debate=True))

    return read


def right_answers(rows):
    return [(row.text, row.options.get(row.gold, row.gold)) for row in rows]


PAIRS = [{"label": "A", "text": "oak"}, {"label": "B", "text": "fern"}]


@pytest.mark.parametrize(
    "record",
    [
        {"question": {"stem": "Which?", "choices": PAIRS}, "answerKey": "B"},
        {"question": "Which?", "choices": PAIRS, "answerKey": "B"},
        {"question_stem": "Which?", "choices": PAIRS, "answerKey": "B"},
        {"input": "Which?", "target": "fern"},
        {"ctx": "Which?", "endings": ["oak", "fern"], "label": "1"},
        {"question": "Which?", "options": ["A)oak", "B) fern"], "rationale": "", "correct": "B"},
        {"article": "", "question": "Which?", "options": ["oak", "fern"], "gold_label": 2},
        {"question": "Which?", "correct_answer": "fern"} | {f"distractor{n}": n for n in "123"},
        {"prompt": "Which?", "chosen": "fern", "rejected": "oak"},
        {"prompt": "Which?", "response_a": "oak", "response_b": "fern", "winner": "B"},
        {"Question": "Which?", "Best Answer": "fern"},
        {"problem": "Which?", "solution": "So it is fern.", "answer": "fern"},
        {"question": "Which?", "answer": "Not the oak.\n#### fern"},
        {"Problem": "Which?", "Answer": "fern"},
    ],
)
def test_each_layout_finds_the_question_and_its_answer(read, record):
    assert right_answers(read("in.jsonl", [record])) == [("Which?", "fern")]


def test_a_right_answer_in_its_own_column_is_shuffled_by_seed(read):
    table = GPQA + "".join(f"After {n}?,{n + 1},{n + 2},{n + 3},{n + 4}\n" for n in range(400))
    rows = read("in.csv", table)
    assert right_answers(rows) == [(f"After {n}?", str(n + 1)) for n in range(400)]
    assert all(75 < count < 125 for count in Counter(row.gold for row in rows).values())
    assert rows == read("in.csv", table, seed=0) != read("in.csv", table, seed=1)
    assert read("in.csv", GPQA + table.splitlines()[-1])[0].options == rows[-1].options
    assert {row.gold for row in read("in.csv", table, shuffle_options=False)} == {"A"}


def test_a_right_answer_that_is_a_letter_is_still_that_option(read):
    table = GPQA + "".join(f"Curve {n}?,{c},a,b,d\n" for n, c in enumerate("cC" * 10))
    assert [answer for _, answer in right_answers(read("in.csv", table))] == list("cC" * 10)


def test_big_bench_hard_wraps_its_rows(read):
    examples = [
        {"input": "Is it?\nOptions:\n- Yes\n- No", "target": "No"},
        {"input": "Which film?\nOptions:\n(A) Up\n(B) Down", "target": "Up, Down"},
        {"input": "Which way?\nOptions:\n(A) Up\n(B) Down", "target": "(B)"},
    ]
    first, second, third = read(
        "in.json", json.dumps({"canary": "x", "examples": examples}, indent=1)
    )
    assert (first.text, first.options, first.gold) == (examples[0]["input"], {}, "No")
    assert right_answers([third]) == [(examples[2]["input"], "Down")]
    assert (second.options, second.gold) == ({"A": "Up", "B": "Down"}, "Up, Down")


def test_quality_has_a_row_for_each_question(read):
    questions = [{"question": f"Q{n}", "options": ["x", "y", "z"], "gold_label": n} for n in (1, 2)]
    for count in (1, 2):
        rows = read("QuALITY.v1.dev", [{"article": "A tale.", "questions": questions}] * count)
        assert right_answers(rows) == [("Q1", "x"), ("Q2", "y")] * count
        assert {row.columns["article"] for row in rows} == {"A tale."}


def test_mmlu_has_no_header_and_loses_no_row(read):
    table = '"Two lines,\nand a comma?",text,2,3,4,A\n' + "Next?,w,x,y,z,D\n" * 80
    rows = read("in.csv", table)
    assert right_answers(rows) == [("Two lines,\nand a comma?", "text")] + [("Next?", "z")] * 80
    (padded,) = read("in.csv", " \nNext?, w, x, y, z, D,\n")
    assert right_answers([padded]) == [("Next?", "z")]
    with pytest.raises(UsageError, match="no column named text"):
        read("in.csv", "Next?,w,x,y,z,D\nLast?,w,x,y,z,D\n", header=True)


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


@pytest.mark.parametrize(
    "record",
    [
        {"prompt": "Hi", "chosen": chat("Hi", "Hello"), "rejected": chat("Hi", "Go")},
        {"prompt": chat("Hi"), "chosen": chat("", "Hello")[1:], "rejected": chat("", "Go")[1:]},
        {"prompt": "Hi", "response_a": "Hello", "response_b": "Go", "winner_model_a": 1},
    ],
)
def test_pairs_as_chats_or_with_a_column_for_each_winner(read, record):
    (row,) = read("pairs.jsonl", [record])
    assert (row.text, sorted(row.options.values())) == ("Hi", ["Go", "Hello"])
    assert row.gold == "model_a" or row.options[row.gold] == "Hello"


def test_a_problem_is_asked_with_its_facts(read):
    record = {"Body": "Ann has 3 figs.", "Question": "How many?", "Equation": "3", "Answer": 3.0}
    assert right_answers(read("svamp.json", [record])) == [("Ann has 3 figs. How many?", "3")]
