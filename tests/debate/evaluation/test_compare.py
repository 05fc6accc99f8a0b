import asyncio
import csv
import io
import json
from datetime import datetime
from unittest.mock import Mock

import numpy as np
import PIL.Image
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import debate
from debate.evaluation.comparisons.standings import cost_unit
from tests.debate.evaluation.helpers import Scripted, arguer, cli, labelled, scripted_run, write

GOLD = ["bad", "fine"] * 20


def chances(wrong):
    return [0.9 if (gold == "bad") != (n in wrong) else 0.1 for n, gold in enumerate(GOLD)]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    price = {"input": 100, "output": 200}
    priced = {"backends": {"f": debate.FunctionBackend(function=arguer, price=price)}}
    return [
        scripted_run(folder / "base", GOLD, chances(range(14)), **priced),
        scripted_run(folder / "better", GOLD, chances([0, 30]), **priced, protocol={"rounds": 2}),
        scripted_run(folder / "alike", GOLD, chances(range(1, 15)), protocol="direct"),
    ]


def test_paired_differences(runs):
    comparison = asyncio.run(debate.acompare(runs))
    better, alike = comparison.differences
    assert (better.run, better.against, better.wins, better.losses) == ("better", "base", 13, 1)
    assert better.scores["accuracy"] == pytest.approx(12 / 40)
    assert better.p == pytest.approx(stats.binomtest(1, 14).pvalue)
    adjusted = multipletests([better.p, alike.p], method="holm")[1]
    assert [better.p_holm, alike.p_holm] == pytest.approx(list(adjusted))
    reference = stats.bootstrap([[1, -1] + [0] * 38], np.mean, method="percentile", random_state=0)
    assert alike.intervals["accuracy"] == pytest.approx(reference.confidence_interval, abs=0.026)
    assert "better is better than base." in str(comparison)
    assert len(debate.compare(runs, all_pairs=True).differences) == 3


def test_cached_calls_count_in_full_and_unknown_cost_stays_unknown(runs, tmp_path):
    rows = [row | {"text": f"post {row['id']}"} for row in labelled(GOLD)]
    config = {
        "task": runs[0].task,
        "backends": {"f": arguer},
        "judge": Scripted(chances=chances([])),
    }
    first = debate.run(rows, config, out=tmp_path / "a", progress=False)
    again = debate.run(rows, config, out=tmp_path / "b", cache=first.path, progress=False)
    assert again.summary.spent.calls == 0
    comparison = debate.compare([runs[0], first, again])
    base, paid, cached = comparison.runs
    assert (base.tokens, base.cost) == (30, pytest.approx(0.004))
    assert (cached.tokens, cached.seconds, cached.cost) == (paid.tokens, paid.seconds, None)
    assert "unknown" in comparison.table()
    assert (cost_unit(comparison.runs), cost_unit(debate.compare(runs).runs)) == ("tokens", "cost")


@pytest.mark.parametrize("change", [{"id": "j0"}, {"text": "other"}, {"label": "fine"}])
def test_different_items_are_refused_unless_intersected(runs, tmp_path, change):
    rows = [row | {"text": f"post {row['id']}"} for row in labelled(GOLD)]
    rows[0] |= change
    other = scripted_run(tmp_path / "other", GOLD, chances([]), rows=rows)
    refused = cli("compare", runs[0].path, other.path)
    assert refused.exit_code == 2
    assert "'i0'" in refused.stderr
    shared = cli("compare", runs[0].path, other.path, "--intersect", "--json")
    assert json.loads(shared.stdout)["n"] == 39


def test_an_image_is_compared_by_its_content(tmp_path):
    rows = [{"id": "i0", "image": str(tmp_path / "m.png"), "label": "bad"}]
    for colour in ("red", "blue"):
        PIL.Image.new("RGB", (4, 4), colour).save(tmp_path / "m.png")
        scripted_run(tmp_path / colour, None, [0.9], rows=rows)
    with pytest.raises(debate.UsageError, match="differ in text, image"):
        debate.compare([tmp_path / "red", tmp_path / "blue"])


def test_another_systems_file_beside_a_run(runs, tmp_path):
    theirs = write(tmp_path / "theirs.jsonl", labelled([int(g == "bad") for g in GOLD]))
    other = debate.compare([runs[0], theirs], labelled(GOLD)).runs[1]
    assert (other.scores["accuracy"], other.tokens, other.seconds) == (1, None, None)


def test_names_stay_text_in_every_format(runs, tmp_path):
    names = ["=1+1", r"[a](b)|<i>_$\x$ 5%"]
    comparison = debate.compare(dict(zip(names, runs, strict=False)))
    first, second = csv.DictReader(io.StringIO(comparison.table("csv")))
    assert (first["run"], second["against"], second["wins"]) == ("'=1+1", "'=1+1", "13")
    assert r"[a]\(b)\|\<i\>\_\$\\x\$ 5%" in comparison.table("markdown")
    latex = comparison.table("latex")
    assert r"{[}a](b)\textbar{}" in latex
    assert latex.count("%") == latex.count(r"\%")
    comparison.plot(tmp_path / "plot.png")
    assert PIL.Image.open(tmp_path / "plot.png").width > 500


def test_bad_requests(runs):
    assert "at least two" in cli("compare", runs[0].path).stderr
    assert "twice" in cli("compare", runs[0].path, runs[0].path).stderr
    assert ".png" in cli("compare", runs[0].path, runs[1].path, "--plot", "x.doc").stderr


def test_the_latest_review_in_any_run_counts_for_all(tmp_path, monkeypatch):
    first, second = (scripted_run(tmp_path / n, ["fine", None], [0.9, 0.9]) for n in "ab")

    def review(run, id, label, year):
        clock = Mock(now=lambda zone: datetime(year, 1, 1, tzinfo=zone))
        monkeypatch.setattr("debate.store.reviews.datetime", clock)
        debate.add_review(run, id, label)

    review(second, "i0", "fine", 2020)
    review(first, "i0", "bad", 2021)
    review(second, "i1", "bad", 2022)
    theirs = write(tmp_path / "theirs.jsonl", labelled(["bad", "fine"]))
    comparison = debate.compare([first, second, theirs])
    assert [run.scores["accuracy"] for run in comparison.runs] == [1, 1, 0.5]
    assert sum("2 gold labels are from reviews" in note for note in comparison.notes) == 1
    overruled = debate.compare([first, second], labelled(["fine", "fine"]))
    assert [run.scores["accuracy"] for run in overruled.runs] == [0, 0]


class ByLength(debate.Judge):
    """Gets one more item right for each turn that it hears, and two in a debate."""

    async def decide(self, case, transcript):
        reach = len(transcript) * (2 if transcript[0].stance else 1)
        return debate.Verdict(label="A" if int(case.item.id) <= reach else "B")


def test_quality_at_equal_cost_is_read_off_each_protocols_curve(tmp_path):
    rows = [{"text": f"q{n}", "options": ["x", "y"], "label": "A"} for n in range(10)]
    variants = {
        f"vote {n}": {"protocol": {"name": "self-consistency", "samples": n}} for n in (1, 5)
    }
    variants |= {f"debate {n}": {"protocol.rounds": n} for n in (1, 2, 3)}

    def model(request):
        return debate.Reply(
            text="A or B, as I will argue. " * 30 + "\nAnswer: A", input_tokens=6, output_tokens=4
        )

    config = {"task": "multiple-choice", "backends": {"f": model}, "judge": ByLength()}
    spec = {"config": config, "variants": variants, "seeds": [0, 1]}
    comparison = debate.sweep(spec, input=rows, out=tmp_path, progress=False)
    assert comparison.equal_cost.unit == "tokens"
    assert {each.cost: each.quality for each in comparison.equal_cost.budgets} == {
        20: pytest.approx({"self-consistency": 0.2, "dialectic": 0.4}),
        40: pytest.approx({"self-consistency": 0.4, "dialectic": 0.8}),
        50: pytest.approx({"self-consistency": 0.5, "dialectic": 0.9}),
    }
    assert [each.tokens for each in comparison.over_seeds] == [10, 50, 20, 40, 60]
    assert "Accuracy: dialectic" in str(comparison)


def test_seeds_that_shuffle_options_are_still_the_same_items(tmp_path):
    rows = [{"prompt": f"q{n}", "chosen": "x", "rejected": "y"} for n in range(8)]
    config = {"task": "multiple-choice", "backends": {"f": arguer}, "judge": ByLength()}
    comparison = debate.sweep({"config": config, "seeds": [0, 1]}, input=rows, out=tmp_path)
    first, second = ([row["gold"] for row in debate.Run(run.path)] for run in comparison.runs)
    assert (comparison.n, first != second) == (8, True)
