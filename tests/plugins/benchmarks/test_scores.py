"""From a file in a benchmark's shape to its score, with only the task set."""

import json

import pytest

import debate

FRUIT = "Which is a fruit?\nOptions:\n(A) chair\n(B) plum"


@pytest.mark.parametrize(
    ("task", "record", "right", "wrong"),
    [
        ("gsm8k", {"question": "Q", "answer": "3*400=1200\n#### 1,200"}, "1200", "400"),
        ("math", {"problem": "Q", "solution": r"So $x=\boxed{\frac12}$."}, "0.5", "12"),
        ("bbh", {"examples": [{"input": FRUIT, "target": "(B)"}]}, "(B) plum", "(A)"),
        ("bbh", {"examples": [{"input": "Close: [ (", "target": ") ]"}]}, ") ]", "] )"),
        ("open-answer", {"question": "Q", "answer": False}, "No", "Yes"),
    ],
)
def test_only_the_right_answer_scores(tmp_path, task, record, right, wrong):
    (file := tmp_path / "in.json").write_text(json.dumps(record))
    for said, accuracy in ((right, 1), (wrong, 0)):
        config = {"task": task, "backends": {"m": lambda _, said=said: f"Answer: {said}"}}
        run = debate.run(file, config, out=tmp_path / str(accuracy), progress=False)
        debate.export(run, export := tmp_path / f"{accuracy}.jsonl")
        reports = (debate.evaluate(run), debate.evaluate(run, file), debate.evaluate(export))
        assert [report.accuracy for report in reports] == [accuracy] * 3


def test_unknown_gold_is_named_before_the_first_call(tmp_path, caplog):
    def model(request):
        assert "'banana'" in caplog.text
        return "Answer: 4"

    rows = [{"text": "2+2?", "label": 4}, {"text": "1+3?", "label": "banana"}]
    run = debate.run(rows, {"task": "gsm8k", "backends": {"m": model}}, out=tmp_path)
    report = debate.evaluate(run)
    assert (report.n, report.accuracy, report.unknown_gold) == (1, 1, 1)
