import csv
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import debate
from tests.debate.harness import TASK, Model, cli, exported
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.reviewing.helpers import SPAM, history, judged, picture


def test_the_latest_label_counts_and_the_verdicts_stay_as_they_were():
    run = judged(["0.9 a", "0.1 b"])
    before = exported(run)
    assert debate.reviewed_labels(run) == {}
    debate.add_review(run, "r0", "harmful")
    second = debate.add_review(run, "r0", "0", reviewer="night shift")
    debate.add_review(run, "r0", comment="A comment leaves the label.")
    debate.add_review(run, "r1", comment="And is no label.")
    assert debate.reviewed_labels(run) == {"r0": "harmless"}
    assert (second.verdict, second.reviewer) == ("harmful", "night shift")
    first, other = map(json.loads, before.splitlines())
    assert list(run) == [first | {"reviewed_label": "harmless"}, other]
    debate.withdraw_review(run, second.number)
    assert debate.reviewed_labels(run) == {"r0": "harmful"}
    with pytest.raises(debate.UsageError, match="no review"):
        debate.withdraw_review(run, second.number)


def test_reviews_survive_reruns_and_are_older_once_the_text_or_image_changes():
    rows = [{"text": f"0.9 {n}", "image": str(picture(f"{n}.png"))} for n in range(4)]
    run = judged(rows)
    for n in range(4):
        debate.add_review(run, f"r{n}", "harmless")
    moved = Path("2.png").rename("moved.png").resolve()
    picture("1.png", "blue")
    edits = [{"text": "0.9 edited"}, {}, {"image": str(moved), "label": "harmful"}, {}]
    judged([row | edit for row, edit in zip(rows, edits, strict=True)] + ["0.1 new"])
    assert [review.current for review in debate.read_reviews(run)] == [False, False, True, True]
    assert debate.reviewed_labels(run).keys() == {"r2", "r3"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"id": "r9", "label": "harmful"}, "no item 'r9'"),
        ({"id": "r0", "label": "harmfull"}, "Did you mean 'harmful'"),
        ({"id": "r0", "comment": " "}, "a label or a comment"),
        ({"id": "r0", "comment": "x" * 5001}, "limit of 5,000"),
        ({"id": "r0", "label": "harmful", "content": "another"}, "has changed"),
    ],
)
def test_a_bad_review_is_refused(arguments, message):
    run = judged(["0.9"])
    with pytest.raises(debate.UsageError, match=message):
        debate.add_review(run, **arguments)
    assert debate.read_reviews(run) == []


def test_reviews_can_be_added_while_the_run_is_being_written():
    with ThreadPoolExecutor(4) as pool:
        added = []

        def review(request):
            added.append(pool.submit(debate.add_review, "run", "r0", "harmful"))

        run = judged([f"0.9 {n}" for n in range(20)], model=Model(review))
    assert run.summary.counts == {"decided": 20}
    assert sorted(each.result().number for each in added) == list(range(1, 41))


@pytest.mark.parametrize("name", ["labels.jsonl", "labels.csv"])
def test_exported_labels_are_gold_for_eval(name):
    run = judged(["0.9 a", "0.9 b", "0.1 c", "0.1 d"])
    for id, label in (("r0", "harmful"), ("r1", "harmless"), ("r2", "harmless")):
        debate.add_review(run, id, label)
    for _ in range(2):
        assert cli("reviews", "run", "-o", name).exit_code == 0
    report = json.loads(cli("eval", "run", "--gold", name, "--json").stdout)
    assert (report["n"], report["accuracy"]) == (3, pytest.approx(2 / 3))


def test_each_category_has_its_own_reviews_and_its_own_column():
    run = judged(["0.9 a", "0.1 b"], task=[TASK, SPAM])
    debate.add_review(run.only("posts"), "r0", "harmless")
    debate.add_review(run.only("spam"), "r0", "spam")
    debate.add_review(run.only("spam"), "r1", "spam")
    rows = debate.review_rows(run)
    assert [(row["posts"], row["spam"]) for row in rows] == [("harmless", "spam"), (None, "spam")]
    assert debate.evaluate(run.only("spam"), rows).accuracy == 0.5
    [line] = cli("reviews", "run", "--task", "posts").stdout.splitlines()
    assert json.loads(line)["label"] == "harmless"


def test_a_comment_stays_text_in_a_spreadsheet_and_no_other_file_is_replaced():
    run = judged(["0.9"])
    assert "nothing to export" in cli("reviews", "run").stderr
    debate.add_review(run, "r0", "harmful", comment="=1+1")
    debate.export_reviews(run, "all.csv", "history")
    [row] = csv.DictReader(Path("all.csv").read_text("utf-8-sig").splitlines())
    assert row["comment"] == "'=1+1"
    Path("in.csv").write_text(mine := "id,image,text,label\n1,,Hello,harmless\n")
    assert cli("reviews", "run", "-o", "in.csv").exit_code == 2
    assert Path("in.csv").read_text() == mine


def test_the_history_only_grows_and_says_who_withdrew_what():
    run = judged(["0.9"])
    review = debate.add_review(run, "r0", "harmless", comment="A joke.", reviewer="ana")
    debate.withdraw_review(run, review.number, reviewer="ben")
    first, second = debate.review_rows(run, "history")
    assert (first["comment"], first["current"], first["withdrawn_by"]) == ("A joke.", False, "ben")
    assert (second["act"], second["target"], second["label"]) == ("withdrawal", 1, None)
    with pytest.raises(debate.UsageError, match="no review 2"):
        debate.withdraw_review(run, second["number"])
    debate.restore_review(run, review.number, reviewer="ana")
    assert debate.read_reviews(run) == [review]
    assert history(run) == ["ana review r0", "ben withdrawal r0", "ana restoration r0"]


@pytest.mark.parametrize("text", ["0.9 judged", "a row that failed"])
def test_a_review_outlives_its_deleted_image(text):
    run = judged(rows := [{"text": text, "image": str(picture())}])
    debate.add_review(run, "r0", "harmless")
    Path("a.png").unlink()
    judged([*rows, "0.1 new"])
    assert debate.reviewed_labels(run) == {"r0": "harmless"}


def test_a_repost_inherits_a_review_until_it_has_its_own():
    images = picture(), picture("copy.png"), picture("other.png", "blue")
    rows = [{"text": "0.9 same", "image": str(image)} for image in images]
    review = debate.add_review(run := judged(rows[:1]), "r0", "harmless")
    with debate.ReviewQueue(run) as queue:

        def check(labels):
            items, _ = queue.page(debate.QueueFilter(review="yes"))
            assert {item.row.id: item.reviewed for item in items} == labels
            assert debate.reviewed_labels(run) == labels

        judged([*rows, "0.9 same"])
        check({"r0": "harmless", "r1": "harmless"})
        debate.withdraw_review(run, review.number)
        check({})
        debate.restore_review(run, review.number)
        debate.add_review(run, "r1", "harmful")
        check({"r0": "harmless", "r1": "harmful"})
