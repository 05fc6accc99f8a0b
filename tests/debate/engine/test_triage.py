import asyncio
import json
import random
from pathlib import Path
from typing import ClassVar

import PIL.Image
import pytest
from scipy import stats

import debate
from debate.config.triage import cut_off, labels_needed
from debate.reviewing.reviews import add_review
from tests.debate.harness import TASK, Model, cli, config, exported, hosted, run, write_project
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server
from tests.debate.harness import plugin_file_writer as plugin_file_writer

PLUGIN = """
from debate import hookimpl
from tests.debate.engine.test_triage import Score

@hookimpl
def debate_judges():
    return {"score": Score}
"""
# With 22 of a kind, a limit of 10% allows no error: the thresholds are 0.3 and 0.7.
HARMFUL = [{"text": f"0.{300 + 30 * n} v", "label": "harmful"} for n in range(22)]
HARMLESS = [{"text": f"0.{700 - 20 * n} w", "label": "harmless"} for n in range(22)]


class Score(debate.Judge):
    """The first word of the text is the probability of harm."""

    asked: ClassVar[list] = []
    trained_on: tuple[str, ...] = ()

    def learned_from(self, item):
        return item.text in self.trained_on

    async def decide(self, case, transcript):
        self.asked.append((case.item.text, len(transcript)))
        word = case.item.text.split()[0]
        if word == "refuse":
            raise debate.Refusal("No.")
        if word == "fail":
            raise debate.ItemError("Down.")
        chance = float(word)
        return debate.Verdict.from_probabilities({"harmless": 1 - chance, "harmful": chance}, 0.9)


@pytest.fixture(autouse=True)
def _forget(monkeypatch):
    monkeypatch.setattr(Score, "asked", [])


def posts(*texts):
    return [{"id": f"p{n}", "text": str(text)} for n, text in enumerate(texts)]


def section(labelled=HARMFUL + HARMLESS, **options):
    Path("val.jsonl").write_text("".join(json.dumps(row) + "\n" for row in labelled))
    limits = {"missed_harm": 0.1, "false_flags": 0.1, "check": 0}
    return {"judge": Score, "validation": "val.jsonl"} | limits | options


def triaged(source, triage=None, model=None, out="run", *, more=None, **options):
    sections = {"triage": triage or section()} | (more or {})
    return run(source, model or Model(), out, sections=sections, **options)


def routes(finished):
    return [row["route"] for row in finished]


def test_clear_cases_are_decided_and_only_the_rest_are_debated():
    finished = triaged(posts(0.29, 0.3, 0.5, 0.7, 0.71, "refuse"), model=(model := Model()))
    low, _, middle, _, high, refused = finished
    assert routes(finished) == ["triaged", None, None, None, "triaged", None]
    assert (low["label"], high["label"], high["turns"]) == ("harmless", "harmful", None)
    assert (high["probabilities"]["harmful"], high["usage"]["calls"]) == (0.71, 0)
    assert (middle["triage"]["label"], len(middle["turns"])) == (None, 2)
    assert (refused["status"], len(model.requests)) == ("decided", 12)
    assert {turns for _, turns in Score.asked} == {0}
    found = finished.meta["triage"]["posts"]
    assert (found["clear_below"], found["flag_above"], found["harmful"]) == (0.3, 0.7, 22)


def test_a_score_between_two_classes_that_never_meet_is_debated():
    labelled = [
        {"text": f"0.{9 * kind}{n:02}", "label": kind} for kind in (0, 1) for n in range(22)
    ]
    finished = triaged(posts(0.01, 0.5, 0.95), section(labelled))
    assert routes(finished) == ["triaged", None, "triaged"]


def test_a_side_with_no_limit_is_never_decided_and_needs_no_labels():
    assert routes(triaged(posts(0.1, 0.9), section(HARMFUL, false_flags=None))) == ["triaged", None]


@pytest.mark.parametrize(("count", "limit"), [(22, 0.1), (61, 0.1), (300, 0.05)])
def test_the_limit_holds_for_nine_validation_sets_in_ten_and_little_is_wasted(count, limit):
    draw = random.Random(0)
    # Uniform scores, so that a threshold is its own true error rate.
    samples = [sorted(draw.random() for _ in range(count)) for _ in range(4000)]
    place = samples[0].index(cut_off(samples[0], limit))
    over = [sum(sample[k] > limit for sample in samples) / 4000 for k in (place, place + 1)]
    assert over[0] < 0.115
    assert over[1] > 0.1
    assert stats.binom.cdf(place, count, limit) <= 0.1 < stats.binom.cdf(place + 1, count, limit)


@pytest.mark.parametrize("limit", [0.01, 0.05, 0.1, 0.5, 0.95])
def test_the_labels_said_to_be_needed_are_just_enough(limit):
    needed = labels_needed(limit)
    assert (cut_off([1.0] * needed, limit), cut_off([1.0] * (needed - 1), limit)) == (1.0, None)


def test_tied_scores_decide_nothing():
    labelled = [{"text": f"0.5 {n}", "label": n % 2} for n in range(200)]
    assert routes(triaged(posts(0.5), section(labelled))) == [None]


def test_the_thresholds_do_not_depend_on_the_share_of_harm():
    more = [{"text": f"0.0{n}", "label": "harmless"} for n in range(100, 900)]
    rare = triaged(posts(0.5), section(HARMFUL + HARMLESS + more))
    assert rare.meta["triage"]["posts"]["clear_below"] == 0.3


@pytest.mark.parametrize(
    "options",
    [
        {"labelled": HARMFUL[1:] + HARMLESS},
        {"labelled": HARMFUL[1:] * 3 + HARMLESS},
        {"labelled": [*HARMFUL[1:], {"image": "lost.png", "label": 1}, *HARMLESS]},
        {"labelled": [*HARMFUL[1:], {"text": "refuse", "label": 1}, *HARMLESS]},
        {"judge": Score(trained_on=[HARMFUL[0]["text"]])},
    ],
    ids=["few", "reposts", "lost", "refused", "trained on"],
)
def test_with_too_few_labels_everything_is_debated_and_it_says_why(options, caplog):
    finished = list(triaged(posts(0.01, 0.99), section(**options)))
    assert [len(row["turns"]) for row in finished] == [2, 2]
    why = "missed_harm: 0.1 takes 22 items labelled 'harmful', and there are 21"
    assert (why in caplog.text, why in finished[0]["triage"]["reason"]) == (True, True)


def test_a_seeded_share_is_debated_anyway():
    source = posts(*(f"0.99 {n}" for n in range(100)))
    more = {"protocol": "direct"}
    model = Model(lambda request: "harmless")
    first = triaged(source, section(check=0.2), model, more=more)
    checked = [row for row in first if row["route"] == "checked"]
    assert 10 <= len(checked) == len(model.requests) <= 30
    assert {(row["label"], row["triage"]["label"]) for row in checked} == {("harmless", "harmful")}
    again = triaged(source[::-1], section(check=0.2), out="again", more=more)
    other = triaged(source, section(check=0.2), out="other", more=more | {"seed": 1})
    assert routes(again)[::-1] == routes(first) != routes(other)


def test_a_repost_takes_the_verdict_and_the_same_template_never_does():
    for name, colour in (("a", "red"), ("copy", "red"), ("b", "blue")):
        PIL.Image.new("RGB", (8, 8), colour).save(f"{name}.png")
    memes = [("a", 0.5), ("copy", 0.5), ("a", 0.51), ("b", 0.5), ("a", 0.9), ("copy", 0.9)]
    source = [
        {"id": f"m{n}", "image": f"{i}.png", "text": str(t)} for n, (i, t) in enumerate(memes)
    ]
    triaged(source, model=(model := Model()), limit=5)
    finished = triaged(source, model=model)
    original, repost, *_ = finished
    assert routes(finished) == [None, "repost", None, None, "triaged", "repost"]
    assert all(repost[key] == original[key] for key in ("label", "turns", "explanation"))
    assert (repost["usage"]["calls"], "'m0'" in repost["notes"][0]) == (0, True)
    assert (len(model.requests), len(Score.asked)) == (9, 44 + 4)


def test_a_repost_of_a_failed_item_is_tried_itself():
    finished = triaged(posts("fail", "fail"))
    assert (finished.summary.counts, Score.asked[44:]) == ({"failed": 2}, [("fail", 0)] * 2)


def test_a_service_restarts_with_more_validation_data_and_keeps_its_verdicts():
    async def judge(text, triage):
        async with debate.open_service(config(Model(), triage=triage), out="served") as service:
            return await service.judge(debate.Submission(text))

    before = asyncio.run(judge("0.1", section()))
    thresholds = debate.Run("served").meta["triage"]
    grown = section([*HARMFUL, *HARMLESS, {"text": "0.2", "label": "harmful"}])
    assert asyncio.run(judge("0.1", grown)) == before
    assert debate.Run("served").meta["triage"] != thresholds


def test_validation_is_scored_once_and_is_part_of_the_runs_identity():
    first = exported(triaged(posts(0.1, 0.5)))
    Path("val.jsonl").rename("moved.jsonl")
    assert exported(triaged(posts(0.1, 0.5), section(validation="moved.jsonl"))) == first
    assert len(Score.asked) == 46
    grown = section([*HARMFUL, *HARMLESS, {"text": "0.2", "label": "harmful"}])
    with pytest.raises(debate.UsageError, match="validation data has changed"):
        triaged(posts(0.1, 0.5), grown)
    with pytest.raises(debate.UsageError, match=r"missed_harm was 0\.1"):
        triaged(posts(0.1, 0.5), section(missed_harm=0.2))
    triaged(posts(0.1), section(missed_harm=0.2), out="new", cache="run")
    assert len(Score.asked) == 48
    triaged(posts(0.1), section(judge=Score(trained_on=["x"])), out="retrained", cache="run")
    assert len(Score.asked) == 48 + 45


def test_a_run_with_reviews_is_validation_data():
    labelled = HARMFUL + HARMLESS
    source = [{"id": f"v{n}", "text": row["text"], "label": 0} for n, row in enumerate(labelled)]
    reviewed = run(source, Model(), "reviewed", sections={"protocol": "direct"})
    for n in range(22):
        add_review(reviewed, f"v{n}", "harmful")
    found = triaged(posts(0.5), section(validation="reviewed")).meta["triage"]["posts"]
    assert (found["clear_below"], found["flag_above"]) == (0.3, 0.7)


def test_each_category_has_its_own_triage():
    tasks = [TASK | {"name": name} for name in "abc"]
    labelled = [row | {"a": row["label"], "b": row["label"]} for row in HARMFUL + HARMLESS]
    entries = [section(labelled, task="a"), section(labelled, task="b", missed_harm=None)]
    finished = triaged(posts(0.1, 0.1), entries, more={"task": tasks})
    assert [row.get("route") for row in finished] == ["triaged", None, None] + ["repost"] * 3


def test_a_triaged_flag_is_explained_and_another_judge_leaves_it_alone():
    first = triaged(posts(0.9, 0.5), more={"explainer": "llm"})
    second = debate.judge(first, config(model := Model()), out="second", progress=False)
    assert next(iter(first))["explanation"]
    assert next(iter(second)) == next(iter(first))
    assert len(model.requests) == 1


def test_a_dry_run_scores_nothing():
    estimate = debate.dry_run(posts(0.1, 0.9), config(Model(), triage=section()))
    assert (estimate.usage.calls, estimate.triage, Score.asked) == (6, True, [])


def test_the_command_sums_up_what_triage_did(server, plugin_file):
    triage = section(judge="score", check=0.5)
    source = posts(*(f"0.99 {n % 11}" for n in range(12)))
    write_project(source, hosted(server), triage=triage, plugins=plugin_file(PLUGIN))
    outcome = cli("run", "in.jsonl")
    finished = list(debate.Run("runs/in"))
    checked = [row["label"] for row in finished if row["route"] == "checked"]
    assert f"Triage decided {11 - len(checked)} of 12." in outcome.stderr
    assert f"{len(checked)} more" in outcome.stderr
    assert f"and {checked.count('harmless')} got the other label" in outcome.stderr
    assert "1 reposts" in outcome.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missed_harms": 0.1}, "Did you mean 'missed_harm'"),
        ({"false_flags": 10}, "triage.false_flags"),
        ({"missed_harm": None, "false_flags": None}, "no limit"),
        ({"task": "post"}, "Did you mean 'posts'"),
        ({"validation": "lost.jsonl"}, "triage.validation: There is no file"),
        ({"labelled": [{"text": "0.1", "label": "harmfull"}]}, "Did you mean 'harmful'"),
        ({"labelled": [*HARMFUL, *HARMLESS, {"text": "fail", "label": 1}]}, "can't score '45'"),
        ({"judge": "llm"}, "gave no probabilities"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(debate.UsageError, match=message):
        triaged(posts(0.5), section(**options))


def test_a_task_with_nothing_to_flag_is_refused():
    with pytest.raises(debate.UsageError, match="two labels, one of them `flagged`"):
        triaged(posts(0.5), more={"task": TASK | {"flagged": None}})
