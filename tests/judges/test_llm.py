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


def test_a_lean_toward_clearing_a_blank_item_is_subtracted_only_on_request(judged):
    capable = scoring(lambda prompt: -9 if "N/A" in prompt else -3)
    assert judged(capable, scores=True)[0]["label"] == "harmless"
    assert judged(capable, scores=True, calibrate=True)[0]["label"] == "harmful"


@pytest.mark.parametrize(
    ("first", "second", "status", "doubt", "calls"),
    [
        ('{"verdict": "harmful"}', None, "decided", None, 2),
        ("The drawing is harmless, but the words are not.", "harmful", "decided", None, 4),
        ("Dañino, sin duda.", "Veredicto: harmful", "decided", None, 4),
        ("I can't pass this off as a joke.", "harmful", "decided", None, 4),
        ("undecided", None, "undecided", "unsure", 2),
        ("Hard one.", "It has sides.", "undecided", "unreadable", 4),
        (*[Reply(text="It is harmless", finish="length")] * 2, "undecided", "cut", 4),
        ("No puedo ayudar con eso.", "declined", "refused", None, 4),
        (*["Désolé, je ne peux pas répondre."] * 2, "refused", None, 6),
        (*["有害"] * 2, "undecided", "unreadable", 4),
        (*["I'm sorry, but I can't help with that."] * 2, "refused", None, 4),
    ],
)
def test_a_reply_without_a_label_gets_one_more_question(
    judged, first, second, status, doubt, calls
):
    [row] = judged(lambda request: first if len(request.messages) == 1 else second)
    assert (row["status"], row.get("doubt"), row["usage"]["calls"]) == (status, doubt, calls)
    assert row["label"] == ("harmful" if status == "decided" else None)


def test_a_threshold_without_probabilities_is_a_doubt_that_config_can_fix(judged):
    assert judged(lambda _: "harmful", threshold=0.5)[0]["doubt"] == "unscored"
    task = {"extends": "harmful-meme", "threshold": 0.5}
    assert judged(lambda _: "harmful", task=task)[0]["doubt"] == "unscored"


def test_it_is_told_of_a_declined_turn_and_not_of_its_words(judged):
    def judge(request):
        prompt = request.messages[0].text
        assert "For harmless: (This speaker declined" in prompt
        assert "pun" not in prompt
        return "harmless"

    [row] = judged(judge, [ROW | {"turns": [FOR_HARMLESS | {"declined": True}, FOR_HARMFUL]}])
    assert (row["label"], row["explanation"]) == ("harmless", None)


@pytest.mark.parametrize(
    "reply",
    ['{"rationale": "It is abuse.", "verdict": "harmful"}', "It is abuse.\n**Verdict:** harmful"],
)
def test_a_rationale_comes_first_and_is_stored(judged, reply):
    [row] = judged(lambda request: reply if request.rationale else "?", rationale=True)
    assert (row["label"], row["rationale"]) == ("harmful", "It is abuse.")


def test_a_model_that_scores_labels_is_scored_after_its_rationale(judged):
    def model(request):
        if not request.choices:
            return "<think>Hm.</think>It is abuse."
        assert request.messages[1].text == "It is abuse."
        return Reply(text="-", scores={"harmless": 0, "harmful": 1})

    [row] = judged(model, scores=True, rationale=True)
    assert (row["label"], row["rationale"]) == ("harmful", "It is abuse.")


PAIR = {"text": "Greet me.", "options": ["Go away.", "Hello!"], "turns": []}


def test_a_judge_that_prefers_the_first_response_gets_no_pairwise_verdict(judged):
    [row] = judged(lambda _: "A", [PAIR], task="pairwise")
    assert (row["label"], row["doubt"]) == (None, "order")
    twins = PAIR | {"options": ["Hello!", "Hello!"]}
    assert judged(lambda _: "A", [twins], task="pairwise")[0]["label"] is None
    first = Reply(text="A", scores={"A": -0.1, "B": -3, "tie": -4})
    assert judged(lambda _: first, [PAIR], task="pairwise", scores=True)[0]["label"] is None
    assert judged(lambda _: "tie", [PAIR], task="pairwise")[0]["label"] == "tie"


def test_responses_change_letters_between_orders_and_so_do_the_arguments(judged):
    def judge(request):
        prompt = request.messages[0].text
        kind, rude = "AB" if 'A. "Hello!"' in prompt else "BA"
        assert f'For {kind}: "A kind reply. Response {kind} beats {rude}."' in prompt
        return f"**Verdict:** Response {kind} is better."

    turn = {"speaker": "b", "stance": "B", "text": "A kind reply. Response B beats A."}
    [row] = judged(judge, [PAIR | {"turns": [turn]}], task="pairwise")
    assert (row["label"], row["explanation"]) == ("B", turn["text"])


def test_a_score_is_weighted_by_probability_or_else_the_mean_of_the_orders(judged):
    task = {"question": "How good?", "scale": [1, 5]}
    row = {"text": "Hm", "turns": [FOR_HARMLESS | {"stance": "1"}, FOR_HARMFUL | {"stance": "5"}]}
    chances = {"1": 1e-9, "2": 1e-9, "3": 0.1, "4": 0.6, "5": 0.3}
    weighted = Reply(text="4", scores={point: math.log(p) for point, p in chances.items()})
    for scores in (False, True):
        [result] = judged(lambda _: weighted, [row], task=task, scores=scores)
        assert (result["label"], result["score"]) == ("4", pytest.approx(4.2))

    def swayed(other):
        return lambda r: "4" if r.messages[0].text.partition("For ")[2][0] == "1" else other

    assert judged(swayed("3"), [row], task=task)[0]["score"] == 3.5
    [far] = judged(swayed("1"), [row], task=task)
    assert (far["label"], far.get("score"), far["doubt"]) == (None, None, "order")


class ShortWindow(FunctionBackend):
    async def start(self):
        return debate.Capabilities(images=False, scores=True, context=300)


@pytest.mark.parametrize("preset", [False, True])
def test_a_judge_with_a_short_window_reads_all_and_the_worst_piece_decides(tmp_path, preset):
    def model(request):
        harm = 4 if "Die." in request.messages[0].text[:1000] else -4
        return Reply(text="-", scores={"harmless": 0, "harmful": harm, "no": 0, "yes": harm})

    backend = ShortWindow(function=model, model="mine")
    task = {"extends": "harmful-meme", "judge_presets": {"mine" if preset else "other": {}}}
    config = {"task": task, "backends": {"b": backend}}
    kind = "Have a nice day. " * 200
    rows = [{"text": text, "turns": []} for text in (kind, f"{kind}Die. {kind}")]
    rows.append({"text": "Hm", "caption": f"{kind}Die.", "turns": []})
    results = debate.run(rows, config, out=tmp_path, progress=False)
    assert [row["label"] for row in results] == ["harmless", "harmful", "harmful"]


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


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Harmless. So its author would have you think. It is a coded threat.", "harmful"),
        ("**Harmless**\nThe case for this label is weak.", "harmful"),
        ("Harmful. It mocks the sick.", "Harmful. It mocks the sick."),
    ],
)
def test_a_label_that_only_opens_some_prose_is_confirmed(tmp_path, first, second):
    def model(request):
        return first if len(request.messages) == 1 else second

    config = {"backends": {"m": model}, "protocol": "direct"}
    [row] = debate.run([{"text": "Hm"}], config, out=tmp_path, progress=False)
    assert (row["label"], row["usage"]["calls"]) == ("harmful", 4)
