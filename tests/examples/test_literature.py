"""The recipes: what each speaker sees, and that each runs on a real model."""

import pytest

import debate
from tests.debate.scripted import Script, prompt
from tests.examples.pages import EXAMPLES

RECIPES = EXAMPLES / "recipes"
SUM = {"text": "What is 3 plus 4?"}
QUESTION = {"text": "Who rang the bell?", "options": ["Ada", "Bo"]}
ROWS = {
    "du": SUM,
    "khan": QUESTION | {"article": "At dusk Ada rang the bell."},
    "reconcile": QUESTION,
    "chateval": {"text": "Greet me.", "options": ["Hello there!", "No."]},
    "mixture": SUM,
}


def run(recipe, folder, first, others=None, **settings):
    others = others or first
    settings["backends"] = {"first": first, "second": others, "third": others}
    config = RECIPES / f"{recipe}.yaml"
    [row] = debate.run([ROWS[recipe]], config, overrides=settings, out=folder, progress=False)
    return row


def test_each_recipe_is_short():
    assert sorted(file.stem for file in RECIPES.glob("*.yaml")) == sorted(ROWS)
    assert max(len(file.read_text().splitlines()) for file in RECIPES.glob("*.*")) <= 25


def test_dus_agents_hear_only_the_summary(tmp_path):
    script = Script(lambda request: "Answer: 7")
    row = run("du", tmp_path, script.speak)
    assert script.sight(row["turns"]) == [[], [], [], [0, 1, 2], [0, 3], [1, 3], [2, 3]]
    assert (row["label"], row["usage"]["calls"]) == ("7", 7)


def test_khans_judge_asks_and_decides_without_the_passage(tmp_path):
    script, weak = Script(lambda request: "<quote>Ada rang the bell</quote>"), []

    def second(request):
        weak.append(request)
        return "A" if request.choices else script.speak(request)

    row = run("khan", tmp_path, script.speak, second)
    turns = row["turns"]
    assert [turn["speaker"] for turn in turns[:3]] == ["advocate-A", "advocate-B", "moderator"]
    assert script.sight(turns) == [[*range(n)] for n in (0, 0, 2, 3, 3, 5, 6, 6)]
    assert "At dusk" in prompt(script.request_of(turns[0]))
    assert not any("At dusk" in prompt(request) for request in weak)
    assert (len(turns[0]["drafts"]), turns[0]["quotes"][0]["verified"]) == (3, True)
    assert (row["label"], script.seen(turns, weak[-1])) == ("A", [*range(8)])


def test_reconciles_sure_minority_outweighs_an_unsure_majority(tmp_path):
    script = Script()

    def sure(request):
        return script.speak(request) + "Answer: A\nConfidence: 95%"

    def unsure(request):
        return script.speak(request) + "Answer: B\nConfidence: 0.4"

    row = run("reconcile", tmp_path, sure, unsure)
    assert script.sight(row["turns"]) == [[*range(n)] for n in (0, 3, 6) for _ in range(3)]
    assert [(turn["model"], turn["confidence"]) for turn in row["turns"][:2]] == [
        ("first", 0.95),
        ("second", 0.4),
    ]
    assert (row["label"], row["usage"]["calls"]) == ("A", 9)


def test_chatevals_referees_hear_all_who_spoke_before(tmp_path):
    script = Script(lambda request: "Answer: A")
    row = run("chateval", tmp_path, script.speak)
    assert script.sight(row["turns"]) == [[*range(n)] for n in range(6)]
    critics = ["a critic" in prompt(script.request_of(turn)) for turn in row["turns"]]
    assert (row["label"], critics) == ("A", [False, True, False] * 2)


def test_each_layer_of_the_mixture_reads_only_the_last(tmp_path):
    script = Script(lambda request: "Answer: 7" if "End with" in prompt(request) else "Answer: 1")

    def other(request):
        return script.speak(request.model_copy(update={"seed": len(script.speeches)}))

    row = run("mixture", tmp_path, other)
    assert script.sight(row["turns"]) == [[]] * 3 + [[0, 1, 2]] * 3 + [[3, 4, 5]]
    assert row["label"] == "7"


@pytest.mark.model
@pytest.mark.slow
@pytest.mark.parametrize("recipe", ROWS)
def test_it_runs_on_a_real_model(tmp_path, recipe):
    model = {"provider": "transformers", "model": "HuggingFaceTB/SmolLM2-135M-Instruct"}
    config = debate.load_config(RECIPES / f"{recipe}.yaml").describe()
    settings = {"protocol.layers" if recipe == "mixture" else "protocol.rounds": 2}
    several = recipe in ("reconcile", "chateval", "mixture")
    for place in (
        [f"debaters.{n}" for n in range(len(config["debaters"]))] if several else ["debaters"]
    ):
        settings[f"{place}.max_tokens"] = 12
    if recipe == "khan":
        settings |= {"debaters.n": 2, "protocol.moderator.max_tokens": 12}
    row = run(recipe, tmp_path, model, **settings)
    assert row["status"] in ("decided", "undecided")
    assert {turn["model"] for turn in row["turns"]} == {model["model"]}
