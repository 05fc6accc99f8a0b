"""Asking a service for one of several choices, and reading their probabilities."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

TOP_LOGPROBS = 20
# OpenAI's stand-in for "too unlikely to say".
UNKNOWN_LOGPROB = -9999
# The share of probability that may rest on a start that several choices have, such as "harm".
MAX_AMBIGUOUS_SHARE = 0.01

_BEFORE = r"""\W*(?:(?:verdict|answer)\W*:\W*?)?"""
_MARKS = " \t\r\n\"'*`:{"


class Alternative(BaseModel):
    token: str
    logprob: float | None = None


class Token(Alternative):
    """A token of a reply, with the likeliest ones for its place."""

    top_logprobs: list[Alternative] | None = None


def verdict_schema(choices: Sequence[str]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {"verdict": {"type": "string", "enum": list(choices)}},
        "required": ["verdict"],
        "additionalProperties": False,
    }


def choice_scores(tokens: Sequence[Token], choices: Sequence[str]) -> dict[str, float] | None:
    """The log-probability of each choice, or None unless the tokens show it for every label.

    It follows the reply's own tokens until only one choice fits, and credits each alternative on
    the way to the choice that it starts. So "harm|ful" also scores "harm|less".
    """
    text = "".join(token.token for token in tokens)
    named = "|".join(map(re.escape, sorted(choices, key=len, reverse=True)))
    bare = len(text) < 1000 and re.fullmatch(rf"{_BEFORE}({named})\W*", text, re.IGNORECASE)
    if not bare:
        return None
    mass: defaultdict[str, float] = defaultdict(float)
    written, reached, ambiguous, end = "", 1.0, 0.0, 0
    for token in tokens:
        end += len(token.token)
        if end <= bare.start(1):
            continue
        for other in token.top_logprobs or ():
            if other.token != token.token and (share := reached * _probability(other)):
                fitting = _fitting(written + other.token, choices)
                if len(fitting) == 1:
                    mass[fitting[0]] += share
                elif fitting:
                    ambiguous += share
        written += token.token
        reached *= _probability(token)
        if len(fitting := _fitting(written, choices)) == 1:
            mass[fitting[0]] += reached
            break
    else:
        return None
    known = reached and all(mass[choice] for choice in choices if choice != "undecided")
    if not known or ambiguous > MAX_AMBIGUOUS_SHARE * sum(mass.values()):
        return None
    return {choice: math.log(min(1, mass[choice])) for choice in choices if mass[choice]}


def _probability(token: Alternative) -> float:
    if token.logprob is None or not token.logprob > UNKNOWN_LOGPROB:
        return 0
    return math.exp(min(0, token.logprob))


def _fitting(start: str, choices: Sequence[str]) -> list[str]:
    """The choices that a reply with this start may be."""
    start = start.lstrip(_MARKS).casefold()
    return [
        choice
        for choice in choices
        if (start and choice.casefold().startswith(start))
        or (start.startswith(choice.casefold()) and not re.search(r"\w", start[len(choice) :]))
    ]
