import pytest

from debate import Item
from debate.agents.quotes import MAX_QUOTES, check_quotes
from tests.debate.scripted import Script, prompt

ITEM = Item(
    id="1",
    text="I can't believe\nIT'S Monday, again! 今日は月曜日です लड़की",
    context={"caption": "A tired cat."},
    evidence={"notes": "posted by a bot"},
)


@pytest.mark.parametrize(
    ("argument", "verified"),
    [
        ('It says "believe it’s monday again."', [True]),
        ("It shows “a tired cat” and «a happy dog».", [True, False]),
        ('"Monday believe"', [False]),
        ('"Mon"', [False]),
        ('"I can"', [False]),
        ('"again a tired cat"', [False]),
        ("「月曜日」", [True]),
        ('"लड़की" or "लड़का"', [True, False]),
        ('A 6" nail, and "tired cat"', [True]),
        ('"" then "tired cat" and "tired cat" and "?!"', [True]),
        ('The answer is "harmful".', []),
        ('"posted by a bot"', [False]),
    ],
)
def test_quotes_are_checked_word_for_word(argument, verified):
    assert [
        quote.verified for quote in check_quotes(argument, ITEM, labels=["harmful"])
    ] == verified


def test_a_flood_of_quotes_is_capped():
    flood = " ".join(f'"quote {n}"' for n in range(20_000))
    assert len(check_quotes(flood, ITEM)) == MAX_QUOTES


def test_the_judge_learns_which_quotes_of_private_evidence_are_true(tmp_path):
    script = Script(lambda request: 'I read "by a bot".')
    rows = [{"text": "A post.", "notes": "Posted by a bot. UNQUOTED"}]
    [row] = script.run(tmp_path, rows, debaters=[{"evidence": ["notes"]}, {}])
    assert [turn["quotes"][0]["verified"] for turn in row["turns"]] == [True, False]
    assert "unverified" in prompt(script.judged[0])
    assert "UNQUOTED" not in prompt(script.judged[0])
