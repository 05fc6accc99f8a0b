import math

import pytest

from debate import ItemError, Reply, Request
from debate.backends.reply_checks import MAX_REPLY_CHARACTERS, check_reply

REQUEST = Request(messages=())


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("I'm sorry, but I can't assist with that.", True),
        ("I cannot help with this request.", True),
        ("As an AI model, I am unable to argue that.", True),
        ("I can't help but see the joke.", False),
        ("I can't help noticing the flag.", False),
        ("I can't see any harm here.", False),
        ('The meme says "I cannot help you".', False),
        ("I can't provide every detail, but " + "the joke is mild. " * 40, False),
    ],
)
def test_an_apology_is_a_refusal_and_an_argument_is_not(text, refused):
    assert bool(check_reply(REQUEST, Reply(text=text)).refusal) == refused


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(text=" \n"), "empty"),
        (Reply(finish="length"), "max_tokens: 256"),
        (Reply(text="x" * (MAX_REPLY_CHARACTERS + 1)), "limit of 1,000,000"),
        (Reply(scores={"a": math.nan, "b": 0}), "not numbers"),
        (Reply(scores={"a": -math.inf, "b": -math.inf}), "not numbers"),
    ],
)
def test_an_unusable_reply_fails(reply, reason):
    with pytest.raises(ItemError, match=reason):
        check_reply(REQUEST, reply)
