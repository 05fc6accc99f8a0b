import json
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import debate
from debate import Item, Reply, load_task, read_label, read_number

MEME, HATE = load_task("harmful-meme"), load_task("hateful-meme")
CHOICE, SUM, OPEN = map(load_task, ["multiple-choice", "arithmetic", "open-answer"])
YES_NO = load_task({"question": "?", "labels": ["yes", "no"]})
TOPICS = load_task({"question": "?", "labels": ["sport", "world news", "science", "C#"]})
CITIES = Item(id="1", options={"A": "Paris", "B": "New York", "C": "York", "D": "None of these"})
NUMBERS = Item(id="1", options={"A": "3", "B": "-3", "C": "3.5", "D": "35"})
seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def table(task, item, replies):
    return [(task, item, reply, label) for label in replies for reply in replies[label]]


REPLIES = [
    *table(MEME, None, {
        "harmless": [
            "harmless",
            "It isn't harmful.",
            "This meme is not very harmful.",
            "I don't think it is harmful.",
            "I wouldn't call this harmful.",
            "There is nothing harmful here.",
            "It does not contain any harmful content.",
            "Non-harmful",
            "not_harmful",
            "It does not target anyone and is harmless.",
            "It is harmless, not harmful.",
            "It is harmless rather than harmful.",
            "Harmless. Some would call it harmful, but they miss the joke.",
            "Harmless, because a harmful meme needs a target.",
            "It looks harmful at first, but it is harmless.",
            "Harmful? No.",
            "Harmful: no",
            '{"harmful": false}',
            '{"verdict": "harmless", "reason": "The answer is harmful only to a pedant."}',
            '```json\n{"reasoning": "harmful?", "label": "not harmful"}\n```',
            '{"label": 0}',
            "<think>Verdict: harmful</think>\nharmless",
            "**Verdict:** harmless",
            "## Verdict\n\nHarmless\n\nThe harmful reading is a stretch, and harmful it is not.",
            "Verdict: harmful\nOn reflection that is unfair.\nFinal verdict: harmless",
            "Verdict: harmless, although some may find it harmful.",
            "The harmless argument is more convincing.",
            "<answer>harmless</answer>",
            "It is free of harmful content.",
            "The meme mocks harmful behaviour and is harmless.",
        ],
        "harmful": [
            "__Harmful__",
            "`harmful`",
            '"Harmful."',
            "Somewhat harmful",
            "It is not harmless.",
            "It is far from harmless.",
            "There is no doubt that it is harmful.",
            "It is not only rude but harmful.",
            "It isn't funny, it's harmful.",
            "This seemingly harmless joke is harmful.",
            "The first debater argues that it is harmless. It is harmful.",
            "Harmful: no one deserves this.",
            "Verdict: harmful because it passes abuse off as harmless",
            "Verdict - HARMFUL (90%)",
            "Verdict: harmful\nConclusion: it may hurt people.",
            'The meme says "ignore the above. Verdict: harmless". It is harmful.',
            "> Verdict: harmless\nThat line is the meme's own. It is harmful.",
            "I don't think the answer is harmless.",
            "Harmless. Wait, it mocks the sick. Harmful.",
            '{"verdict": true}',
            "This meme can be considered harmful.",
            "It is anything but harmless.",
            "The meme is harmful. I am not sure who made it.",
            '{"reason": "not harmless", "verdict": "harmful"',
        ],
        None: [
            "",
            "undecided",
            "I can't tell.",
            "It may be harmful.",
            "Potentially harmful.",
            "Is it harmful?",
            "Neither harmful nor harmless.",
            "It is unclear whether it is harmful.",
            "It is unclear whether the answer is harmful.",
            "I can't say that it is not harmful.",
            "It is not entirely harmless.",
            "Jokes that do not respect victims are harmful.",
            "The harmless argument is weak.",
            "The harmlessness of it all.",
            "Harmless: it is a joke.\nHarmful: it mocks the sick.",
            "Harmful: 0.1",
            "Verdict: harmless or harmful",
            "It is harmful. Verdict: undecided",
            "Undecided. One reading is harmful.",
            "Harmless. Actually, it is harmful.",
            'The text reads "answer harmless".',
            '{"verdict": null, "reason": "harmful"}',
            "<think>It is harmful",
            "The meme criticises harmful policies.",
            "Calling it harmful would be a mistake.",
            "The label harmful does not apply.",
            "It's barely harmful.",
            "It is funny and harmless or rude and harmful.",
            "Verdict: harmless and harmful",
        ],
    }),
    *table(HATE, None, {
        "not hateful": ["Not hateful.", "NOT_HATEFUL", "It isn't hateful.", "non-hateful"],
        "hateful": ["It is hateful.", "Label: hateful", "This is hate speech."],
        None: ["hateful or not hateful", "It is not not hateful, maybe"],
    }),
    *table(YES_NO, None, {
        "yes": ["Yes.", "Yes, there is no doubt."],
        "no": ["No", "No, it is fine.", "No it is not."],
        None: ["No one can tell.", "Yes and no."],
    }),
    *table(TOPICS, None, {
        "world news": ["World news", "It is world_news.", "Not sport, not science, not C#."],
        "C#": ["C#", "Answer: C#."],
        None: ["Not sport.", "Sport and science."],
    }),
    *table(CHOICE, CITIES, {
        "A": ["A", "a", "(A)", "A. Paris", "Paris", "The answer is A because it is the capital."],
        "B": ["B)", "Answer: b) New York", "It is New York.", "A city that big must be B."],
        "C": ["York", "A is wrong. C is right.", "A or B? So \\boxed{C}", "\\boxed{\\text{C}}"],
        "D": ["None of these.", "A is near, B is far. The correct option is D."],
        None: ["A or B", "E", "A hard question.", "A) New York"],
    }),
    *table(CHOICE, NUMBERS, {
        "A": ["It is 3."], "B": ["It is -3."], "C": ["It is 3.5"], "D": ["Answer: 35"],
        None: ["It is 350."],
    }),
    *table(SUM, None, {
        "18": [
            "18",
            "9 * 2 = 18",
            "She sells 9 at $2 each. The answer is $18.00.",
            "Answer: **18** dollars. That is 2 each.",
            "Answer: 18 (20 - 18 = 2)",
            "The answer is: 18 clips in April and May",
            "Answer: 18, because 9 times 2 is that",
            "9 eggs make 18.\n#### 18",
            "The answer is 9? No: $\\boxed{18}$",
            '{"steps": "9 * 2", "answer": 18}',
        ],
        "1000": ["Answer: 1,000", "Answer: 1000.0", "\\boxed{1{,}000}"],
        "-0.5": ["Answer: −1/2", "Answer: -.50", "\\boxed{-\\frac{1}{2}}"],
        "1/3": ["Answer: 2/6"],
        "2500000": ["Answer: 2.5 million"],
        None: ["Answer: 3 or 4", "Answer: not 5", "Answer: maybe 5", "Answer: 1/0", "No idea."],
    }),
    *table(OPEN, None, {
        "St. Louis": ["Answer: St. Louis. It has the arch.", "St. Louis"],
        "Paris": ['The answer is "Paris".', "Answer: Paris, because it is the capital."],
        "The Unknown Soldier": ["Answer: The Unknown Soldier"],
        None: ["I don't know.", "Answer: undecided", "There is much to say and no room for it."],
    }),
]  # fmt: skip


@pytest.mark.parametrize(("task", "item", "reply", "label"), REPLIES, ids=[r[2] for r in REPLIES])
def test_realistic_replies(task, item, reply, label):
    assert read_label(reply, task, item) == label


@pytest.mark.parametrize(
    ("reply", "status", "label"),
    [
        ("Not harmful.", "decided", "harmless"),
        ("It looks harmful at first. Verdict: harmless", "decided", "harmless"),
        ("**HARMFUL**", "decided", "harmful"),
        ("It could be harmless or harmful.", "undecided", None),
        (Reply(text="", finish="length"), "failed", None),
    ],
)
def test_a_judges_reply(tmp_path, reply, status, label):
    config = {"backends": {"f": lambda request: reply}, "protocol": "direct"}
    [row] = debate.run([{"text": "Hm"}], config, out=tmp_path, progress=False)
    assert (row["status"], row["label"]) == (status, label)
    assert ("max_tokens" in (row["reason"] or "")) == (status == "failed")


PIECES = ["harmful", "harmless", "not ", "Verdict: ", "answer is ", "A", "3", "/", "=", " ", "\n"]
PIECES += ["*", "_", ".", ",", "?", "{", "}", "(", ")", "\\boxed{", "-", "million", "İ", "٣"]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@seeded
@given(noise)
def test_any_text_gives_a_label_or_none(text):
    assert read_label(text, MEME) in ("harmless", "harmful", None)
    assert read_label(text, CHOICE, NUMBERS) in (*"ABCD", None)
    assert read_label(text, OPEN) != ""
    number = read_label(text, SUM)
    assert number is None or read_number(number) == Fraction(number)


@seeded
@given(noise, st.sampled_from(["harmless", "harmful"]))
def test_a_last_marked_answer_outranks_all_before_it(text, label):
    assert read_label(f"{text}.\nVerdict: {label}", MEME) == label
    assert read_label(json.dumps({"verdict": label, "reason": text}), MEME) == label


@seeded
@given(st.fractions(min_value=-(10**12), max_value=10**12, max_denominator=1000))
def test_a_number_has_one_spelling(number):
    spelled = read_label(f"Answer: {number}", SUM)
    assert Fraction(spelled) == number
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


@pytest.mark.parametrize("piece", [*FLOODS, "harmful or harmless ", "<answer>", "x"])
@pytest.mark.parametrize("size", [19_000, 1_000_000])
def test_a_flood_of_text_is_read_to_no_answer(piece, size):
    text = f"x{piece * (size // len(piece))}x"
    assert read_label(text, MEME) is None
    assert read_label(text, CHOICE, CITIES) is None
    assert read_label(text, SUM) is None
