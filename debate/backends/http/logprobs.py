"""Asking a service for one of several choices, and reading their probabilities."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, islice
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json

from debate.records.calls import Request
from debate.tasks.answers.thoughts import without_thoughts

# OpenAI's chat completions refuse more.
TOP_LOGPROBS = 5
# OpenAI's stand-in for "too unlikely to say".
UNKNOWN_LOGPROB = -9999
# The share of probability that may rest on a start that several choices have, such as "harm".
MAX_AMBIGUOUS_SHARE = 0.01
# Services round their figures, so that nothing may seem to be left over.
MIN_PROBABILITY = 1e-9
VERDICT = "verdict"

_BEFORE = r"""\W*(?:(?:verdict|answer)\W*:\W*?)?"""
_AFTER = re.compile(r'"|\W*$')
_MARKS = " \t\r\n\"'*`:{"
# vLLM lists the token that ended the reply, such as <|im_end|>.
_END_TOKEN = re.compile(r"<[^\s<>]{1,40}>$")
# OpenAI spells a token that holds only some bytes of a character so, and JSON has no such escape.
_PART_OF_A_CHARACTER = re.compile(r"\\x[0-9a-f]{2}")
_STRING = r'"((?:[^"\\]|\\.)*+)"'
_FIELD = re.compile(rf"{_STRING}(?:\s*:\s*{_STRING})?")


class Alternative(BaseModel):
    """A token that a reply might have had in one place."""

    token: str
    logprob: float | None = None


class Token(Alternative):
    """A token of a reply, with the likeliest ones for its place."""

    top_logprobs: list[Alternative] | None = None


def verdict_schema(request: Request, choices: Sequence[str]) -> dict[str, Any]:
    """The JSON Schema of a reply that gives the verdict, or answers each of the questions."""
    choice = {"type": "string", "enum": list(choices)}
    properties: dict[str, Any] = {"rationale": {"type": "string"}} if request.rationale else {}
    properties |= dict.fromkeys(request.questions or [VERDICT], choice)
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def field_scores(tokens: Sequence[Token], choices: Sequence[str]) -> dict[str, dict[str, float]]:
    """The log-probability of each choice, for each field of the reply that holds a choice.

    A reply that is only a choice counts as the field `verdict`.
    """
    ends = list(accumulate(len(token.token) for token in tokens))
    places = _places("".join(_PART_OF_A_CHARACTER.sub("????", t.token) for t in tokens), choices)
    scored = {
        name: _follow(islice(tokens, bisect_right(ends, place), None), choices)
        for name, place in places.items()
    }
    return {name: scores for name, scores in scored.items() if scores}


def _places(text: str, choices: Sequence[str]) -> dict[str, int]:
    """Where in the text each field's choice starts."""
    said = _END_TOKEN.sub("", without_thoughts(text).strip()).rstrip()
    if (offset := text.rfind(said)) < 0:
        return {}
    if fields := _json_object(said):
        return {
            field[1]: offset + field.start(2)
            for field in _FIELD.finditer(said)
            if field[2] in choices and fields.get(field[1]) == field[2]
        }
    named = "|".join(map(re.escape, sorted(choices, key=len, reverse=True)))
    bare = len(said) < 1000 and re.fullmatch(rf"{_BEFORE}({named})\W*", said, re.IGNORECASE)
    return {VERDICT: offset + bare.start(1)} if bare else {}


def _json_object(text: str) -> dict[str, Any]:
    try:
        found = from_json(text.strip("`").removeprefix("json"))
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _follow(tokens: Iterable[Token], choices: Sequence[str]) -> dict[str, float] | None:
    """Score the choices from the tokens that spell one of them.

    It follows the tokens until only one choice fits, and credits each alternative on the way to
    the choice that it starts. So "harm|ful" also scores "harm|less". A label that no alternative
    starts gets the most that it could have had where it parts from the reply.
    """
    mass: defaultdict[str, float] = defaultdict(float)
    bounds: dict[str, float] = {}
    written, reached, ambiguous, fitting = "", 1.0, 0.0, list(choices)
    for token in tokens:
        if not token.top_logprobs:
            return None
        others = [other for other in token.top_logprobs if other.token != token.token]
        for other in others:
            starts = _fitting(written + other.token, choices)
            if len(starts) == 1:
                mass[starts[0]] += reached * _probability(other)
            elif starts:
                ambiguous += reached * _probability(other)
        written += token.token
        before, fitting = fitting, _fitting(written, choices)
        unlisted = [one for one in before if one not in (*fitting, "undecided") and not mass[one]]
        listed = [share for share in map(_probability, [token, *others]) if share]
        for label in unlisted:
            bounds[label] = reached * min([(1 - sum(listed)) / len(unlisted), *listed])
        reached *= _probability(token)
        if len(fitting) <= 1:
            break
    if len(fitting) != 1 or not reached:
        return None
    mass[fitting[0]] += reached
    if ambiguous > MAX_AMBIGUOUS_SHARE * sum(mass.values()):
        return None
    return {
        choice: math.log(min(1, mass[choice] or max(bounds[choice], MIN_PROBABILITY)))
        for choice in choices
        if mass[choice] or choice in bounds
    }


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
        or (start.startswith(choice.casefold()) and _AFTER.match(start, len(choice)))
    ]
