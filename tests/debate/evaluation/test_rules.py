"""Scores for a policy with `rules`: for each rule, and for any."""

import pytest

import debate
from tests.debate.evaluation.helpers import arguer

POLICY = {"extends": "moderation", "name": "ours", "rules": {"T1": "No threats", "S2": "No spam"}}
# What each post's text makes the judge say, and what it really breaks.
POSTS = [("T1", ["T1"]), ("T1 S2", ["T1"]), ("nothing", []), ("S2", ["T1"])]
TEXTS = [{"id": f"p{n}", "text": text} for n, (text, _) in enumerate(POSTS)]
GOLD = {
    "label": [{"label": broken} for _, broken in POSTS],
    "rules": [{"rules": ", ".join(broken) or "none"} for _, broken in POSTS],
    "columns": [{rule: int(rule in broken) for rule in ("T1", "S2")} for _, broken in POSTS],
}


class Literal(debate.Judge):
    async def decide(self, case, transcript):
        return debate.Verdict(label="prohibited" if case.task.name in case.item.text else "allowed")


def rows(form):
    return [text | gold for text, gold in zip(TEXTS, GOLD[form], strict=True)]


CONFIG = {"task": POLICY, "backends": {"f": arguer}, "judge": Literal()}


def accuracies(report):
    by_rule = {name: each.accuracy for name, each in report.categories.items()}
    return report.accuracy, by_rule, report.all_rules_right


@pytest.mark.parametrize("form", GOLD)
def test_a_run_and_its_export_are_scored_by_rule(tmp_path, form):
    labelled = debate.run(rows(form), CONFIG, out=tmp_path / "labelled", progress=False)
    bare = debate.run(TEXTS, CONFIG, out=tmp_path / "bare", progress=False)
    debate.export(labelled, export := tmp_path / "labelled.csv")
    debate.export(bare, bare_export := tmp_path / "bare.jsonl")
    again = debate.run(export, CONFIG, out=tmp_path / "again", progress=False)
    for source, gold in [
        *[(each, None) for each in (labelled, export, again)],
        *[(each, gold) for each in (bare, bare_export) for gold in (rows(form), export)],
    ]:
        report = debate.evaluate(source, gold)
        assert accuracies(report) == (1, {"T1": 0.75, "S2": 0.5}, 0.5)
    assert "== any rule ==" in str(report)
    assert debate.evaluate(export, task="S2").accuracy == 0.5
    with pytest.raises(debate.UsageError, match="nothing to score"):
        debate.evaluate(bare_export)


def test_a_label_that_names_no_rule_scores_the_whole(tmp_path):
    run = debate.run(TEXTS, CONFIG, out=tmp_path, progress=False)
    report = debate.evaluate(run, [text | {"label": "prohibited"} for text in TEXTS])
    assert accuracies(report) == (0.75, {}, None)


def test_a_sweep_compares_each_rule_at_the_whole_cost(tmp_path):
    spec = {"config": CONFIG, "variants": {"one": {}, "two": {"protocol.rounds": 2}}}
    debate.sweep(spec, input=rows("label"), out=tmp_path, progress=False)
    debate.add_review(debate.Run(tmp_path / "two").only("S2"), "p1", "prohibited")
    comparison = debate.compare(tmp_path)
    assert [run.scores["accuracy"] for run in comparison.runs] == [1, 1]
    spam = comparison.categories["S2"]
    assert [(run.scores["accuracy"], run.tokens) for run in spam.runs] == [(0.75, 30), (0.75, 60)]
    assert debate.compare(tmp_path, task="S2").runs == spam.runs
    assert "== S2 ==" in str(comparison)
    assert comparison.table("csv").splitlines()[-1].endswith(",S2")
