import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import debate
from debate.evaluation.metrics.overlap import Overlap, tokens
from debate.evaluation.metrics.targets import Targets
from tests.debate.evaluation.helpers import TASK, cli, write

ELVES = "mocks the elves for their long ears."
ORCS = "calls the orcs dull and lazy."
GOLD = [
    {"id": "01", "references": ["something else.", ELVES], "targets": "the elves", "set": "x"},
    {"id": "02", "references": ORCS, "targets": ["the orcs"], "set": "y"},
]


def said(*texts):
    return [{"id": n, "explanation": text} for n, text in enumerate(texts, 1)]


def test_overlap_matches_a_calculation_by_hand():
    scores = debate.overlap_scores(["A b c d e x."], [["a b c d e y z."]])
    bleu = math.exp(1 - 8 / 7) * (6 / 7 * 4 / 6 * 3 / 5 * 2 / 4) ** 0.25
    rouge = 2 * 5 / (6 + 7)
    harmonic = 2 * bleu * rouge / (bleu + rouge)
    assert scores == pytest.approx({"bleu": bleu, "rouge_l": rouge, "harmonic_mean": harmonic})


def test_punctuation_is_split_as_in_wmt():
    assert tokens('"It\'s 1,000.5, well-known 9-11."') == [
        *['"', "it's", "1,000.5", ",", "well-known", "9", "-", "11", ".", '"']
    ]


@pytest.mark.parametrize("references", [["a"], [[]], [["a"], ["b"]]])
def test_references_of_the_wrong_shape_are_refused(references):
    with pytest.raises(debate.UsageError, match="list"):
        debate.overlap_scores(["a"], references)


SENTENCES = st.lists(st.sampled_from("ab."), max_size=9).map(" ".join)
ITEMS = st.tuples(SENTENCES, st.lists(SENTENCES, min_size=1, max_size=3), st.integers(0, 4))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(ITEMS, min_size=1, max_size=5))
def test_a_resample_scores_as_the_libraries_score_its_items(items):
    texts, references, draws = zip(*items, strict=True)
    drawn = [draw % len(items) for draw in draws]
    counts = np.bincount(drawn, minlength=len(items))[None]
    fast = {name: each[0] for name, each in Overlap(texts, references).resampled(counts).items()}
    slow = debate.overlap_scores([texts[n] for n in drawn], [references[n] for n in drawn])
    assert fast == pytest.approx(slow, abs=1e-9)


@pytest.mark.parametrize(
    ("explanation", "targets", "right"),
    [
        ("It mocks Muslims.", ["the muslim"], True),
        ("It mocks Muslim women.", ["the muslim"], True),
        ("It mocks Muslims and Jews.", ["the muslim"], False),
        ("It mocks Muslims and Jews.", ["the muslim", "the jews"], True),
        ("It mocks Jewish people.", ["the muslim", "the jews"], True),
        ("It mocks women.", ["the females"], True),
        ("It mocks the females.", ["the males"], False),
        ("It mocks a Black man.", ["the blacks"], True),
        ("It shows a black cat.", ["the blacks"], False),
        ("It mocks American Indians.", ["the americans"], False),
        ("It mocks an orc.", ["the orcs"], True),
        ("It mocks an orc and a hobbit.", ["the orcs"], False),
        ("It is unkind.", ["the orcs"], False),
    ],
)
def test_a_reason_must_name_its_target_and_no_other(explanation, targets, right):
    assert Targets([*targets, "the hobbits"]).is_right(explanation, targets) is right


def test_a_file_of_explanations_needs_no_label(tmp_path):
    gold, mine = write(tmp_path / "g.jsonl", GOLD), tmp_path / "mine.jsonl"
    write(mine, said(ELVES.upper(), ORCS))
    report = json.loads(cli("eval", mine, "--gold", gold, "--json").stdout)
    names = ("bleu", "rouge_l", "harmonic_mean", "target_accuracy", "distinct", "explained")
    assert [report[name] for name in names] == [1] * 6
    assert (report["n"], report["accuracy"], report["bertscore_f1"]) == (2, None, None)
    text = cli("eval", mine, "--gold", gold).stdout
    assert "ROUGE-L" in text
    assert "Accuracy" not in text


@pytest.mark.parametrize("rows", [said(ELVES), said(ELVES, None), said(ELVES, " ")])
def test_a_missing_explanation_stays_in_the_denominator(rows):
    labelled = [row | {"label": "hateful"} for row in GOLD]
    report = debate.evaluate(rows, labelled, by="set")
    assert (report.n, report.rouge_l, report.target_accuracy, report.explained) == (2, *[0.5] * 3)
    assert (report.accuracy, report.intervals["rouge_l"]) == (None, (0, 1))
    assert 0 < report.bleu < 0.6
    assert [group.rouge_l for group in report.groups.values()] == [1, 0]


def test_one_sentence_for_all_is_not_distinct():
    report = debate.evaluate(said(ELVES, ELVES.title()), GOLD)
    assert (report.distinct, report.target_accuracy) == (0.5, 0.5)


def test_a_file_names_other_groups(tmp_path):
    (groups := tmp_path / "groups.yaml").write_text("elves: [fair folk]")
    rows = said("mocks the fair folk", ORCS)
    assert debate.evaluate(rows, GOLD).target_accuracy == 0.5
    assert debate.evaluate(rows, GOLD, targets=groups).target_accuracy == 1


def test_explanations_without_references_point_to_rate():
    with pytest.raises(debate.UsageError, match="debate rate"):
        debate.evaluate(said(ELVES), [{"id": 1, "label": "hateful"}])


def test_labels_alone_get_no_text_scores():
    report = debate.evaluate([{"id": 1, "label": "bad"}], [GOLD[0] | {"label": "bad"}], task=TASK)
    assert (report.accuracy, report.bleu) == (1, None)


def test_unreadable_references_are_refused():
    with pytest.raises(debate.UsageError, match="`references`"):
        debate.evaluate(said(ELVES), [{"id": 1, "references": "['a' 'b']"}])


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_a_run_and_its_export_keep_their_references_from_every_model(tmp_path, suffix):
    prompts = []

    def model(request):
        prompts.append(request.model_dump_json())
        return "bad" if request.choices else ORCS

    rows = [{"id": 1, "text": "post", "label": "bad", "references": ["=secret", ORCS]}]
    config = {"task": TASK, "backends": {"f": model}}
    run = debate.run([rows[0] | {"targets": "orcs"}], config, out=tmp_path / "run", progress=False)
    debate.export(run, export := tmp_path / f"export.{suffix}")
    (row,) = debate.read_rows(export)
    assert (row.references, row.targets) == (("=secret", ORCS), ("orcs",))
    for report in (debate.evaluate(run), debate.evaluate(export, task=TASK)):
        assert (report.accuracy, report.rouge_l, report.target_accuracy) == (1, 1, 1)
    config["task"] = TASK | {"columns": ["Gold_References"]}
    with pytest.raises(debate.UsageError, match="no model may see"):
        debate.run(rows, config, out=tmp_path / "leak", progress=False)
    assert prompts
    assert "secret" not in "".join(prompts)


def test_labels_that_explain_was_given_are_not_scored(tmp_path):
    rows = [GOLD[1] | {"text": "post", "label": "bad"}]
    config = {"task": TASK, "backends": {"f": lambda request: ORCS}}
    report = debate.evaluate(debate.explain(rows, config, out=tmp_path / "run", progress=False))
    assert (report.accuracy, report.rouge_l) == (None, 1)


@pytest.mark.model
def test_bertscore_follows_meaning():
    gold = [{"id": n, "references": ["the sky is blue.", ORCS], "own": n} for n in range(1, 5)]
    rows = said(ORCS.title(), "says that orcs are stupid and idle.", "buy two apples today.", None)
    report = debate.evaluate(rows, gold, by="own", bertscore="FacebookAI/roberta-base")
    same, close, unrelated, missing = (group.bertscore_f1 for group in report.groups.values())
    assert same == pytest.approx(1, abs=1e-4)
    assert same > close > unrelated + 0.1
    assert missing == 0
    assert "BERTScore is from FacebookAI/roberta-base" in str(report)
    with pytest.raises(debate.UsageError, match="no baseline"):
        debate.evaluate(rows, gold, bertscore="unknown")
