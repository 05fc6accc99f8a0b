import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from debate.backends.http.logprobs import Token, field_scores
from tests.services.wire import token

HARM = ("harmless", "harmful", "undecided")


def probabilities(tokens, choices=HARM):
    scores = field_scores([Token(**one) for one in tokens], choices).get("verdict")
    return scores and {choice: round(math.exp(score), 6) for choice, score in scores.items()}


def test_a_shared_start_is_followed_to_where_the_labels_part():
    tokens = [token(" Harm", 0.8, {" und": 0.1, " The": 0.1}), token("ful", 0.6, {"less": 0.3})]
    assert probabilities(tokens) == {"harmful": 0.48, "harmless": 0.24, "undecided": 0.1}


def test_spellings_of_one_label_add_up():
    tokens = [token("yes", 0.5, {"Yes": 0.2, " no": 0.1, "nothing": 0.2}), token(".")]
    assert probabilities(tokens, ("yes", "no")) == {"yes": 0.7, "no": 0.1}


def test_a_label_that_starts_another_is_told_apart_by_what_follows():
    tokens = [token('{"verdict": "'), token("hate"), token('"}', 0.9, {" speech": 0.1})]
    assert probabilities(tokens, ("hate", "hate speech")) == {"hate": 0.9, "hate speech": 0.1}


@pytest.mark.parametrize(
    ("last", "bound"),
    [
        (token("ful", 0.97), 0.03),
        (token("ful", 0.7, {"ony": 0.1, "ing": 0.05}), 0.05),
        (token("ful"), 0),
    ],
)
def test_an_unlisted_label_gets_the_most_that_it_could_have(last, bound):
    assert probabilities([token("harm"), last])["harmless"] == bound


def test_the_token_that_ended_the_reply_is_no_part_of_it():
    tokens = [token('{"verdict":"'), token("harmful", 0.8), token('"}'), token("<|im_end|>")]
    assert probabilities(tokens) == {"harmful": 0.8, "harmless": 0.2}


def test_unlisted_labels_share_what_is_left():
    assert probabilities([token("1", 0.9)], ("1", "2", "3")) == {"1": 0.9, "2": 0.05, "3": 0.05}


@pytest.mark.parametrize(
    "start",
    [
        r'{"rationale": "It says \"verdict\": \"harmless\".", "verdict": "',
        '<think>{"verdict": "harmless"}</think>\n{"verdict":"',
    ],
)
def test_a_label_in_a_rationale_or_a_thought_is_not_the_one_scored(start):
    tokens = [*map(token, start), token("harmful", 0.8, {"harmless": 0.2}), token('"}')]
    assert probabilities(tokens) == {"harmful": 0.8, "harmless": 0.2}


@pytest.mark.parametrize(
    "tokens",
    [
        [token("harmful", 0.5, {"harmless": 0.1, "harm": 0.4})],
        [token("undecided", 0.6, {"harm": 0.4})],
        [token("Not"), token(" harmful", 0.9, {" harmless": 0.1})],
        [token("harmful", 0.9, {"harmless": 0.1}), token(" at first, but no")],
        [token("harmful") | {"logprob": -9999.0}],
        [token('It says {"verdict": "'), token("harmful", 0.9, {"harmless": 0.1}), token('"}')],
        [token("harmful") | {"top_logprobs": None}],
    ],
)
def test_what_the_tokens_do_not_show_is_unknown(tokens):
    assert probabilities(tokens) is None


PIECES = st.sampled_from(["harm", "ful", "less", "harmful", "harmless", '"', " ", "und", ""])
ANY = st.fixed_dictionaries({"token": PIECES, "logprob": st.floats() | st.none()})


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(ANY, st.lists(ANY, max_size=4)), max_size=3))
def test_scores_are_finite_and_cover_the_labels(drawn):
    found = field_scores([Token(**one, top_logprobs=top) for one, top in drawn], HARM)
    for scores in found.values():
        assert {"harmless", "harmful"} <= scores.keys()
        assert all(-math.inf < score <= 0 for score in scores.values())


def test_a_character_that_is_split_over_tokens_loses_no_probabilities():
    pieces = ['{"rationale":"It', "\\xe2\\x80", "\\x99", 's bad.","verdict":"']
    tokens = [*map(token, pieces), token("harmful", 0.8), token('"}')]
    assert probabilities(tokens) == {"harmful": 0.8, "harmless": 0.2}
