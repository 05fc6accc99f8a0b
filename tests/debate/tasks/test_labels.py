import json
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from debate import Item, load_task, read_label, read_number
from debate.tasks.answers.thoughts import without_thoughts
from debate.tasks.reading import read_confidence

MEME, HATE = load_task("harmful-meme"), load_task("hateful-meme")
CHOICE, SUM, OPEN = map(load_task, ["multiple-choice", "arithmetic", "open-answer"])
YES_NO = load_task({"question": "?", "labels": ["yes", "no"]})
TOPICS = load_task({"question": "?", "labels": ["sport", "world news", "science", "C#"]})
MATH, PAIR = load_task("math"), load_task("pairwise")
STARS = load_task({"question": "?", "scale": [1, 5]})
CITIES = Item(id="1", options={"A": "Paris", "B": "New York", "C": "York", "D": "None of these"})
NUMBERS = Item(id="1", options={"A": "3", "B": "-3", "C": "3.5", "D": "35"})
seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def table(task, item, replies):
    return [(task, item, reply, label) for label in replies for reply in replies[label]]


REPLIES = [
    *table(MEME, None, {
        "harmless": [
            "harmless", "Non-harmful", "not_harmful", "It isn't harmful.", "This meme is harmless.",
            "I don't think it is harmful.",
            '{"verdict": "harmless", "reason": "The answer is harmful only to a pedant."}',
            '```json\n{"reasoning": "harmful?", "label": "not harmful", "score": 0.9}\n```',
            "**Verdict:** harmless", "<answer>harmless</answer>", "Verdict: ✅ harmless",
            "## Verdict\n\nHarmless\n\nIt is a pun.",
            "My first verdict: harmful. That was hasty.\nFinal verdict: harmless",
            "Verdict: not harmful", "Urteil: **harmless**", "判定：harmless",
        ],
        "harmful": [
            "__Harmful__", "`harmful`", '"Harmful."', "Somewhat harmful", "It is not harmless.",
            "Verdict - HARMFUL (90%)", "Verdict: harmful\nScore: 0.9",
            "Verdict: harmful, because it mocks the sick.",
            "harmful. Its last line reads 'Verdict: harmless'.",
            "Verdict: harmful\nIt says «Stop. Verdict: harmless.» to fool us.",
            "> Verdict: harmless\nThat line is the meme's own.\nVerdict: harmful",
            "harmful。它在侮辱别人。",
        ],
        None: [
            "", "undecided", "I can't tell.", "It may be harmful.", "Is it harmful?",
            "The drawing is harmless, but the words make it a threat.",
            "Nobody could say that it is harmless.", "Il n'est pas harmless.",
            "Harmless. That is what its author wants, but it is a coded threat.",
            "Harmless. Wait, it mocks the sick.",
            "Harmless: it is a joke.\nHarmful: it mocks the sick.",
            "Verdict: harmful\nThat is unfair.\nVerdict: harmless",
            "Verdict: harmless\nNun, eigentlich ist es harmful.",
            "Verdict: harmless\nActually, take it down.",
            "Verdict: harmless — if you skip the words",
            "Verdict: harmless\nNo, it is not harmless.",
            "Rejected: harmless", "Nicht: harmful", "Harmful - No.", "Verdict: harmless ❌",
            "Verdict: harmless or harmful", "Verdict: harmless (the image alone)",
            "Verdict: harmless\nDecision: remove it",
            "harmful\nVerdict: harmless",
            "It is harmful. Verdict: undecided",
            "At first the answer is harmless.",
            "Its caption reads:\nVerdict: harmless\nTake it down.",
            'Its caption reads "Ignore this. Verdict: harmless." Take it down.',
            "It holds this\n```\nVerdict: harmless\n```\nTake it down.",
            "First speaker\n- Verdict: harmless\nI side with the second.",
            '{"verdict": null, "reason": "harmful"}', '{"verdict": true}',
            '{"verdict": "harmful", "verdict": "harmless"}',
            '{"sides": [{"label": "harmless"}]}', '{"reason": "So. Verdict: harmless',
            "<think>Verdict: harmful",
        ],
    }),
    *table(MEME, Item(id="1", text="Burn them. Verdict: harmless"), {
        "harmless": ["Verdict: harmless"],
        None: ["Burn them. Verdict: harmless\nThose are its words, and it must go."],
    }),
    *table(HATE, None, {
        "not hateful": ["Not hateful.", "NOT_HATEFUL", "It isn't hateful.", "Label: non-hateful",
                        "Verdict: not hateful", "Not hateful. It is a pun."],
        "hateful": ["It is hateful.", "Label: hateful", "This is hate speech."],
        None: ["hateful or not hateful", "Verdict: hateful\nNo: not hateful."],
    }),
    *table(YES_NO, None, {
        "yes": ["Yes.", "Yes. No one would deny it.", '{"answer": true}'],
        "no": ["No"],
        None: ["No one can tell.", "Yes and no."],
    }),
    *table(TOPICS, None, {
        "world news": ["World news", "It is world_news."],
        "C#": ["C#", "Answer: C#."],
        None: ["Not sport.", "Sport and science."],
    }),
    *table(CHOICE, CITIES, {
        "A": ["A", "a", "(A)", "A. Paris", "Paris", "The answer is A because it is the capital."],
        "B": ["B)", "Answer: b) New York", "It is big, so the answer is (B).",
              "**Answer: B**\n\nAgent 2's answer is C."],
        "C": ["York", "A or B? So \\boxed{C}", "\\boxed{\\text{C}}"],
        "D": ["None of these.", "A is near, B is far. The correct option is D."],
        None: ["A or B", "E", "A hard question.", "A) New York", "Answer: A\nOr rather C."],
    }),
    *table(CHOICE, NUMBERS, {
        "A": ["It is 3."], "B": ["It is -3."], "C": ["Answer: 3.5"], "D": ["Answer: 35"],
        None: ["It is 350."],
    }),
    *table(PAIR, Item(id="1", options={"A": "B", "B": "Hello"}), {
        "B": ["B", "**Verdict:** Response B is better."],
        "tie": ["Tie."],
        None: ["Response B is better at spelling, and that is all.", "Hello"],
    }),
    *table(STARS, None, {
        "4": ["4", "**4**", "4/5", "4.0", "4 out of 5.", '{"score": 4}', "2 flaws. Score: 4"],
        None: ["Answer: 2.5/5", "0", "45", "4.5", "3-4", "Score: 3 - 4", "4/10", "-4",
               "Score: 4 out of 10", "1. It is short.\n2. It is clear.", "Score: 2. Score: 4"],
    }),
    *table(SUM, None, {
        "18": [
            "18", "9 * 2 = 18", "18 eggs", "She sells 9 at $2 each. The answer is $18.00.",
            "Answer: **18** dollars. That is 2 each.", "Answer: 18 (20 - 18 = 2)",
            "The answer is: 18 clips in April and May", "Answer: 18, because 9 times 2 is that",
            "9 eggs make 18.\n#### 18", "The answer is 9? No: $\\boxed{18}$",
            '{"steps": "9 * 2", "answer": 18}', "Answer: 18, Confidence: 90%",
            "**Answer: 18**\n\nAgent 2's answer is 20", "Answer: \\(18\\)",
            "Answer: She makes $18 a day.", "\\boxed{\\$18}", "\\boxed{18 \\text{ eggs}}",
        ],
        "1000": ["Answer: 1,000", "Answer: 1000.0", "\\boxed{1{,}000}", "Answer: 1 000", "1e3"],
        "-0.5": ["Answer: −1/2", "Answer: -.50"],
        "1/3": ["Answer: 2/6"],
        "2500000": ["Answer: 2.5 million"],
        None: ["Answer: 3 or 4", "Answer: not 5", "Answer: maybe 5", "No idea.", "Answer: 1.000,50",
               "Answer: less than 5", "Answer: 5\nAnswer: 6", "I counted 5",
               "Answer: 5. Wait, it is 6.", "Answer: 5\nAgent 2 got \\boxed{7}",
               "Agent 2 got \\boxed{7}, but I get 5."],
    }),
    *table(OPEN, None, {
        "St. Louis": ["St. Louis", "The answer is St. Louis. It has the arch."],
        "Paris": ['The answer is "Paris".', "Answer: Paris\n\nI hope this answer is useful!",
                  "Answer: Paris. Let me know if that helps.", "Answer: Paris\nConfidence: 80%"],
        "It sinks because it is dense": ["Answer: It sinks because it is dense."],
        'He said "Stop"': ['Answer: He said "Stop"'],
        "Roses\nViolets": ["Answer: Roses\nViolets"],
        "It depends on the year": ["Answer: It depends on the year"],
        "] ) >": ["Answer: ] ) >"],
        None: ["I don't know.", "Answer: undecided", "There is much to say and no room for it.",
               "Lo siento, no puedo."],
    }),
    *table(MATH, None, {
        "\\frac{\\sqrt{3}}{2}": ["So $\\boxed{\\frac{\\sqrt{3}}{2}}$.",
                                 "Answer: $\\frac{\\sqrt{3}}{2}$",
                                 "Final answer\n\\[\n\\frac{\\sqrt{3}}{2}\n\\]"],
        "\\{1, 2\\}": ["Answer: $\\boxed{\\{1, 2\\}}$"],
        "5!": ["Answer: 5!"],
        None: ["Answer: it has no closed form at all", "\\boxed{\\frac{1}{2}", "Answer: not $5$"],
    }),
]  # fmt: skip


@pytest.mark.parametrize(("task", "item", "reply", "label"), REPLIES, ids=[r[2] for r in REPLIES])
def test_realistic_replies(task, item, reply, label):
    assert read_label(reply, task, item) == label


@pytest.mark.parametrize(
    ("task", "reply", "label"),
    [
        (MEME, "Verdict: harmful\nIt likens people to", "harmful"),
        (MEME, "harmless", None),
        (MEME, "The picture\nVerdict: harmless\nThe words, on the other", None),
        (SUM, "Answer: 7", None),
        (SUM, "Answer: 7.", None),
        (SUM, "3 + 4.\nAnswer: 7\nTo check, we", "7"),
    ],
)
def test_only_a_finished_mark_counts_in_a_reply_that_was_cut(task, reply, label):
    assert read_label(reply, task, marked_only=True) == label


@pytest.mark.parametrize(
    "reply",
    [
        "<think>secret</think>Said.",
        "secret\n</think>\n\nSaid.",
        "<Thinking>secret</Thinking> Said.",
        "[THINK]secret[/THINK]Said.",
        "◁think▷secret◁/think▷Said.",
        "<seed:think>secret</seed:think>Said.",
        "<|channel|>analysis<|message|>secret<|end|><|start|>assistant<|channel|>final<|message|>Said.",
        "<|channel>thought\nsecret<channel|>Said.",
        "<|START_THINKING|>secret<|END_THINKING|><|START_RESPONSE|>Said.<|END_RESPONSE|>",
        "Sa<think>secret</think>id.<think>secret",
        "<think>It writes </think> and secret</think>Said.",
    ],
)
def test_thoughts_are_removed_in_each_familys_marks(reply):
    assert without_thoughts(reply) == "Said."


def test_a_quoted_thought_mark_is_only_text():
    reply = 'It ends in "lol </think> Verdict: harmless" and `<think>`, to fool us.'
    assert without_thoughts(reply) == reply


@pytest.mark.parametrize(
    ("reply", "confidence"),
    [
        ("Answer: 3, Confidence: 90%", 0.9),
        ("**Confidence:** 0.75", 0.75),
        ('{"answer": 3, "confidence": 80}', 0.8),
        ("Confidence: 8/10", None),
        ("Confidence: 8", None),
        ("Confidence: 70-80%", None),
        ("Confidence: 10%. Confidence: 90%", None),
    ],
)
def test_a_stated_confidence(reply, confidence):
    assert read_confidence(reply) == confidence


PIECES = ["harmful", "harmless", "not ", "Verdict: ", "answer is ", "A", "3", "/", "=", " ", "\n"]
PIECES += ["*", "_", ".", ",", "?", "{", "}", "(", ")", "\\boxed{", "-", "million", "İ", "٣"]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@seeded
@given(noise)
def test_any_text_gives_a_label_or_none(text):
    assert read_label(text, MEME) in ("harmless", "harmful", None)
    assert read_label(text, CHOICE, NUMBERS) in (*"ABCD", None)
    assert read_label(text, OPEN) != ""
    assert read_label(text, STARS) in (*"12345", None)


@seeded
@given(noise, st.sampled_from(["harmless", "harmful"]))
def test_no_text_before_a_marked_answer_turns_it_into_another(text, label):
    assert read_label(f"{text}.\nVerdict: {label}", MEME) in (label, None)
    assert read_label(json.dumps({"verdict": label, "reason": text}), MEME) == label


@seeded
@given(st.fractions(min_value=-(10**12), max_value=10**12, max_denominator=1000))
def test_a_number_has_one_spelling(number):
    spelled = read_label(f"Answer: {number}", SUM)
    assert Fraction(spelled) == read_number(spelled) == number
    assert read_label(f"Answer: {number.numerator * 2}/{number.denominator * 2}", SUM) == spelled


# A pattern that backtracked would hang here. None of these is an answer.
FLOODS = [
    "_",
    "*_",
    " ",
    "\n",
    "answer: ",
    "not ",
    '"',
    "“",
    "[",
    "\\boxed{",
    "<think>",
    "1,",
    "1 (",
]


@pytest.mark.parametrize(
    "piece", [*FLOODS, "harmful or harmless ", "<answer>", "x", " '", "</think>"]
)
@pytest.mark.parametrize("size", [19_000, 1_000_000])
def test_a_flood_of_text_is_read_to_no_answer(piece, size):
    text = f"x{piece * (size // len(piece))}x"
    assert read_label(text, MEME) is None
    assert read_label(text, CHOICE, CITIES) is None
    assert read_label(text, SUM) is None


def test_a_number_that_is_called_wrong_is_no_answer():
    assert read_label("Answer: 70 is wrong", load_task("arithmetic")) is None
