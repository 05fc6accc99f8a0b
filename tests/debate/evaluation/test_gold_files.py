"""Gold labels and predictions, as people save them."""

import pandas
import pytest

import debate
from tests.debate.evaluation.helpers import TASK, arguer, scripted_run

MINE = [{"id": "001", "label": "bad"}, {"id": "002", "label": "bad"}]


@pytest.mark.parametrize("name", ["g.csv", "g.csv.gz", "g.xlsx", "g.parquet", "frame"])
def test_numbers_that_a_gap_made_floats_still_join(tmp_path, name):
    frame = pandas.DataFrame({"ID": [2, None, 1], "Label": [0, None, 1]})
    path = tmp_path / name
    method = "excel" if "xlsx" in name else "parquet" if "parquet" in name else "csv"
    getattr(frame, f"to_{method}")(path, index=False)
    report = debate.evaluate(
        MINE, frame.dropna() if name in ("frame", "g.parquet") else path, task=TASK
    )
    assert report.confusion == {"fine": {"bad": 1}, "bad": {"bad": 1}}


def test_labels_match_however_they_were_typed():
    task = TASK | {"labels": ["não", "2"], "flagged": None}
    said = [{"id": n, "label": x} for n, x in enumerate(["na\u0303o", "NÃO.", "2.0"])]
    gold = [{"id": n, "label": x} for n, x in enumerate(["não", "não", 2])]
    assert debate.evaluate(said, gold, task=task).accuracy == 1


def test_a_key_under_another_name_is_never_replaced_by_row_numbers():
    gold = [{"meme_id": 2, "label": "fine"}, {"meme_id": 1, "label": "bad"}]
    with pytest.raises(debate.UsageError, match=r"input\.columns\.id=meme_id"):
        debate.evaluate(MINE, gold, task=TASK)
    assert (
        debate.evaluate(
            MINE[:1], gold, overrides="input.columns.id=meme_id", intersect=True, task=TASK
        ).accuracy
        == 1
    )


def test_a_join_by_row_number_is_pointed_out(caplog):
    assert debate.evaluate(MINE, [{"label": "bad"}, {"label": "fine"}], task=TASK).accuracy == 0.5
    assert "joined by their number" in caplog.text


def test_a_title_as_wide_as_the_table(tmp_path):
    (tmp_path / "g.csv").write_text("Made on,Monday\nid,label\n1,bad\n2,bad\n")
    assert debate.evaluate(MINE, tmp_path / "g.csv", task=TASK).accuracy == 1


def test_probabilities_as_pandas_writes_them(tmp_path):
    chances = [{"bad": 0.75, "fine": 0.25}, {"bad": 0.25, "fine": 0.75}]
    pandas.DataFrame(MINE).assign(probabilities=chances).to_csv(tmp_path / "mine.csv")
    gold = [{"id": 1, "label": "bad"}, {"id": 2, "label": "fine"}]
    assert debate.evaluate(tmp_path / "mine.csv", gold, task=TASK).auroc == 1


def test_one_named_encoding_serves_predictions_beside_gold_in_utf_8(tmp_path):
    for name, encoding in (("mine.csv", "cp1251"), ("gold.csv", "utf-8")):
        (tmp_path / name).write_text("id,label\n1,плохо\n2,хорошо\n", encoding)
    files = (tmp_path / "mine.csv", tmp_path / "gold.csv")
    assert debate.evaluate(*files, overrides="input.encoding=cp1251").accuracy == 1


POSTS = [{"text": "kind", "label": "fine"}, {"text": "cruel", "label": "bad"}]


@pytest.fixture
def run(tmp_path):
    rows = [{"id": n, "text": post["text"]} for n, post in enumerate(POSTS, 1)]
    return scripted_run(tmp_path / "run", None, [None, 0.1, 0.9], rows=rows)


def test_gold_in_another_order_is_joined_by_content(run):
    assert debate.evaluate(run, POSTS[::-1]).accuracy == 1
    renumbered = [post | {"id": n, "text": f" {post['text']}\n"} for n, post in enumerate(POSTS)]
    report = debate.evaluate(run, renumbered)
    assert (report.n, report.accuracy) == (2, 1)
    assert "joined by their content" in report.notes[0]


def test_the_same_ids_for_other_texts_are_refused(run):
    other = [{"id": n, "text": f"other {n}", "label": "bad"} for n in (1, 2)]
    with pytest.raises(debate.UsageError, match="stand for other items"):
        debate.evaluate(run, other)
    with pytest.raises(debate.UsageError, match="stand for other items"):
        debate.audit(run, {"backends": {"f": arguer}}, gold=other)


def test_pictures_tell_apart_rows_with_one_text():
    rows = [{"text": "lol", "image": f"{x}.png", "label": x} for x in ("fine", "bad")]
    elsewhere = [row | {"image": f"/data/{row['image']}"} for row in reversed(rows)]
    assert debate.evaluate(rows, elsewhere, task=TASK).accuracy == 1


def test_gold_is_the_same_option_under_another_shuffle():
    said = [{"text": "Which?", "options": ["x", "y", "z"], "label": "A"}]
    assert (
        debate.evaluate(said, [said[0] | {"options": ["z", "x", "y"], "label": "B"}]).accuracy == 1
    )
