"""Reading a score from a rater's reply."""

import math
import re

from debate.records.calls import Reply
from debate.records.verdict import most_probable
from debate.tasks.answers.labels import MAX_READ_CHARACTERS, without_thoughts

SCALE = ("1", "2", "3", "4", "5")
MIN_PROBABILITY = 0.1
"""A model that gives all five scores less than this was about to say something else."""

# Not the start of 4.5, 3-4, 3 or 4, or 4/10.
_SCORE = r"""([1-5])(?:\.0)?(?:\ ?/\ ?5|\ out\ of\ 5)?
    (?!\w|[.,]\ ?\d|\ ?[-–/]\ ?\d|\ (?:or|to|out\ of)\ \d)"""
_MARKED = re.compile(
    rf"""\b(?:(?:score|rating|verdict|answer)(?:"?\ ?[:=]|\ is|\ of)
    |(?:rate|give|score)\ (?:it|this)(?:\ explanation)?(?:\ an?)?)\s*"?(?:{_SCORE}|\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_ALONE = re.compile(
    rf"""(?:\w+:\ )?"?{_SCORE}"?\ *(?:\Z|[\n.,:(]|[-–—]\ |because)""", re.IGNORECASE | re.VERBOSE
)
_LIST = re.compile(r"1[.)] .*\n2[.)] ", re.DOTALL)
_DOUBT = re.compile(r"\b(?:not|never|cannot)\b|n['’]t\b", re.IGNORECASE)


def read_score(reply: Reply) -> int | None:
    """None unless the reply gives exactly one score on the scale."""
    if reply.scores:
        likely = sum(math.exp(min(0, each)) for each in reply.scores.values()) >= MIN_PROBABILITY
        best = most_probable(reply.probabilities)
        return int(best) if likely and best in SCALE else None
    text = without_thoughts(reply.text)
    if len(text) > MAX_READ_CHARACTERS:
        return None
    text = re.sub(r"[*_`#]", "", text).strip()
    found = set()
    for match in _MARKED.finditer(text):
        lead = re.split(r"[.,;\n]", text[max(0, match.start() - 40) : match.start()])[-1]
        if not _DOUBT.search(lead):
            found.add(match[1])
    if (first := _ALONE.match(text)) and not _LIST.match(text):
        found.add(first[1])
    score = found.pop() if len(found) == 1 else None
    return int(score) if score else None
