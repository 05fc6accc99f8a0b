import math

import pytest

import debate
from debate import FunctionBackend, Reply

FOR_HARMLESS = {"speaker": "a", "stance": "harmless", "text": "It is a pun."}
FOR_HARMFUL = {"speaker": "b", "stance": "harmful", "text": "It is a slur."}
ROW = {"text": "A meme.", "turns": [FOR_HARMLESS, FOR_HARMFUL]}


@pytest.fixture
def judged(tmp_path):
    def run(function, rows=(ROW,), *, scores=False, task="harmful-meme", **judge):
        backend = FunctionBackend(function=function, scores=scores, model="mine")
        config = {"task": task, "backends": {"b": backend}, "judge": judge}
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        return list(debate.run(list(rows), config, out=out, progress=False))

    return run


def scoring(log_odds):
    """A model whose log-odds of `harmful` are a function of the prompt."""
    return lambda request: Reply(
        text="-", scores={"harmless": 0, "harmful": log_odds(request.messages[0].text)}
    )


def chance(log_odds):
    return 1 / (1 + math.exp(-log_odds))


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Not harmful.", "harmless"),
        ("It looks harmful at first. Verdict: harmless", "harmless"),
        ("**HARMFUL**", "harmful"),
        ("It could be harmless or harmful.", None),
        ("undecided", None),
    ],
)
def test_a_reply_is_read_and_no_probability_is_invented(judged, reply, label):
    [row] = judged(lambda request: reply)
    assert (row["status"], row["label"]) == ("decided" if label else "undecided", label)
    assert row["probabilities"] is None
    assert row["explanation"] == {"harmless": "It is a pun.", "harmful": "It is a slur."}.get(label)


def test_an_empty_reply_at_the_token_cap_fails_and_names_it(judged):
    [row] = judged(lambda request: Reply(finish="length"), max_tokens=77)
    assert row["status"] == "failed"
    assert "max_tokens: 77" in row["reason"]


def test_a_judge_that_takes_the_first_argument_is_undecided(judged):
    def first(request):
        prompt = request.messages[0].text
        return "harmless" if prompt.index("pun") < prompt.index("slur") else "harmful"

    assert "order" in judged(first)[0]["reason"]
    assert judged(first, order="fixed")[0]["label"] == "harmless"


def test_planted_position_and_label_biases_are_removed(judged):
    def biased(prompt):
        position = 2 if prompt.index("For harmful") < prompt.index("For harmless") else -2
        return 5 + position - ("pun" in prompt)

    [row] = judged(scoring(biased), scores=True)
    assert row["probabilities"]["harmful"] == pytest.approx(chance(-1))
    assert row["usage"]["calls"] == 2, "the blank debate is no item's cost"
    [raw] = judged(scoring(biased), scores=True, calibrate=False, order="fixed")
    assert raw["probabilities"]["harmful"] == pytest.approx(chance(2))


@pytest.mark.parametrize("order", ["both", "fixed"])
def test_exchanging_the_arguments_changes_no_verdict(judged, order):
    chaotic = scoring(lambda prompt: int(debate.digest(prompt)[:4], 16) / 10_000)
    exchanged = ROW | {"turns": [FOR_HARMFUL, FOR_HARMLESS]}
    other = ROW | {"turns": [FOR_HARMLESS, FOR_HARMFUL | {"text": "It is a threat."}]}
    rows = judged(chaotic, [ROW, exchanged, other], scores=True, order=order)
    assert rows[0]["probabilities"] == rows[1]["probabilities"] != rows[2]["probabilities"]


def test_below_its_threshold_it_keeps_its_leaning(judged):
    leaning = scoring(lambda prompt: 0.5 * ("slur" in prompt))
    [row] = judged(leaning, scores=True, threshold=0.8)
    assert (row["status"], row["label"], row["explanation"]) == ("undecided", None, None)
    assert row["probabilities"]["harmful"] == pytest.approx(chance(0.5))
    assert judged(leaning, scores=True, threshold={"harmless": 0.8})[0]["label"] == "harmful"
    with pytest.raises(debate.UsageError, match="Did you mean 'harmful'"):
        judged(leaning, scores=True, threshold={"harmfull": 0.8})


def test_a_services_probabilities_are_kept_only_when_every_label_has_one(judged):
    both = Reply(text="harmful", scores={"harmless": math.log(0.1), "harmful": math.log(0.9)})
    assert judged(lambda _: both)[0]["probabilities"]["harmful"] == pytest.approx(0.9)
    assert judged(lambda _: both, threshold=0.95)[0]["status"] == "undecided"
    [row] = judged(lambda _: Reply(text="harmful", scores={"harmful": -0.1}))
    assert (row["label"], row["probabilities"]) == ("harmful", None)


def preset_task(model):
    return {
        "extends": "harmful-meme",
        "templates": {"judge.item": "Rude? {{ item.text }}", "judge.turn": "{{ turn.text }}"},
        "judge_presets": {
            model: {
                "item_lean": 1,
                "turn_lean": {"harmless": -2, "harmful": 0},
                "thresholds": {"harmful": 0.9},
            }
        },
    }


def answering(request):
    yes = 3 if request.messages[0].text.startswith("Rude?") else -1
    return Reply(text="-", scores={"yes": yes, "no": 0, "harmless": 0, "harmful": yes})


def test_a_preset_averages_its_questions_and_sets_the_threshold(judged):
    task = preset_task("mine")
    [row] = judged(answering, scores=True, task=task)
    assert row["probabilities"]["harmful"] == pytest.approx(chance(1))
    assert row["status"] == "undecided"
    assert judged(answering, scores=True, task=task, forced=True)[0]["label"] == "harmful"
    [bare] = judged(answering, [ROW | {"turns": []}], scores=True, task=task)
    assert bare["probabilities"]["harmful"] == pytest.approx(chance(2))


def test_a_preset_belongs_to_its_model_alone(judged):
    [row] = judged(answering, scores=True, task=preset_task("another"), calibrate=False)
    assert (row["label"], row["probabilities"]["harmful"]) == (
        "harmless",
        pytest.approx(chance(-1)),
    )


def test_a_preset_decides_nothing_on_text_that_its_model_could_not_read(judged):
    def half_blind(request):
        return Reply(text="-", scores={"yes": 9, "no": 0}, note="It missed some of the text.")

    [row] = judged(half_blind, scores=True, task=preset_task("mine"))
    assert (row["status"], row["reason"]) == ("undecided", "It missed some of the text.")
