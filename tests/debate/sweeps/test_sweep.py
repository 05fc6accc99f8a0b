import asyncio
import json

import pandas
import pytest
import yaml

import debate
from debate.sweeps.plan import SweepFile, plan
from tests.debate.evaluation.helpers import TASK, cli, write

ROWS = [{"id": f"i{n}", "text": f"post {n}", "label": ("bad", "fine")[n % 2]} for n in range(4)]
PLUGIN = """
import debate

class Fixed(debate.Backend):
    async def complete(self, request):
        return debate.Reply(text="Answer: bad", input_tokens=3, output_tokens=2)

@debate.hookimpl
def debate_backends():
    return {"fixed": Fixed}
"""


@pytest.fixture
def calls():
    return []


@pytest.fixture
def sweep(calls, tmp_path):
    def model(request):
        calls.append(request)
        return "Answer: bad"

    def run(spec, **options):
        spec = {"config": {"task": TASK, "backends": {"f": model}}} | spec
        options = {"input": iter(ROWS), "out": tmp_path / "out", "progress": False} | options
        return asyncio.run(debate.asweep(spec, **options))

    return run


def test_runs_share_one_cache_and_resume(sweep, calls, tmp_path):
    spec = {"grid": {"protocol.rounds": [1, 2]}}
    comparison = sweep(spec)
    assert [run.name for run in comparison.runs] == ["protocol.rounds=1", "protocol.rounds=2"]
    made = len(calls)
    assert made == len(set(calls)) < 4 * sum(run.calls for run in comparison.runs)
    assert sweep(spec) == comparison == debate.compare(tmp_path / "out")
    assert len(calls) == made


def test_seeds_are_paired_and_summarised(sweep, tmp_path):
    variants = {"direct": {"protocol": "direct"}, "debate": None}
    comparison = sweep({"variants": variants, "seeds": [1, 2]})
    assert [(d.run, d.against) for d in comparison.differences] == [
        ("debate, seed=1", "direct, seed=1"),
        ("debate, seed=2", "direct, seed=2"),
    ]
    assert [(s.variant, s.seeds) for s in comparison.over_seeds] == [("direct", 2), ("debate", 2)]
    assert debate.Run(tmp_path / "out" / "debate,seed=2").meta["config"]["seed"] == 2
    assert "Accuracy (SD)" in str(comparison)


@pytest.mark.parametrize("mistake", [{"protocol.ronds": 2}, {"judge": "majority"}])
def test_every_config_is_checked_before_the_first_call(sweep, calls, tmp_path, mistake):
    with pytest.raises(debate.UsageError, match="In the run 'last'"):
        sweep({"variants": {"first": {}, "last": mistake}})
    assert not calls
    assert not (tmp_path / "out").exists()


def test_an_input_without_labels_is_refused_before_the_first_call(sweep, calls):
    with pytest.raises(debate.UsageError, match="nothing to score"):
        sweep({"seeds": [1, 2]}, input=[{"text": "post"}])
    assert not calls


def test_a_smaller_limit_with_a_new_variant(sweep):
    sweep({"variants": {"a": {}}})
    assert sweep({"variants": {"a": {}, "b": {"protocol": "direct"}}}, limit=2).n == 2


def test_names_are_safe_as_folders_and_hold_no_secret():
    grid = {"backends.x": [{"model": "m", "api_key": "hush"}], "backends.y.api_key": ["hush"]}
    runs = plan(SweepFile(variants={"../up": {}, "/up": {}}, grid=grid))
    assert "hush" not in repr([run.member for run in runs])
    assert all("/" not in run.member.folder for run in runs)
    with pytest.raises(debate.UsageError, match="over the limit"):
        plan(SweepFile(grid={str(key): [1, 2] for key in range(50)}))


def test_one_command_gives_a_table_and_a_plot(tmp_path):
    (tmp_path / "sweep_backend.py").write_text(PLUGIN)
    write(tmp_path / "rows.jsonl", ROWS)
    base = {"task": TASK, "plugins": ["sweep_backend.py"], "backends": {"f": {"provider": "fixed"}}}
    (tmp_path / "base.yaml").write_text(json.dumps(base))
    vote = {"protocol": {"name": "self-consistency", "samples": 3}, "judge": "majority"}
    spec = {"input": "rows.jsonl", "config": "base.yaml", "variants": {"debate": {}, "vote": vote}}
    (tmp_path / "sweep.yaml").write_text(yaml.safe_dump(spec))
    options = ["-o", tmp_path / "out", "--cache", tmp_path / "c.sqlite", "--forced"]
    plot = tmp_path / "plot.svg"
    try:
        result = cli(
            "sweep", tmp_path / "sweep.yaml", *options, "--format=markdown", "--plot", plot
        )
    finally:
        debate.unregister(__import__("debate_plugin_file_sweep_backend"))
    assert result.exit_code == 0, result.stderr
    assert "| vote vs debate" in result.stdout
    assert "Tokens an item" in plot.read_text()
    assert (tmp_path / "c.sqlite").is_file()


def test_a_review_counts_when_the_sweep_is_run_again(sweep, tmp_path):
    spec = {"seeds": [1, 2]}
    assert [run.scores["accuracy"] for run in sweep(spec).runs] == [0.5, 0.5]
    debate.add_review(tmp_path / "out" / "base,seed=2", "i1", "bad")
    assert [run.scores["accuracy"] for run in sweep(spec).runs] == [0.75, 0.75]


def test_a_frame_as_input(sweep):
    assert sweep({"seeds": [1, 2]}, input=pandas.DataFrame(ROWS)).n == 4
