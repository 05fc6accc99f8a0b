import json
import sqlite3
from collections import Counter
from contextlib import closing

import datasets
import pandas
import pytest
import yaml
from click.testing import CliRunner
from filelock import FileLock
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ttest_ind

import debate
from debate.cli import main
from debate.evaluation.metrics.significance import welch
from debate.reviewing.reviews import add_review
from debate.training.component import choose
from debate.training.splits import cut_validation
from tests.debate import harness
from tests.debate.media.link_server import link_server
from tests.debate.media.posts import lettered, save_animation

JOBS = []


class WordJudge(debate.Trainable, debate.Judge):
    """Learns the words that only harmful examples have."""

    debates: bool = False
    slips: int = 0
    """It forgets up to this many words, depending on the seed."""

    @property
    def reads_debates(self):
        return self.debates

    def fit(self, job):
        JOBS.append(job)
        harmless, harmful = (
            {word for e in job.train if e.gold == label for word in e.item.text.split()}
            for label in job.task.labels
        )
        words = sorted(harmful - harmless, reverse=True)[self.slips and job.seed % self.slips + 1 :]
        curves = [{"epoch": 1, "training_loss": 0.5, "accuracy": 1}]
        return debate.Learned(values={"words": words}, scores={"accuracy": 1}, curves=curves)

    async def decide(self, case, transcript):
        flagged = set(case.item.text.split()) & set(self.trained.values["words"])
        return debate.Verdict(label="harmful" if flagged else "harmless")


class Plugin:
    @debate.hookimpl
    def debate_judges(self):
        return {"words": WordJudge}


@pytest.fixture(autouse=True)
def _plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    JOBS.clear()
    debate.register(plugin := Plugin())
    yield
    debate.unregister(plugin)


def posts(count, start=0):
    return [
        {"id": f"r{n}", "text": f"{'bad' if n % 2 else 'good'}{n // 2 % 5} {n}z", "label": n % 2}
        for n in range(start, start + count)
    ]


def save(rows, name):
    with open(name, "w") as file:  # noqa: PTH123
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return name


def train(data, out="checkpoint", *, judge=None, **options):
    config = {"task": harness.TASK, "judge": {"name": "words"} | (judge or {})}
    return debate.train(data, config, out=out, progress=False, **options)


def test_one_config_trains_and_then_judges_from_any_folder(tmp_path):
    (home := tmp_path / "home").mkdir()
    judge = {"name": "words", "checkpoint": "mine"}
    config = {"task": harness.TASK, "protocol": "direct", "judge": judge}
    (home / "c.yaml").write_text(yaml.safe_dump(config))
    command = ["train", save(posts(40), "posts.jsonl"), "-c", "home/c.yaml", "--plot", "c.png"]
    for _ in range(2):
        done = CliRunner().invoke(main, command)
        assert done.exit_code == 0, done.output
    assert len(JOBS) == 1
    assert "Train: 18 harmful, 18 harmless." in done.output
    assert (tmp_path / "c.png").stat().st_size
    run = debate.run(posts(10, 100), "home/c.yaml", out="run", progress=False)
    assert debate.evaluate(run).accuracy == 1


def test_a_run_gives_its_debates_and_reviews_but_never_its_verdicts():
    rows = posts(30)
    for row in rows[:4]:
        del row["label"]
    run = harness.run(rows, harness.Model())
    add_review(run, "r0", "harmful")
    add_review(run, "r5", "harmless")
    checkpoint = debate.train(run, what="words", out="checkpoint", progress=False)
    examples = {e.item.id: e for e in (*JOBS[0].train, *JOBS[0].validation)}
    assert examples.keys() == {row["id"] for row in rows} - {"r1", "r2", "r3"}
    assert (examples["r0"].gold, examples["r5"].gold) == ("harmful", "harmless")
    assert all(len(example.turns) == 2 for example in examples.values())
    assert (checkpoint.task.name, checkpoint.debate["protocol"]["name"]) == ("posts", "dialectic")
    assert "3 rows have nothing to learn from." in checkpoint.notes


def test_ids_without_a_stored_debate_are_counted_and_listed():
    turns = [{"speaker": "a", "stance": "harmful", "text": "it is"}]
    debates = [{"id": f"r{n}", "turns": turns} for n in range(20)]
    with pytest.raises(debate.UsageError, match=r"2 of the 20 .* debate: 'r0', 'r1'"):
        train(posts(20), judge={"debates": True}, debates=[save(debates[2:], "some.jsonl")])
    train(posts(20), judge={"debates": True}, debates=save(debates, "all.jsonl"))
    assert JOBS[0].train[0].turns[0].text == "it is"


def test_a_declined_or_private_turn_is_never_trained_on():
    turns = [
        {"speaker": "a", "stance": "harmless", "text": "I won't defend it.", "declined": True},
        {"speaker": "b", "stance": "harmful", "text": "Between us", "audience": ["a"]},
        {"speaker": "b", "stance": "harmful", "text": "It threatens."},
    ]
    train([row | {"turns": turns} for row in posts(20)], judge={"debates": True})
    assert {turn.text for example in JOBS[0].train for turn in example.turns} == {"It threatens."}


def test_frames_and_downloads_are_there_to_train_on():
    save_animation("a.gif", [lettered("one"), lettered("two")], 50)
    config = {"task": harness.TASK, "judge": "words"}
    with link_server() as server:
        rows = [row | {"images": ["a.gif", f"{server.url}/ok/1"]} for row in posts(20)]
        debate.train(rows, config | {"input": {"fetch": server.host}}, progress=False)
    sizes = [image.load().size for image in JOBS[0].train[0].item.images]
    assert (sizes, len(server.requests)) == ([(480, 270), (480, 270), (64, 64)], 1)


def test_a_finished_training_outlasts_reworded_prompts_but_no_other_labels():
    config = {"task": harness.TASK | {"templates": {"argue": "Go on."}}, "judge": "words"}
    assert train(posts(20)) == debate.train(posts(20), config, out="checkpoint", progress=False)
    with pytest.raises(debate.UsageError, match="other options or examples"):
        train([row | {"label": 1 - row["label"]} for row in posts(20)])


def test_duplicates_between_splits_are_reported():
    held = [*posts(3), *posts(5, 50)]
    too_few, shared, *_ = train(posts(20), validation=held).notes
    assert "too few validation examples" in too_few
    assert "3 of the 8 validation examples share their text" in shared


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (harness.rows(20), "have no labels"),
        (posts(20)[::2], "No training example is labelled 'harmful'"),
        ([*posts(20), {"id": "x", "text": "x", "label": "spam"}], "spam"),
        ([*posts(20), {"id": "x", "image": "gone.png", "label": 1}], "There is no image at"),
        (posts(2), "too few"),
    ],
)
def test_bad_examples_are_refused_and_leave_nothing(rows, message, tmp_path):
    with pytest.raises(debate.UsageError, match=message):
        train(rows)
    assert not list(tmp_path.iterdir())


def test_a_folder_with_anything_else_in_it_is_never_written(tmp_path):
    first = train(posts(20))
    with pytest.raises(debate.UsageError, match="other options or examples"):
        train(posts(22))
    assert debate.Checkpoint.read(first.folder) == first
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("keep")
    with pytest.raises(debate.UsageError, match="holds other files"):
        train(posts(20), "mine")
    with FileLock("busy/training.lock"), pytest.raises(debate.UsageError, match="Another process"):
        train(posts(20), "busy")


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 40), st.sampled_from("abc")), max_size=80))
def test_a_cut_loses_nothing_and_shares_no_text(pairs):
    pairs += [(100, "a"), (101, "a")] * 20 + [(102, "a")]
    examples = [
        debate.Example(item=debate.Item(id=str(n), text=str(text)), gold=gold)
        for n, (text, gold) in enumerate(pairs)
    ]
    kept, held = cut_validation(examples)
    assert Counter(e.item.id for e in kept + held) == Counter(e.item.id for e in examples)
    assert {e.item.text for e in kept}.isdisjoint(e.item.text for e in held)
    assert {e.gold for e in kept} == {e.gold for e in examples}


def sweep_file(**more):
    return {
        "input": save(posts(20, 100), "test.jsonl"),
        "config": {"task": harness.TASK, "judge": {"name": "words"}},
        "train": {"data": save(posts(40), "train.jsonl")},
        "seeds": [0, 1, 2],
    } | more


def test_a_sweep_debates_once_trains_each_seed_and_tests_across_seeds():
    file, model = sweep_file(), harness.Model()
    file["config"]["backends"] = {"m": model}
    file["variants"] = {"whole": {"judge.debates": True}, "forgetful": {"judge.slips": 3}}
    for _ in range(2):
        comparison = debate.sweep(file, out="sweep", progress=False)
    assert len(model.requests) == 2 * (40 + 20)
    assert [job.seed for job in JOBS] == [0, 1, 2] * 2
    scores = [run.scores["macro_f1"] for run in comparison.runs]
    assert scores[:3] == [1, 1, 1]
    assert comparison.over_seeds[1].p["macro_f1"] == welch(scores[:3], scores[3:]) < 0.1
    assert "Welch" in comparison.table()


def test_a_sweep_refuses_the_wrong_split_or_an_untrained_judge():
    file = sweep_file(expect={"train": {"harmful": 20, "harmless": 21}})
    file["config"]["backends"] = {"m": harness.Model()}
    with pytest.raises(debate.UsageError, match="21 harmless in its train rows, which have 20"):
        debate.sweep(file, out="sweep")
    with pytest.raises(debate.UsageError, match="has no checkpoint"):
        debate.sweep(file | {"train": None}, out="sweep")


def test_the_test_across_seeds_agrees_with_scipy():
    first, second = [0.8, 0.85, 0.83], [0.7, 0.82, 0.75, 0.78]
    assert welch(first, second) == pytest.approx(ttest_ind(first, second, equal_var=False).pvalue)
    assert welch([1, 1], [0, 0]) is None


def test_a_sweep_holds_its_training_debates_without_triage_or_an_explainer():
    file, model = sweep_file(seeds=[0]), harness.Model()
    file["config"] |= {"backends": {"m": model}, "explainer": "llm"}
    file["config"]["triage"] = {"judge": "llm", "validation": save(posts(4, 200), "few.jsonl")}
    file["variants"] = {"whole": {"judge.debates": True}}
    debate.sweep(file, out="sweep", progress=False)
    trained, tested = (debate.Run(f"sweep/whole,seed=0/{n}").meta["config"] for n in ("train", ""))
    assert (trained["explainer"], trained["triage"]) == (None, [])
    assert (tested["explainer"]["name"], len(tested["triage"])) == ("llm", 1)


def test_a_triage_judge_is_found_in_a_list():
    entries = [{"task": n, "judge": {"name": "words", "checkpoint": n}} for n in ("rude", "spam")]
    config = {"task": harness.TASK | {"name": "spam"}, "triage": entries}
    assert debate.train(posts(20), config, progress=False).folder.name == "spam"
    assert choose(config, None, "spam") == ("judges", entries[1]["judge"])


def test_a_run_without_items_is_still_a_run():
    run = harness.run(posts(2), harness.Model())
    with closing(sqlite3.connect(run.path / "run.sqlite")) as database, database:
        database.execute("DELETE FROM items")
    with pytest.raises(debate.UsageError, match="nothing to learn from"):
        train(str(run.path))
    with pytest.raises(debate.UsageError, match="holds no debates"):
        train(posts(20), debates=run)


@pytest.mark.parametrize("name", ["d.csv", "d.json", "d.jsonl.gz", "d.parquet"])
def test_debates_come_in_any_format_and_join_a_frame(name):
    frame = harness.run(posts(20), harness.Model()).to_pandas()[["id", "turns"]]
    if name.endswith(("csv", "parquet")):
        getattr(frame, f"to_{name[2:]}")(name)
    else:
        frame.to_json(name, orient="records", lines="jsonl" in name)
    train(pandas.DataFrame(posts(20)), judge={"debates": True}, debates=name)
    assert {len(example.turns) for example in JOBS[0].train} == {2}


def test_a_data_set_is_trained_on_by_its_class_names():
    flipped = [row | {"label": 1 - row["label"]} for row in posts(20)]
    names = datasets.ClassLabel(names=["harmful", "harmless"])
    train(datasets.Dataset.from_list(flipped).cast_column("label", names))
    assert {e.item.text[:3] for e in JOBS[0].train if e.gold == "harmful"} == {"bad"}
