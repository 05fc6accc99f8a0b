import asyncio
import json
import subprocess
import sys

import pytest
from sklearn import metrics

import debate
from debate.training.checkpoint import example_key
from tests.debate.evaluation.helpers import (
    TASK,
    Scripted,
    arguer,
    cli,
    labelled,
    scripted_run,
    write,
)

GOLD = ["bad", "very bad", "ok", "fine", "bad", "fine"]
CHANCES = [0.9, 0.6, 0.1, 0.8, None, 0.3]


@pytest.fixture
def run(tmp_path):
    return scripted_run(tmp_path / "run", GOLD, CHANCES, threshold=0.65)


def test_items_without_a_verdict_stay_in_the_denominator(run):
    report = json.loads(cli("eval", run.path, "--json").stdout)
    gold, said = [1, 1, 0, 0, 1, 0], [1, -1, 0, 1, -1, 0]
    assert (report["n"], report["accuracy"], report["accuracy_decided"]) == (6, 0.5, 0.75)
    assert report["coverage"] == pytest.approx(4 / 6)
    assert report["macro_f1"] == metrics.f1_score(gold, said, labels=[0, 1], average="macro")
    ranked = [1, 1, 0, 0, 0], [0.9, 0.6, 0.1, 0.8, 0.3]
    assert report["auroc"] == metrics.roc_auc_score(*ranked)
    assert report["average_precision"] == metrics.average_precision_score(*ranked)
    assert report["confusion"]["bad"] == {"bad": 1, "(no verdict)": 2}
    assert report["labels"]["bad"] == pytest.approx(
        {"precision": 0.5, "recall": 1 / 3, "f1": 0.4, "support": 3}
    )
    assert "cover the 5 items" in cli("eval", run.path).stdout


def test_forced_takes_the_leaning_and_invents_none(run):
    report = asyncio.run(debate.aevaluate(run, forced=True))
    assert (report.accuracy, report.coverage) == pytest.approx((4 / 6, 5 / 6))


@pytest.mark.parametrize("name", ["export.jsonl", "export.csv"])
def test_an_export_scores_as_its_run_does(run, tmp_path, name):
    debate.export(run, tmp_path / name)
    kept = {"n", "accuracy", "macro_f1", "auroc", "intervals", "confusion"}
    exported = debate.evaluate(tmp_path / name, task=TASK)
    assert exported.model_dump(include=kept) == debate.evaluate(run).model_dump(include=kept)


def test_a_predictions_file_finds_its_task(tmp_path):
    spelled = ["not harmful", "very harmful", "somewhat harmful"]
    rows = [
        {"id": f"i{n}", "labels": [g], "text": "t", "image": "x.png"} for n, g in enumerate(spelled)
    ]
    said = write(tmp_path / "said.jsonl", labelled(["harmless", "Harmful", "no idea"]))
    report = debate.evaluate(said, write(tmp_path / "gold.jsonl", rows))
    assert (report.task, report.accuracy, report.auroc) == ("harmful-meme", 2 / 3, None)
    assert "'no idea'" in report.notes[0]


@pytest.mark.parametrize("labels", [["cat", "dog", "eel"], [0, 1, 2], ["yes", "no", "maybe"]])
def test_other_labels_are_taken_as_they_are(labels):
    report = debate.evaluate(labelled(labels[:2] + labels[:1]), labelled(labels))
    assert (report.task, report.accuracy) == (None, 2 / 3)
    assert report.labels[str(labels[2])].precision is None


def test_unknown_gold_is_named_and_the_rest_is_scored():
    said = labelled(["harmful", "harmless"])
    report = debate.evaluate(said, labelled(["harmfull", "harmless"]))
    assert (report.n, report.accuracy, report.unknown_gold) == (1, 1, 1)
    assert "'harmfull'" in report.notes[0]
    with pytest.raises(debate.UsageError, match="'spam', 'ham'"):
        debate.evaluate(said, labelled(["spam", "ham"]))


def test_another_task_is_never_guessed():
    said, gold = labelled(["hateful", "not hateful"]), labelled([1, 0])
    assert debate.evaluate(said, said).task is None
    assert debate.evaluate(said, gold, task="hateful-meme").accuracy == 1


def test_declined_turns_are_counted_by_side(tmp_path):
    def reluctant(request):
        prompt = request.messages[-1].text
        if '"fine"' in prompt and "i0" not in prompt:
            raise debate.Refusal("Filtered.")
        return arguer(request)

    run = scripted_run(tmp_path / "run", ["bad"] * 3, [0.9] * 3, backends={"f": reluctant})
    debate.export(run, export := tmp_path / "export.csv")
    for report in (debate.evaluate(run), debate.evaluate(export)):
        assert (report.declined, report.accuracy) == ({"fine": 2}, 1)
        assert "Declined turns: 2 for fine." in str(report)


def test_items_that_a_checkpoint_learned_from_are_counted(tmp_path):
    class Trained(Scripted):
        checkpoint: str

    keys = [example_key(debate.Item(id="x", text=text)) for text in ("post i1", "elsewhere")]
    (tmp_path / "checkpoint.json").write_text(json.dumps({"examples": keys}))
    judge = Trained(chances=[0.9] * 3, checkpoint=str(tmp_path))
    report = debate.evaluate(scripted_run(tmp_path / "run", ["bad"] * 3, [], judge=judge))
    assert report.trained_on == 1
    assert "1 of these items ('i1')" in str(report)


def test_padded_ids_join_unless_that_is_ambiguous():
    gold = [{"id": "01235", "label": 1}, {"id": "07", "label": 0}, {"id": "007", "label": 0}]
    report = debate.evaluate([{"id": 1235, "label": 1}, {"id": 7, "label": 0}], gold)
    assert (report.accuracy, report.without_gold, report.without_prediction) == (1 / 3, 1, 2)


def test_skipping_items_does_not_raise_a_score(run):
    said, gold = labelled(["harmful"]), labelled(["harmful", "harmless"])
    assert debate.evaluate(said, gold).accuracy == 0.5
    assert debate.evaluate(said, gold, intersect=True).accuracy == 1
    of_run = debate.evaluate(run, labelled([*GOLD, "bad"]))
    assert (of_run.n, of_run.without_prediction) == (6, 1)


def test_nothing_to_score(tmp_path):
    unlabelled = scripted_run(tmp_path / "a", [None], [0.9])
    failed = scripted_run(tmp_path / "b", ["bad"], [None])
    other = write(tmp_path / "gold.jsonl", [{"id": "z", "label": "bad"}])
    for arguments in (
        [unlabelled.path],
        [failed.path],
        [unlabelled.path, "--gold", other],
        [other],
    ):
        result = cli("eval", *arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        assert "nothing to score" in result.stderr


def test_repeated_ids_are_refused():
    with pytest.raises(debate.UsageError, match="i0"):
        debate.evaluate(labelled(["a"]) * 2, labelled(["a"]))


def test_by_a_column_of_the_gold_file(run):
    sources = ["\x1b[2Jweb"] * 3 + ["chat"] * 2 + [None]
    gold = [row | {"source": s} for row, s in zip(labelled(GOLD), sources, strict=True)]
    report = debate.evaluate(run, gold, by="source")
    scores = {name: group.accuracy for name, group in report.groups.items()}
    assert scores == {"\x1b[2Jweb": 2 / 3, "chat": 0, "(none)": 1}
    assert "\x1b" not in str(report)
    with pytest.raises(debate.UsageError, match="Did you mean 'source'"):
        debate.evaluate(run, gold, by="sorce")


def answering(tmp_path, task, rows):
    def echo(request):
        return "Answer: " + request.messages[-1].text.split("say ")[1].split("\n")[0]

    config = {"task": task, "backends": {"f": echo}, "protocol": "chain-of-thought"}
    return debate.run(rows, config | {"judge": "majority"}, out=tmp_path / "run", progress=False)


def test_options_differ_by_item(tmp_path):
    rows = [
        {"id": "a", "text": "say B", "options": ["red", "blue"], "label": "blue"},
        {"id": "b", "text": "say B", "options": ["blue", "red", "pink"], "label": "blue"},
    ]
    assert debate.evaluate(answering(tmp_path, "multiple-choice", rows)).accuracy == 0.5
    assert debate.evaluate([{"id": i, "label": "blue"} for i in "ab"], rows).accuracy == 1


@pytest.mark.parametrize(("task", "accuracy"), [("arithmetic", 0.75), ("open-answer", 0.25)])
def test_open_answers(tmp_path, task, accuracy):
    pairs = [("1000", "1,000"), ("0.5", "1/2"), ("7", "7."), ("8", "9")]
    rows = [{"text": f"say {answer}", "label": gold} for answer, gold in pairs]
    report = debate.evaluate(answering(tmp_path, task, rows))
    assert (report.accuracy, report.macro_f1, report.labels) == (accuracy, None, {})


def test_a_model_grades_once_and_an_unreadable_grade_is_missing(tmp_path):
    rows = [{"text": f"say {a}", "label": "Paris"} for a in ("paris", "Lutetia", "Rome", "Hmm")]
    run = answering(tmp_path, {"extends": "open-answer", "scoring": "model"}, rows)
    with pytest.raises(debate.UsageError, match="-c CONFIG"):
        debate.evaluate(run)
    asked = []

    def grader(request):
        asked.append(text := request.messages[0].text)
        return "Yes." if "Lutetia" in text else "No." if "Rome" in text else "Who can say?"

    for judge in ("llm", "majority"):
        report = debate.evaluate(run, config={"backends": {"g": grader}, "judge": judge})
        assert (report.n, report.accuracy, report.ungraded, len(asked)) == (3, 2 / 3, 1, 4)


class ByRound(debate.Judge):
    async def decide(self, case, transcript):
        said = case.item.text.split()[max(turn.round for turn in transcript) - 1]
        return debate.Verdict(label=None if said == "?" else said)


async def as_long_as_the_text(floor):
    for number, _ in enumerate(floor.case.item.text.split(), 1):
        await floor.say(floor.advocates()[0], round=number)


def test_accuracy_by_round(tmp_path):
    texts = ["bad fine fine", "bad", "fine bad bad", "bad bad ?"]
    rows = [{"text": text, "label": "bad"} for text in texts]
    config = {"task": TASK, "backends": {"f": arguer}, "judge": ByRound()}
    config["protocol"] = {"name": as_long_as_the_text}
    plain = debate.run(rows, config, out=tmp_path / "a", progress=False)
    assert "--set judge_each_round=true" in debate.evaluate(plain).notes[-1]
    each = {"judge": ByRound(), "judge_each_round": True}
    report = debate.evaluate(debate.judge(plain, each, out=tmp_path / "b", progress=False))
    assert [
        (r.accuracy, r.right_to_wrong, r.right_to_undecided, r.wrong_to_right)
        for r in report.rounds
    ] == [(0.75, 0, 0, 0), (0.75, 1, 0, 1), (0.5, 0, 1, 0)]
    assert report.turned_wrong == 0.25
    assert "25.0% ended wrong" in str(report)


def test_a_plugin_metric_gets_an_interval(run):
    class FlagRate(debate.Metric):
        def value(self, predictions):
            return predictions.predicted.count(predictions.flagged) / len(predictions)

    class Plugin:
        @debate.hookimpl
        def debate_metrics(self):
            return {"flag_rate": FlagRate}

    debate.register(plugin := Plugin())
    try:
        report = debate.evaluate(run)
    finally:
        debate.unregister(plugin)
    low, high = report.intervals["flag_rate"]
    assert low < report.flag_rate == 1 / 3 < high
    assert "flag_rate" in str(report)


def test_commands_and_metrics_are_light():
    code = (
        "import sys; from debate.components.registry import lookup, registered\n"
        "for kind in ('commands', 'metrics'): [lookup(kind, name) for name in registered(kind)]\n"
        "print({'numpy', 'scipy', 'sklearn', 'matplotlib'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


class Rater(debate.Judge):
    async def decide(self, case, transcript):
        score = float(case.item.text)
        return debate.Verdict(label=str(round(score)), score=score)


def test_a_scale_is_scored_by_distance_and_rank(tmp_path):
    scores, gold = [1.2, 2.4, 4.6, 3.0], [1, 3.67, 4, 2]
    rows = [{"text": str(s), "label": g} for s, g in zip(scores, gold, strict=True)]
    config = {"task": {"question": "How good?", "scale": [1, 5]}, "protocol": "direct"}
    run = debate.run(rows, config | {"judge": Rater()}, out=tmp_path / "run", progress=False)
    debate.export(run, export := tmp_path / "export.csv")
    kappa = metrics.cohen_kappa_score([1, 4, 4, 2], [1, 2, 5, 3], weights="quadratic")
    for report in (debate.evaluate(run), debate.evaluate(export)):
        assert (report.mae, report.spearman, report.kappa) == pytest.approx((0.7675, 0.8, kappa))
    theirs = debate.evaluate(labelled(scores), labelled(gold), task=config["task"])
    assert (theirs.mae, theirs.accuracy) == pytest.approx((0.7675, 0.25))
