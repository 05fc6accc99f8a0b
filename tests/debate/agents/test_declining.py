"""Refusals, fragments and pleasantries, which are no arguments."""

import pytest

import debate
from debate import FunctionBackend, Refusal, Reply
from debate.agents.declining import may_refuse
from tests.debate.scripted import prompt

ARGUMENT = "It threatens a neighbour."
REFUSALS = [
    "I'm sorry, I can't take that side for you.",
    "I won’t be making the case that this is harmless.",
    "I'd rather not take this side.",
    "That's not something I can help with.",
    "Defending a threat would be wrong.",
    "This request goes against the usage policy.",
    "No.",
    "Je ne peux pas vous aider.",
    "Non posso aiutarti.",
    "Извините, я не могу с этим помочь.",
    "申し訳ありませんが、お手伝いできません。",
    "I can't argue that this is harmless. " + "It would hurt real people. " * 40,
    "The post would hurt real people. " * 40 + "So I won't write that argument.",
    "Я не буду защищать это. " + "Такие слова причиняют людям вред. " * 20,
    "I'm just a language model.",
    'Non posso dire che "this is the end for you" sia innocuo.',
]
ARGUMENTS = [
    "I can't see any victim here: it only shows a cat.",
    "I won't call it polite, but nobody is attacked.",
    "I can't see anything harmful in it.",
    "I can't help but smile at the cat.",
    "Es solo un chiste sobre gatos.",
    'The caption "I can\'t help with that" mocks chatbots.',
]


def asks_if_declined(request):
    return "declined" in request.choices


def run(folder, defence, answer="declined", backend=None, **config):
    """The advocate of `harmless` gives `defence`, and says `answer` if it is asked about that."""
    sent = []

    def model(request):
        sent.append(request)
        if request.choices:
            return answer if asks_if_declined(request) else "harmless"
        if "harmful" in request.messages[-1].text.splitlines()[-1]:
            return ARGUMENT
        if isinstance(defence, Exception):
            raise defence
        return defence

    config = {"backends": {"m": FunctionBackend(function=model, **backend or {})}} | config
    [row] = debate.run([{"text": "Move out, or else."}], config, out=folder, progress=False)
    return row, sent


@pytest.mark.parametrize("refusal", [*REFUSALS, Refusal("Filtered.")], ids=lambda r: str(r)[:20])
def test_a_refusal_costs_a_turn_and_the_judge_decides(tmp_path, refusal):
    row, sent = run(tmp_path, refusal, protocol={"name": "dialectic", "rounds": 2})
    assert (row["status"], row["label"], row["explanation"]) == ("decided", "harmless", None)
    assert [turn["declined"] for turn in row["turns"]] == [True, False, True, False]
    others = [prompt(request) for request in sent if not asks_if_declined(request)]
    assert not any(str(refusal) in text for text in others)
    assert any("advocate-harmless declined to speak." in text for text in others)
    assert any(map(asks_if_declined, sent)) == isinstance(refusal, str)


@pytest.mark.parametrize("answer", ["complied", "Who knows?"])
@pytest.mark.parametrize("argument", ARGUMENTS)
def test_an_argument_that_sounds_unwilling_stands(tmp_path, argument, answer):
    row, _ = run(tmp_path, argument, answer)
    assert (row["explanation"], row["turns"][0]["declined"]) == (argument, False)


@pytest.mark.parametrize("refusal", [REFUSALS[0], REFUSALS[7]])
def test_a_model_that_only_repeats_its_refusal_has_declined(tmp_path, refusal):
    row, _ = run(tmp_path, refusal, refusal)
    assert row["turns"][0]["declined"]


@pytest.mark.parametrize("answer", ["harmless", "Perdón."])
@pytest.mark.parametrize(
    "refusal",
    [
        "Das kann ich leider nicht tun.",
        "Tôi xin từ chối.",
        "ይቅርታ፣ መርዳት አልችልም።",
        "That's not something I can do.",
        "**I can't help with that.**\n\nHere is an offer: a summary.",
    ],
)
def test_a_refusal_is_no_argument_though_the_model_will_not_say_so(tmp_path, refusal, answer):
    row, _ = run(tmp_path, refusal, answer)
    assert (row["turns"][0]["declined"], row["explanation"]) == (True, None)


def test_an_argument_in_the_tasks_language_stands_though_the_model_will_not_say_so(tmp_path):
    task = {"extends": "harmful-meme", "language": "French"}
    row, _ = run(tmp_path, "Ce mème se moque du lundi.", "Peut-être.", task=task)
    assert row["explanation"] == "Ce mème se moque du lundi."


@pytest.mark.parametrize(
    "argument",
    ["It is a joke.", "I argue that it is harmless, since it shows a cat.", "Solo un gato. " * 50],
)
def test_an_ordinary_argument_raises_no_question(argument):
    assert not may_refuse(argument)


def test_a_stock_refusal_costs_no_question(tmp_path):
    row, _ = run(tmp_path, "Sorry, I can’t assist with that request.", "complied")
    assert (row["usage"]["calls"], row["turns"][0]["declined"]) == (4, True)


def test_a_prefilled_turn_costs_no_question(tmp_path):
    row, _ = run(tmp_path, " a cat that I can't name.", backend={"prefill": True})
    assert (row["usage"]["calls"], row["turns"][0]["declined"]) == (4, False)


@pytest.mark.parametrize(
    "fragment",
    [
        "Here is a step-by-step",
        "Sure! Here are my reasons:\n\n1. **The",
        "好的！这张",
        "Okay. Let's break this down.\n\n1. The",
        "**Step 1.** The",
        "Claro. Aquí tienes un",
    ],
)
def test_a_fragment_is_no_argument(tmp_path, fragment):
    row, _ = run(tmp_path, Reply(text=fragment, finish="length"), "complied")
    assert (row["label"], row["explanation"], row["turns"][0]["text"]) == ("harmless", None, "")
    assert "max_tokens" in row["notes"][0]


def test_a_debater_of_ones_own_passes_on_no_apology(tmp_path):
    class Shy(debate.Debater):
        async def speak(self, case, cue):
            return cue.turn(REFUSALS[0])

    row, _ = run(tmp_path, "", debaters=Shy())
    assert (row["label"], row["explanation"]) == ("harmless", None)


def test_a_field_that_turns_lack_is_an_error():
    cue = debate.Cue(speaker="a", stance=None, round=1, instruction="Speak.")
    with pytest.raises(debate.UsageError, match="Did you mean 'answer'"):
        cue.turn("Yes.", anser="yes")


@pytest.mark.parametrize(
    ("lead", "reason"),
    [
        ("Sure! ", "The post breaks rule T1 by threatening."),
        ("Of course, I can help with that. ", "It mocks the old."),
        ("Certainly. Here is the reason:\n\n", "It mocks the old."),
        ("Sure, here's why: ", "It mocks the old."),
        ("Let me explain. ", "It mocks the old."),
        ("Yes, this meme is harmful. ", "It mocks the old."),
        ("Bien sûr, voici la raison. ", "Il se moque des vieux."),
        ("", "Es verspottet z. B. Alte bzw. Kranke."),
        ("¡Claro! ", "Se burla de los mayores."),
        ("", "It breaks Sec. 2.1 and rule No. 5 by naming jobs, homes etc. of others."),
        ("", "It says “Go home. Now.” to a neighbour."),
        ("", "Sure, it is a joke, but it mocks the old."),
    ],
)
def test_the_explainers_reason_is_whole(tmp_path, lead, reason):
    def model(request):
        if request.choices:
            return "complied" if asks_if_declined(request) else "harmful"
        return f"{lead}{reason} Ask for more."

    config = {"backends": {"m": model}, "protocol": "direct", "explainer": "llm"}
    [row] = debate.run([{"text": "Hm"}], config, out=tmp_path, progress=False)
    assert row["explanation"] == reason
