import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from statsmodels.stats.contingency_tables import mcnemar as reference_mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep

import debate
from debate.evaluation.audits.findings import Judged, calibration, label_bias
from debate.evaluation.metrics.base import Predictions
from debate.evaluation.metrics.bootstrap import draw_counts, interval, resample
from debate.evaluation.metrics.significance import holm, mcnemar, paired_interval
from debate.evaluation.scores.verdicts import load_metrics

QUICK = settings(derandomize=True, max_examples=30, deadline=None, database=None)


def predictions(n, labels, seed=0):
    generator = np.random.default_rng(seed)
    gold = generator.choice(labels, n).tolist()
    # Rounding makes ties, which the ranking metrics must share out.
    scores = [{k: round(generator.random() + 0.4 * (k == g), 1) for k in labels} for g in gold]
    predicted = [max(each, key=each.get) if n % 7 else None for n, each in enumerate(scores)]
    given = [each if n % 11 else None for n, each in enumerate(scores)]
    correct = [p == g for p, g in zip(predicted, gold, strict=True)]
    return Predictions(gold, predicted, correct, given, labels)


def by_scikit_learn(scored):
    gold, said = scored.gold, [label or "none" for label in scored.predicted]
    decided = [(g, s) for g, s in zip(gold, said, strict=True) if s != "none"]
    known = [(g, p) for g, p in zip(gold, scored.probabilities, strict=True) if p]
    ranked = scored.labels[1:] if len(scored.labels) == 2 else scored.labels
    curves = [([g == x for g, _ in known], [p[x] for _, p in known]) for x in ranked]
    curves = [curve for curve in curves if len(set(curve[0])) == 2]
    occurring = sorted({*gold, *said} - {"none"})
    return {
        "accuracy": metrics.accuracy_score(gold, said),
        "macro_f1": metrics.f1_score(gold, said, labels=occurring, average="macro"),
        "auroc": mean([metrics.roc_auc_score(*curve) for curve in curves]),
        "average_precision": mean([metrics.average_precision_score(*curve) for curve in curves]),
        "coverage": len(decided) / len(gold),
        "accuracy_decided": mean([g == s for g, s in decided]),
    }


def mean(values):
    return sum(values) / len(values) if values else np.nan


@pytest.mark.parametrize(("n", "labels"), [(40, "ab"), (30, "abc"), (6, "abc"), (5, "ab")])
def test_every_metric_equals_scikit_learn_on_each_draw(n, labels):
    scored, counts = predictions(n, tuple(labels)), next(draw_counts(n, 0))[:15]
    draws = (scored.take(np.repeat(range(n), row.astype(int))) for row in counts)
    expected = list(map(by_scikit_learn, draws))
    for name in expected[0]:
        metric = load_metrics()[name]
        with np.errstate(all="ignore"):
            fast = metric.resampled(scored, counts)
        np.testing.assert_allclose(fast, [each[name] for each in expected])
        # This is how a plugin's metric is resampled: by its value on each draw.
        np.testing.assert_allclose(fast, debate.Metric.resampled(metric, scored, counts))


def test_intervals_agree_with_scipy():
    scored = predictions(300, ("a", "b"))
    ours = interval(resample(load_metrics(), scored, 0)["accuracy"])
    theirs = stats.bootstrap([scored.correct], np.mean, method="percentile", random_state=1)
    assert ours == pytest.approx(tuple(theirs.confidence_interval), abs=0.008)


def test_auroc_of_several_labels_is_one_against_the_rest():
    generator = np.random.default_rng(0)
    gold, chances = generator.choice(list("abc"), 50).tolist(), generator.dirichlet([1] * 3, 50)
    given = [dict(zip("abc", row, strict=True)) for row in chances]
    scored = Predictions(gold, gold, [True] * 50, given, tuple("abc"))
    expected = metrics.roc_auc_score(gold, chances, multi_class="ovr")
    assert load_metrics()["auroc"].value(scored) == pytest.approx(expected)


@QUICK
@given(st.integers(0, 60), st.integers(0, 60))
def test_mcnemar_agrees_with_statsmodels(b, c):
    assert mcnemar(b, c) == pytest.approx(reference_mcnemar([[9, b], [c, 9]], exact=True).pvalue)


@settings(QUICK, max_examples=8)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=9))
@pytest.mark.slow
def test_holm_agrees_with_statsmodels(p_values):
    assert holm(p_values) == pytest.approx(list(multipletests(p_values, method="holm")[1]))


@pytest.mark.parametrize(("up", "down"), [(0.02, 0.02), (0.2, 0.05), (0.03, 0.0)])
def test_the_paired_interval_covers_the_truth(up, down):
    draws = np.random.default_rng(0).choice([1, -1, 0], (500, 100), p=[up, down, 1 - up - down])
    ends = [paired_interval(draw.tolist(), 0.95) for draw in draws]
    assert np.mean([low <= up - down <= high for low, high in ends]) > 0.93


def test_label_bias_of_two_labels_is_the_difference_of_recalls():
    cells = {("a", "a"): 45, ("a", "b"): 5, ("b", "b"): 12, ("b", "a"): 18}
    found = label_bias([Judged(*c, None, ("a", "b")) for c, n in cells.items() for _ in range(n)])
    expected = confint_proportions_2indep(45, 50, 12, 30, method="agresti-caffo", alpha=0.01)
    assert found.effect == pytest.approx(45 / 50 - 12 / 30)
    assert found.interval == pytest.approx(expected)


def test_calibration_agrees_with_scikit_learn_and_sees_errors_that_cancel():
    generator = np.random.default_rng(0)
    stated = generator.uniform(0.5, 1, 600)
    for truth, outcome in ((stated, "not found"), (1.5 - stated, "found")):
        right = generator.random(600) < truth
        pairs = zip(stated, right, strict=True)
        found = calibration([Judged("a", "ba"[int(r)], s, ("a", "b")) for s, r in pairs], 0)
        accuracy, confidence = calibration_curve(right, stated, n_bins=10)
        sizes = [each["n"] for each in found.details["bins"]]
        assert found.effect == pytest.approx(np.average(abs(accuracy - confidence), weights=sizes))
        assert found.outcome == outcome


def test_the_metrics_of_a_scale_equal_scikit_learn_and_scipy_on_each_draw():
    generator, n = np.random.default_rng(0), 40
    gold = generator.uniform(0, 4, n).round(1)
    scores = np.clip(gold + generator.normal(size=n), 0, 4).round(1).tolist()
    scores[::9] = [None] * 5
    labels = [[None if x is None else str(round(x)) for x in each] for each in (gold, scores)]
    scored = Predictions(*labels, [False] * n, [None] * n, tuple("01234"), None, scores, list(gold))
    counts = next(draw_counts(n, 0))[:10]
    fast = {n: load_metrics()[n].resampled(scored, counts) for n in ("mae", "spearman", "kappa")}
    for number, row in enumerate(counts):
        drawn = [place for place in np.repeat(range(n), row.astype(int)) if place % 9]
        each = scored.take(drawn)
        expected = {
            "mae": metrics.mean_absolute_error(each.gold_scores, each.scores),
            "spearman": stats.spearmanr(each.gold_scores, each.scores).statistic,
            "kappa": metrics.cohen_kappa_score(
                each.gold, each.predicted, labels=list("01234"), weights="quadratic"
            ),
        }
        assert {name: fast[name][number] for name in expected} == pytest.approx(expected)
    assert all(load_metrics()[name].value(predictions(9, ("a", "b"))) is None for name in expected)
