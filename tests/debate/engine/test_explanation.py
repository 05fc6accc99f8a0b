import json
from pathlib import Path

import PIL.Image
import pytest

import debate
from tests.debate.harness import TASK, Model, cli, config, hosted, prompt, run, write_project
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server

POSTS = [{"id": "bad", "text": "nasty"}, {"id": "good", "text": "kind"}]
REASON = "It mocks the old."


def is_explanation(request):
    return "In one sentence" in prompt(request)


def speak(request):
    if request.choices:
        return "harmful" if "nasty" in prompt(request) else "harmless"
    return f"{REASON} And it goes on." if is_explanation(request) else "An argument."


class Writer(debate.Debater):
    """Needs no backend, and says all that it was given."""

    evidence: tuple[str, ...] = ("entities", "tags")
    sure: bool = True

    async def speak(self, case, cue):
        return cue.turn(f"{cue.stance}: {case.item.model_dump_json()}" if self.sure else "")


class Unstartable(debate.Backend):
    async def start(self):
        raise debate.ServiceError("It was started.")

    async def complete(self, request):
        raise NotImplementedError


def explain(source, data, out="explained", **options):
    return debate.explain(source, data, out=out, progress=False, **options)


def test_only_a_flagged_item_gets_a_reason_and_it_is_no_part_of_the_debate():
    bad, good = run(POSTS, model := Model(speak), sections={"explainer": "llm"})
    assert (bad["explanation"], good["explanation"]) == (REASON, "An argument.")
    assert (len(bad["turns"]), bad["usage"]["calls"], good["usage"]["calls"]) == (2, 4, 3)
    [asked] = map(prompt, filter(is_explanation, model.requests))
    assert ("nasty" in asked, "An argument." in asked, "who the item attacks" in asked) == (1, 1, 1)


def test_without_a_flagged_label_every_decision_is_explained():
    sections = {"explainer": "llm", "task": TASK | {"flagged": None}}
    assert [r["explanation"] for r in run(POSTS, Model(speak), sections=sections)] == [REASON] * 2


@pytest.mark.parametrize(
    ("explainer", "why"),
    [
        (Writer(sure=False), "not sure"),
        ({"backend": "shy"}, "declined"),
        ({"backend": "mute"}, "empty reply"),
    ],
)
def test_with_no_reason_the_verdict_stands_and_the_row_says_why(explainer, why):
    backends = {"m": speak, "shy": lambda _: "I can't help with that.", "mute": lambda _: ""}
    bad, _ = run(POSTS, None, sections={"explainer": explainer, "backends": backends})
    assert (bad["status"], bad["label"], bad["explanation"]) == ("decided", "harmful", None)
    assert why in bad["notes"][0]
    again, _ = explain("run", {"explainer": Writer})
    assert (again["explanation"][:8], again["notes"]) == ("harmful:", [])


def test_an_explainer_that_is_down_fails_the_item_until_a_rerun():
    def down(request):
        if is_explanation(request):
            raise debate.ItemError("Down.")
        return speak(request)

    bad, _ = run(POSTS, Model(down), sections={"explainer": "llm"})
    assert (bad["status"], bad["label"], bad["explanation"]) == ("failed", None, None)
    bad, _ = run(POSTS, model := Model(speak), sections={"explainer": "llm"})
    assert (bad["explanation"], len(model.requests)) == (REASON, 1)


def test_a_finished_run_keeps_all_but_its_explanations_and_starts_no_backend():
    first = run([*POSTS, {"id": "lost", "image": "lost.png"}], Model(speak))
    before = list(first)
    second = explain(first, config(Unstartable(), explainer=Writer))
    assert list(first) == before
    bad, good, lost = second
    assert bad["explanation"].startswith("harmful: ")
    assert (bad | {"explanation": "An argument."}, good) == (before[0], before[1])
    assert (lost["status"], second.meta["debate"]) == ("failed", first.meta["config"])


def test_explaining_catches_up_with_an_unfinished_run():
    run(POSTS, Model(speak), sections={"budget": {"calls": 0}})
    data = {"backends": {"m": Model(speak)}}
    assert explain("run", data).summary.counts == {"failed": 2}
    run(POSTS, Model(speak))
    assert [row["explanation"] for row in explain("run", data)] == [REASON, "An argument."]


def test_rows_count_as_flagged_unless_their_label_says_otherwise():
    labels = (None, 1, "harmless", "spam")
    source = [{"text": f"post {n}", "label": label} for n, label in enumerate(labels)]
    finished = list(explain(source, config(model := Model(speak))))
    assert [row["explanation"] for row in finished] == [REASON, REASON, None, None]
    assert [row["label"] for row in finished] == ["harmful", "harmful", "harmless", None]
    assert "'spam' is not one of the task" in finished[3]["reason"]
    assert list(map(is_explanation, model.requests)) == [True, True]


def test_an_export_keeps_its_verdicts():
    debate.export(run([post | {"label": "harmful"} for post in POSTS], Model(speak)), "out.jsonl")
    finished = explain("out.jsonl", config(Model(speak)))
    assert [row["explanation"] for row in finished] == [REASON, "An argument."]


def test_nothing_gold_reaches_the_explainer():
    columns = {"entities": "a cat", "gold_pc": "SECRET", "other": "SECRET"}
    row = debate.Row(id="1", text="Hi", references=["SECRET"], targets=["SECRET"], columns=columns)
    finished = explain([row], {"task": TASK, "explainer": Writer})
    [(stored, result)] = finished.records()
    assert ("a cat" in result.explanation, "SECRET" in result.explanation) == (True, False)
    assert (stored.references, stored.targets) == (("SECRET",), ("SECRET",))
    with pytest.raises(debate.UsageError, match="'entitys', which no row has"):
        explain([row], {"task": TASK, "explainer": Writer(evidence=["entitys"])}, "other")


def test_a_text_only_explainer_is_refused_images_before_any_call():
    PIL.Image.new("RGB", (8, 8)).save("a.png")
    blind = debate.FunctionBackend(function=speak, images=False)
    sections = {"backends": {"m": (model := Model(speak)), "blind": blind}}
    with pytest.raises(debate.UsageError, match="takes only text"):
        run([{"image": "a.png"}], None, sections=sections | {"explainer": {"backend": "blind"}})
    assert not model.requests


def test_another_judge_and_a_dry_run_ask_the_explainer_too():
    data = config(Model(speak), explainer="llm")
    assert debate.dry_run(POSTS, data).usage.calls == 8
    bad, _ = debate.judge(run(POSTS, Model(speak)), data, out="judged", progress=False)
    assert bad["explanation"] == REASON


def test_the_command_writes_a_new_run_and_resumes(server):
    write_project(POSTS, hosted(server))
    for _ in range(2):
        assert cli("explain", "in.jsonl").exit_code == 0
    assert server.count == 2
    lines = cli("export", "runs/in-explained").stdout.splitlines()
    assert all(json.loads(line)["explanation"] for line in lines)
    outcome = cli("explain", "runs/in-explained", "-o", str(Path("runs/in-explained").resolve()))
    assert (outcome.exit_code, "folder of their own" in outcome.stderr) == (2, True)


@pytest.mark.parametrize(
    ("reason", "kept"),
    [("It breaks T1 by a threat.", True), ("It breaks rule X9.", False), ("It breaks S1.", False)],
)
def test_a_rules_reason_cites_no_other_rule(reason, kept):
    def model(request):
        return '{"T1": "prohibited", "S1": "allowed"}' if request.choices else reason

    task = {"extends": "moderation", "rules": {"T1": "No threats.", "S1": "No ads."}}
    settings = {"task": task, "backends": {"m": model}, "explainer": "llm"}
    [row] = debate.run([{"text": "Or else."}], settings, out="run", progress=False)
    assert (row["rules"], row["explanation"]) == (["T1"], reason if kept else None)
