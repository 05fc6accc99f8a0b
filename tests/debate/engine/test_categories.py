"""A policy that is a list of tasks."""

import csv
import io
import json
from typing import ClassVar

import PIL.Image
import pytest

import debate
from tests.debate.harness import Model, cli, config, exported, hosted, prompt, run, write_project
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server

SPAM = {"extends": "moderation", "name": "spam", "policy": "No selling."}
ABUSE = {"extends": "moderation", "name": "abuse", "policy": "No insults.", "gold": "rude"}
POSTS = [
    {"id": "both", "text": "selling insults", "spam": 1, "rude": "yes", "label": "allowed"},
    {"id": "one", "text": "selling cake", "spam": "prohibited", "rude": False},
    {"id": "none", "text": "hello"},
]


def by_policy(request):
    """Prohibits a post that has the word that the policy is about."""
    text = prompt(request)
    word = "selling" if "No selling." in text else "insults"
    if request.choices:
        return "prohibited" if text.count(word) > 1 else "allowed"
    return f"An argument about rule {len(word) + (word == 'selling')}."


def policy(source=POSTS, model=None, out="run", tasks=(SPAM, ABUSE), **sections):
    return run(source, model or Model(by_policy), out, sections={"task": list(tasks)} | sections)


class Leaning(debate.Judge):
    """Gives the probability that the post's text spells."""

    async def decide(self, case, transcript):
        if case.item.text == "bare":
            return debate.Verdict(label="prohibited")
        if case.item.text == "garbled":
            return debate.Verdict(probabilities={"prohibited": 1}, reason="Unreadable.")
        chance = float(case.item.text)
        return debate.Verdict.from_probabilities({"allowed": 1 - chance, "prohibited": chance}, 0.8)


class Look(debate.Enricher):
    looks: ClassVar[list] = []

    async def enrich(self, case):
        self.looks.append(case.item.id)
        message = debate.Message(text="Describe.", image=case.item.image)
        reply = await case.ask(None, debate.Request(messages=(message,)))
        return case.item.model_copy(update={"context": case.item.context | {"seen": reply.text}})


def test_each_category_has_its_own_verdict_and_gold():
    finished = policy()
    assert [(r["id"], r["task"], r["label"], r["gold"]) for r in finished] == [
        ("both", "spam", "prohibited", "prohibited"),
        ("both", "abuse", "prohibited", "prohibited"),
        ("one", "spam", "prohibited", "prohibited"),
        ("one", "abuse", "allowed", "allowed"),
        ("none", "spam", "allowed", None),
        ("none", "abuse", "allowed", None),
    ]
    assert (len(finished), finished.summary.counts) == (6, {"decided": 6})
    abuse = debate.Run(finished.only("abuse"))
    assert (abuse.task.name, list(abuse)) == ("abuse", list(finished)[1::2])
    assert [row.gold for row, _ in abuse.records()] == ["yes", "false", None]
    with pytest.raises(debate.UsageError, match=r"several categories \(spam, abuse\)"):
        _ = finished.task
    with pytest.raises(debate.UsageError, match="Did you mean 'spam'"):
        finished.only("span")


def test_a_category_makes_the_requests_that_it_would_make_alone():
    tasks = (SPAM | {"columns": ["shop"]}, ABUSE | {"columns": ["age"]})
    source = [post | {"shop": "Cakes", "age": 9} for post in POSTS]
    policy(source, together := Model(by_policy), tasks=tasks)
    alone = Model(by_policy)
    for task in tasks:
        policy(source, alone, task["name"], tasks=[task])
    assert len(together.requests) == 18
    assert set(together.requests) == set(alone.requests)


def test_the_image_is_read_and_enriched_once_and_charged_once(monkeypatch):
    PIL.Image.new("RGB", (8, 8)).save("a.png")
    monkeypatch.setattr(Look, "looks", [])
    finished = policy([{"id": "a", "image": "a.png"}], enrichers=[Look])
    assert Look.looks == ["a"]
    assert [(row["usage"]["calls"], "seen" in row) for row in finished] == [(4, True), (3, True)]
    assert finished.summary.spent.calls == 7


def test_the_tasks_own_enrichers_are_merged():
    loaded = debate.load_config({"task": [SPAM, "hateful-meme", "misogynous-meme"]})
    assert [entry["name"] for entry in loaded.describe()["enrichers"]] == ["ocr"]


def test_a_rerun_redoes_only_the_category_that_failed():
    def abuse_is_down(request):
        if "No insults." in prompt(request) and "cake" in prompt(request):
            raise debate.ItemError("Down.")
        return by_policy(request)

    assert policy(model=Model(abuse_is_down)).summary.counts == {"decided": 5, "failed": 1}
    resumed = policy(model=(model := Model(by_policy)))
    assert (len(model.requests), resumed.summary.cached_calls) == (3, 0)
    assert exported(resumed) == exported(policy(out="fresh"))
    with pytest.raises(debate.UsageError, match=r"task\.1\.policy"):
        policy(tasks=(SPAM, ABUSE | {"policy": "Be kind."}))


def test_a_row_that_cant_be_debated_fails_in_every_category():
    turns = [{"speaker": "a", "text": "Hm."}]
    finished = policy([{"image": "lost.png"}, {"text": "Hi", "turns": turns}])
    assert [row["status"] for row in finished] == ["failed"] * 4
    assert "several tasks" in list(finished)[3]["reason"]


def test_each_category_has_its_own_threshold():
    source = [{"text": text} for text in ("0.1", "0.3", "0.5", "0.85", "bare", "garbled")]
    tasks = (SPAM | {"threshold": 0.9}, ABUSE | {"threshold": 0.3}, SPAM | {"name": "plain"})
    finished = policy(source, tasks=tasks, judge=Leaning, protocol="direct")
    marks = {"allowed": "-", "prohibited": "X", None: "?"}
    found = ["".join(marks[row["label"]] for row in finished.only(t["name"])) for t in tasks]
    assert found == ["----??", "-XXX??", "-??XX?"]


def test_another_judge_reads_each_categorys_own_debate():
    first = policy()
    data = {"backends": {"m": (model := Model(by_policy))}, "judge": {"order": "fixed"}}
    second = debate.judge(first, data, out="second", progress=False)
    assert [bool(request.choices) for request in model.requests] == [True] * 6
    assert list(second) == list(first)
    one = debate.judge(first.only("abuse"), data, out="one", progress=False)
    assert list(one) == list(first.only("abuse"))
    with pytest.raises(debate.UsageError, match="no task 'hateful-meme'"):
        debate.judge(first, data | {"task": "hateful-meme"}, out="other")


def test_a_threshold_can_be_moved_without_a_call():
    first = policy([{"text": "0.4"}], judge=Leaning)
    moved = ["judge=stored", "task.1.threshold=0.3"]
    second = debate.judge(first, out="second", overrides=moved, progress=False)
    assert [row["label"] for row in second] == ["allowed", "prohibited"]


def test_a_dry_run_and_a_sample_count_every_category():
    data = config(Model(by_policy), task=[SPAM, ABUSE])
    assert debate.dry_run(POSTS, data).usage.calls == 18
    assert debate.run(POSTS, data, out="run", sample=1).summary.projection.calls == 18


def test_the_commands_show_each_category(server):
    write_project(POSTS, hosted(server), task=[SPAM, ABUSE])
    outcome = cli("run", "in.jsonl")
    assert outcome.exit_code == 0
    assert ("both: spam" in outcome.stdout, "both: abuse" in outcome.stdout) == (True, True)
    assert outcome.stdout.count("selling insults") == 1
    assert ("\nspam: " in outcome.stderr, "\nabuse: " in outcome.stderr) == (True, True)
    table = csv.DictReader(io.StringIO(cli("export", "runs/in", "--format", "csv").stdout))
    assert [row["task"] for row in table] == ["spam", "abuse"] * 3
    lines = cli("export", "runs/in", "--task", "abuse").stdout.splitlines()
    assert [json.loads(line)["task"] for line in lines] == ["abuse"] * 3


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"task": [SPAM, SPAM]}, "Two tasks are named 'spam'"),
        ({"task": [SPAM, "open-answer"]}, "must list its labels"),
        ({"task": [SPAM, ABUSE | {"treshold": 0.5}]}, r"task\.1.*'threshold'"),
        ({"task": [SPAM | {"columns": ["Rude"]}, ABUSE]}, "'rude' holds the gold labels"),
        ({"task": [SPAM, ABUSE], "explainer": {"evidence": ["spam"]}}, "'spam' holds the gold"),
        ({"task": {"question": "?", "labels": ["a", "b"], "threshold": 0.5}}, "`flagged`"),
    ],
)
def test_mistakes_are_named(sections, message):
    with pytest.raises(debate.UsageError, match=message):
        debate.load_config(sections)
