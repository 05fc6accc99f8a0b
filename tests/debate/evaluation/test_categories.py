"""Where gold comes from: reviews, a column for each category, and files with other headers."""

import json

import pytest

import debate
from debate.reviewing.reviews import add_review
from tests.debate.evaluation.helpers import TASK, arguer, cli, labelled, scripted_run, write

ROWS = [
    {"id": "i0", "text": "a", "rude": "bad", "spam": "fine"},
    {"id": "i1", "text": "b", "rude": "bad", "spam": "bad"},
]


class AlwaysBad(debate.Judge):
    async def decide(self, case, transcript):
        return debate.Verdict.from_probabilities({"fine": 0.2, "bad": 0.8}, 0)


def policy_run(folder):
    tasks = [TASK | {"name": name} for name in ("rude", "spam", "scam")]
    config = {"task": tasks, "backends": {"f": arguer}, "judge": AlwaysBad()}
    return debate.run(ROWS, config, out=folder, progress=False), config


def accuracies(report):
    return {name: each.accuracy for name, each in report.categories.items()}


def test_each_category_is_scored_and_task_picks_one(tmp_path):
    run, _ = policy_run(tmp_path / "run")
    debate.export(run, export := tmp_path / "export.csv")
    for source in (run.path, export):
        report = debate.evaluate(source)
        assert (accuracies(report), report.accuracy) == ({"rude": 1, "spam": 0.5}, None)
        assert "== spam ==" in str(report)
        assert report.notes[0].startswith("scam: ")
        picked = json.loads(cli("eval", source, "--task", "spam", "--json").stdout)
        assert (picked["accuracy"], picked["categories"]) == (0.5, {})
        assert "Did you mean 'spam'" in cli("eval", source, "--task", "spamm").stderr
    assert debate.evaluate(run.only("spam")).accuracy == 0.5
    assert accuracies(debate.evaluate(run, export)) == {"rude": 1, "spam": 0.5}


def test_a_gold_file_has_a_column_for_each_category(tmp_path):
    run, _ = policy_run(tmp_path / "run")
    gold = [{"id": "i0", "rude": 0, "scam": 1}, {"id": "i1", "rude": 0, "scam": 1}]
    assert accuracies(debate.evaluate(run, gold)) == {"rude": 0, "scam": 1}
    with pytest.raises(debate.UsageError, match="nothing to score"):
        debate.evaluate(run, labelled(["bad", "bad"]))
    assert debate.evaluate(run, labelled(["bad", "bad"]), task="scam").accuracy == 1


def test_compare_takes_one_category(tmp_path):
    runs = [policy_run(tmp_path / name)[0].path for name in "ab"]
    assert [run.scores["accuracy"] for run in debate.compare(runs, task="spam").runs] == [0.5] * 2
    with pytest.raises(debate.UsageError, match="several categories"):
        debate.compare(runs)


def test_audit_reports_each_category(tmp_path):
    run, config = policy_run(tmp_path / "run")
    add_review(run.only("scam"), "i0", "bad")
    settings = {"checks": ["calibration"], "progress": False}
    audit = debate.audit(run, config, **settings)
    sizes = {name: each.findings["calibration"].n for name, each in audit.categories.items()}
    assert sizes == {"rude": 2, "spam": 2, "scam": 1}
    assert "== scam ==" in str(audit)
    picked = debate.audit(run, config, task="spam", **settings)
    assert picked.findings == audit.categories["spam"].findings


def test_reviews_override_the_input_but_not_a_gold_file(tmp_path):
    run = scripted_run(tmp_path / "run", ["fine", "bad", None], [0.9, 0.9, 0.1])
    other = scripted_run(tmp_path / "other", ["fine", "bad", None], [0.9, 0.9, 0.1])
    assert (debate.evaluate(run).n, debate.evaluate(run).accuracy) == (2, 0.5)
    add_review(run, "i0", "bad")
    add_review(run, "i2", "fine")
    report = debate.evaluate(run)
    assert (report.n, report.accuracy, report.reviewed) == (3, 1, 2)
    report = debate.evaluate(run, labelled(["fine", "fine", "bad"]))
    assert (report.accuracy, report.reviewed) == (0, 0)
    assert "in place of 2 reviews" in str(report)
    assert debate.compare([run, other]).n == 3


def test_a_gold_file_takes_the_input_settings(tmp_path):
    gold = tmp_path / "gold.csv"
    gold.write_text("номер,метка\ni0,bad\ni1,fine\n", "cp1251")
    settings = ["input.encoding=cp1251", "input.columns={id: номер, label: метка}"]
    options = [part for setting in settings for part in ("--set", setting)]
    mine = write(tmp_path / "mine.jsonl", labelled(["bad", "bad"]))
    assert json.loads(cli("eval", mine, "--gold", gold, "--json", *options).stdout)["n"] == 2
    run = scripted_run(tmp_path / "judged", [None, None], [0.9, 0.9])
    config = {"backends": {"f": arguer}, "judge": AlwaysBad()}
    audit = debate.audit(run, config, overrides=settings, gold=gold, checks=["calibration"])
    assert audit.findings["calibration"].n == 2
    with pytest.raises(debate.UsageError, match=r"input\.columns\.label"):
        debate.evaluate(mine, gold, overrides=settings[:1])
