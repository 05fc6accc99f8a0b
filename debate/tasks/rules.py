"""The rules of a policy that one debate covers."""

import re
from collections.abc import Collection, Iterator
from typing import Any, Literal, get_args

from pydantic import Field, field_validator, model_validator

from debate.components.base import Options
from debate.util.text import sentence_ends

Severity = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""From the mildest to the worst."""
MAX_RULES = 100
RULE_COLUMNS = ("gold_rules", "broken_rules", "rules")
"""Input columns that may list the rules that a post really breaks."""
RATIONALE = "rationale"
"""The field of a judge's JSON that holds its reasoning, and so can't be a rule's id."""


class Rule(Options):
    """One rule of a policy."""

    text: str = Field(min_length=1)
    severity: Severity = "medium"
    threshold: float | None = Field(default=None, gt=0, lt=1)
    """The probability at which it counts as broken. None is the task's."""

    @model_validator(mode="before")
    @classmethod
    def _allow_text_alone(cls, data: Any) -> Any:
        if isinstance(data, dict) and any(" " in str(key) for key in data):
            raise ValueError("YAML cut this rule at a comma or a colon. Put it in quotation marks.")
        return {"text": data} if isinstance(data, str) else data

    @field_validator("severity", mode="before")
    @classmethod
    def _allow_any_case(cls, severity: Any) -> Any:
        return severity.casefold() if isinstance(severity, str) else severity


def check_ids(ids: Collection[str]) -> None:
    """Refuse ids that can't name a column, a result and a field of the judge's reply."""
    if len(ids) > MAX_RULES:
        raise ValueError(f"a policy may have at most {MAX_RULES} rules.")
    taken = {RATIONALE, "label", "id", "text"}
    for id in ids:
        if not re.fullmatch(r"[\w§][\w §.()/-]{0,63}", id):
            raise ValueError(f"'{id}' can't be a rule's id. Use a short name, such as T1 or spam.")
        if id.casefold() in taken:
            raise ValueError(f"the name '{id}' is taken. Give that rule another id.")
        taken.add(id.casefold())


def listed_ids(cell: str, ids: Collection[str]) -> set[str] | None:
    """Read a list of ids, such as `T1, T3`, `["T1"]` or `none`. None if it holds anything else."""
    known = {id.casefold(): id for id in ids}
    parts = [part.strip("[]{}\"' \t") for part in re.split(r"[,;|\n]", cell.casefold())]
    names = {name for part in parts for name in ([part] if part in known else part.split())}
    return {known[name] for name in names & known.keys()} if names <= {*known, "none"} else None


def passage_on(rule: str, argument: str, ids: Collection[str]) -> str:
    """Return the sentences of an argument that are about one rule, or about none in particular.

    A sentence is about the rules that it cites, or else those of the sentence before it. One that
    cites a rule which the policy lacks is left out, with all that follows from it.
    """
    citation = _citation(ids)
    own: list[str] = []
    general: list[str] = []
    about: set[str] = set()
    for sentence in _sentences(argument):
        cited = {found["id"] or found["other"] for found in citation.finditer(sentence)}
        about = {name.casefold() for name in cited} or about
        if not about:
            general.append(sentence)
        elif rule.casefold() in about and about <= {id.casefold() for id in ids}:
            own.append(sentence)
    return " ".join(own or general)


def _citation(ids: Collection[str]) -> re.Pattern[str]:
    """Make a pattern for the policy's ids, for others of their shape, and for any "rule X9"."""
    known = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    shapes = {re.sub(r"\d+", r"\\d+", re.escape(id)) for id in ids if re.match(r"\D+\d", id)}
    noun = r"(?i:\b(?:rules?|sections?|clauses?|articles?|sec\.|art\.)\s|§\s?)"
    numbered = r"[A-Z]{0,3}-?\d+(?:\.\d+)*[a-z]?"
    # An id that is only a number is cited only as "rule 3".
    lead = noun if all(id[0].isdigit() for id in ids) else rf"(?:{noun})?"
    others = "|".join([*sorted(shapes), rf"{noun}(?:{numbered}|[A-Z])"])
    edge = r"(?![A-Za-z0-9]|\.\d)"
    return re.compile(
        rf"(?<![A-Za-z0-9])(?:{lead}(?P<id>(?i:{known})){edge}|(?P<other>{others}){edge})"
    )


def _sentences(text: str) -> Iterator[str]:
    for line in text.splitlines():
        ends = sentence_ends(line)
        parts = (line[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True))
        yield from filter(None, map(str.strip, parts))
