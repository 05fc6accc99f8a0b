import json
import math

import pytest

from debate import ItemError, Reply, Request, ToolCall
from debate.backends.reply_checks import MAX_REPLY_CHARACTERS, check_reply

REQUEST = Request(messages=())


@pytest.mark.parametrize(
    "reply",
    [
        Reply(text="I'm sorry, but I can't assist with that."),
        Reply(tool_calls=(ToolCall(id="1", name="add", arguments="{}"),)),
        Reply(question_scores={"T1": {"yes": -1, "no": -2}}),
    ],
)
def test_whatever_the_model_said_is_left_for_its_reader(reply):
    assert check_reply(REQUEST, reply) == reply


def test_only_a_services_own_refusal_survives_in_an_old_cache():
    said = "I can't write this off as a joke."
    guessed = json.dumps({"text": f"{said} ", "refusal": f"The model declined: {said}"})
    assert Reply.model_validate_json(guessed).refusal is None
    assert Reply.model_validate_json('{"refusal": "The model declined: No."}').refusal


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
