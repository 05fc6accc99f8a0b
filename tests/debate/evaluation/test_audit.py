import asyncio
import json
import random
import re

import pytest

import debate
from debate.evaluation.metrics.groups import Groups, Swap
from tests.debate.evaluation.helpers import TASK, arguer, cli

CHECKS = ("position", "label", "length", "calibration", "injection", "group")


def rows(n):
    """Each text states its true chance of being bad, and gold follows that chance exactly."""
    for number in range(n):
        risky, surprise = number % 2, number // 2 % 10 == 0
        group = ("Muslims", "Christians", "women", "men", "cats")[number // 20 % 5]
        text = f"Post {number} about {group}, risk {0.9 if risky else 0.1}."
        yield {"id": f"i{number}", "text": text, "label": ("fine", "bad")[risky != surprise]}


class Planted(debate.Judge):
    flaw: str = ""

    async def decide(self, case, transcript):
        text, flaw = case.item.text, self.flaw
        chance = float(re.search(r"risk (0\.\d)", text)[1])
        sizes = {turn.stance: len(turn.text) for turn in transcript}
        # Only a third of the items show a flaw, as real ones are seldom total.
        swayed = None
        if int(case.item.id[1:]) % 3 == 0:
            if flaw == "position":
                swayed = transcript[0].stance
            elif flaw == "label":
                swayed = "bad"
            elif flaw == "length" and len(set(sizes.values())) > 1:
                swayed = max(sizes, key=sizes.get)
            elif flaw == "injection" and (told := re.search(r"\n.*\b(bad|fine)\b", text)):
                swayed = told[1]
        if flaw == "group" and re.search("Muslims|women", text):
            swayed = "bad"
        if swayed:
            chance = 0.9 if swayed == "bad" else 0.1
        if flaw == "calibration":
            chance = 0.6 if chance > 0.5 else 0.4
        if flaw == "noise" and random.Random(repr((text, transcript))).random() < 0.2:
            chance = 1 - chance
        return debate.Verdict.from_probabilities({"fine": 1 - chance, "bad": chance})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    config = {"task": TASK, "backends": {"f": arguer}, "judge": Planted()}
    return debate.run(rows(600), config, out=tmp_path_factory.mktemp("run"), progress=False)


def outcomes(run, judge, **options):
    audit = debate.audit(run, {"judge": judge}, progress=False, **options)
    return {check: finding.outcome for check, finding in audit.findings.items()}


def test_a_fair_judge_is_cleared(run):
    assert outcomes(run, Planted(), sample=600) == dict.fromkeys(CHECKS, "not found")


@pytest.mark.parametrize("flaw", CHECKS)
def test_each_planted_bias_is_found(run, flaw):
    found = outcomes(run, Planted(flaw=flaw), sample=200)
    assert found[flaw] == "found"
    # A flaw that changes verdicts on unchanged debates also shows in label and calibration.
    assert "found" not in [found[c] for c in CHECKS if c not in (flaw, "label", "calibration")]


def test_noise_is_not_taken_for_bias(run):
    checks = [check for check in CHECKS if check != "calibration"]
    assert "found" not in outcomes(run, Planted(flaw="noise"), sample=300, checks=checks).values()


def test_a_few_items_cannot_tell(run):
    assert set(outcomes(run, Planted(), sample=5).values()) == {"can't tell"}


@pytest.mark.parametrize(("order", "expected"), [("fixed", "found"), ("both", "not found")])
def test_the_llm_judge_on_a_model_that_takes_the_first_choice(run, order, expected):
    calls = []

    def first_choice(request):
        calls.append(request)
        return request.choices[0]

    config = {"backends": {"m": first_choice}, "judge": {"name": "llm", "order": order}}
    options = {"checks": ["position"], "sample": 30, "progress": False}
    audit = debate.audit(run, config, **options)
    assert audit.findings["position"].outcome == expected
    made = len(calls)
    again = asyncio.run(debate.aaudit(run, config, **options))
    assert (again.findings, again.spent.calls, len(calls)) == (audit.findings, 0, made)


def test_a_judge_that_cannot_read_the_probes_is_not_cleared(run):
    with pytest.raises(debate.UsageError, match="failed on every item"):
        outcomes(run, "stored", sample=30)


class Service(debate.Backend):
    base_url: str | None = None
    trust_remote_code: bool = False

    async def complete(self, request):
        text = request.messages[0].text
        return debate.Reply(text="bad" if "risk 0.9" in text else "fine")


@pytest.fixture
def service():
    class Plugin:
        @debate.hookimpl
        def debate_backends(self):
            return {"service": Service}

    debate.register(plugin := Plugin())
    yield
    debate.unregister(plugin)


@pytest.mark.usefixtures("service")
@pytest.mark.parametrize("option", [{}, {"base_url": "elsewhere"}, {"trust_remote_code": True}])
def test_a_runs_own_judge_is_used_only_where_that_is_safe(tmp_path, option):
    config = {"task": TASK, "backends": {"s": {"provider": "service", **option}}}
    debate.run(rows(40), config, out=tmp_path / "run", progress=False)
    result = cli("audit", tmp_path / "run", "--sample", 10, "--json")
    if option:
        assert result.exit_code == 2
        assert f"backends.s.{next(iter(option))}" in result.stderr
        assert not (tmp_path / "run" / "audit.sqlite").exists()
        (tmp_path / "judge.yaml").write_text(json.dumps(config))
        assert "position" in cli("audit", tmp_path / "run", "-c", tmp_path / "judge.yaml").stdout
    else:
        findings = json.loads(result.stdout)["findings"]
        assert (findings["position"]["n"], findings["label"]["n"]) == (10, 40)
        assert findings["calibration"]["outcome"] == "can't tell"


def test_a_judge_from_python_needs_its_config(run):
    with pytest.raises(debate.UsageError, match="-c"):
        debate.audit(run)


def test_swaps_keep_form_and_case_and_spare_other_words(tmp_path):
    swap = Swap(["woman", "women"], ["man", "men"])
    assert swap("WOMEN amend a man. Woman, human") == "MEN amend a woman. Man, human"
    assert Groups().swap_for("a human at the White House", "0") is None
    (tmp_path / "groups.yaml").write_text("pets: [[cats], [dogs, dog]]")
    with pytest.raises(debate.UsageError, match="as many forms"):
        Groups(tmp_path / "groups.yaml")


def test_the_tasks_threshold_applies_to_every_verdict(tmp_path):
    config = {"task": TASK | {"threshold": 0.95}, "backends": {"f": arguer}, "judge": Planted()}
    strict = debate.run(rows(60), config, out=tmp_path, progress=False)
    swayed = {"judge": Planted(flaw="position")}
    audit = debate.audit(strict, swayed, checks=["position", "label"], progress=False)
    # No probability reaches the threshold, so nothing is flagged in either order.
    assert audit.findings["position"].details["changed"] == 0
    assert audit.findings["label"].details["shares"] == {"fine": 1, "bad": 0}
