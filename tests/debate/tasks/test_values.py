"""Comparing answers by value."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

from debate import Item, load_task, read_number
from debate.tasks.answers import maths

MATH, SUM, OPEN = map(load_task, ["math", "arithmetic", "open-answer"])


@pytest.mark.parametrize(
    ("task", "gold", "value"),
    [
        (SUM, "4.0", "4"),
        (SUM, "banana", None),
        (SUM, "They carry 3*400=<<3*400=1200>>1200.\n#### 1,200", "1200"),
        (MATH, r"Divide by 3 to get $x=\boxed{\frac{4}{3}}$.", r"\frac{4}{3}"),
        (MATH, "A worked solution that boxes nothing at all.", None),
        (OPEN, " ", None),
        (load_task({"question": "?", "scale": [1, 5]}), "3.50", "3.5"),
        (load_task({"question": "?", "scale": [1, 5]}), "5.5", None),
        (load_task("pairwise"), "model_b", "B"),
    ],
)
def test_gold_is_read_or_refused(task, gold, value):
    assert task.label_for(gold) == value


@pytest.mark.parametrize(
    ("answer", "gold", "same"),
    [
        ("Yes", "true", True),
        ("No", "true", False),
        ("paris", "Paris.", True),
        ("Paris, because it is the capital", "Paris", True),
        ("Paris", "Paris, because it is the capital", False),
        ("It’s hot", "It's hot", True),
        ("B", "(B)", True),
        ("Bob", "(B)", False),
        (None, "Paris", False),
    ],
)
def test_open_answers(answer, gold, same):
    assert OPEN.same_answer(answer, gold) == same


def test_an_option_that_the_question_lists_is_its_letter_or_its_text():
    item = Item(id="1", options={"A": "a cat", "B": "a dog"})
    right = [OPEN.same_answer(a, "B", item) for a in ("(B)", "(B) a dog", "A dog", "(B) a cat")]
    assert right == [True, True, True, False]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "number"),
    [
        (r"-\frac{1}{2}", Fraction(-1, 2)),
        (r"1\frac{1}{2}", Fraction(3, 2)),
        ("1 1/2", Fraction(3, 2)),
        ("2^{10}", 1024),
        (r"3 \times 10^2", 300),
        (r"\sqrt{4}", 2),
        (r"1,\! 000", 1000),
        ("50%", 50),
        *[(text, None) for text in (r"\sqrt{2}", "√2", r"2\pi", "2π", "2x", "2²", "1/0", "3, 4")],
        *[(text, None) for text in ("sqrt(2)", "2:30", "2pi", "2 pi", "3 dozen", "3-4")],
    ],
)
def test_a_number_is_read_by_value(text, number):
    assert read_number(text) == number


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "gold", "same"),
    [
        (r"\dfrac{1}{3}", r"\frac{1}{3}", True),
        ("0.5", r"\frac{1}{2}", True),
        ("1000000", r"1,\! 000,\! 000", True),
        ("odd", r"\text{odd}", True),
        ("(x+1)^2", "x^2+2x+1", True),
        ("90", r"90^\circ", True),
        (r"\sqrt{2}", "2", False),
        ("(1, 2)", "(2, 1)", False),
        ("21_4", "21_3", False),
        ("nyleve", r"\text{Evelyn}", False),
    ],
)
def test_mathematics(answer, gold, same):
    assert MATH.same_answer(answer, gold) == same


@pytest.mark.slow
def test_an_endless_comparison_is_wrong_and_the_next_one_works_on_any_thread(monkeypatch):
    maths._stop()
    monkeypatch.setattr(maths, "MAX_SECONDS", 0.5)
    with ThreadPoolExecutor(1) as pool:
        assert not pool.submit(MATH.same_answer, "9^{9^{9^9}}", "x + 1").result()
        monkeypatch.undo()
        maths._stop()
        assert pool.submit(MATH.same_answer, "1 + x", "x + 1").result()
