"""The verdicts of a run or a predictions file, joined with their gold labels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from debate.calls import Usage
from debate.errors import UsageError
from debate.items import Row
from debate.reading.rows import InputOptions, Source, read_rows
from debate.runs import Run
from debate.task import Task
from debate.transcript import Result

Scorable = Run | Source
"""A run, a file of predictions, or rows with `id` and `label`."""

MAX_NAMED = 3


@dataclass(slots=True)
class Answer:
    """A verdict. `correct` is set by marking, and stays None where a grader gave no grade."""

    label: str | None = None
    probabilities: dict[str, float] | None = None
    correct: bool | None = None


@dataclass(slots=True)
class Entry:
    """One item. It holds no turns, so that a large run fits in memory."""

    id: str
    gold: str | None
    answer: Answer
    status: str
    options: dict[str, str]
    texts: tuple[str, ...] = ()
    """Its text as given, and as an enricher left it."""
    image: str | None = None
    group: str | None = None
    rounds: dict[int, Answer] | None = None
    last_round: int = 0
    usage: Usage | None = None


@dataclass
class System:
    """What one run or file says about its items."""

    name: str
    entries: list[Entry] = field(default_factory=list)
    task: Task | str | None = None
    """A run's task, or the name that an export gives."""
    run: Run | None = None
    columns: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    without_gold: int = 0
    without_prediction: int = 0
    ungraded: list[str] = field(default_factory=list)


def read_system(source: Scorable, by: str | None = None) -> System:
    """`by` is the column that sets each entry's `group`."""
    if isinstance(source, Run) or (isinstance(source, str | Path) and Path(source).is_dir()):
        run = Run(source)
        system = System(str(run.path), task=run.task, run=run)
        for row, result in run.records():
            system.entries.append(_entry(system, row, result, by))
        return system
    system = System(_name(source))
    for row in read_rows(source, InputOptions()):
        if row.problem and "`probabilities`" in row.problem:
            raise UsageError(f"{system.name}, id '{row.id}': {row.problem}")
        system.task = system.task or row.task
        system.entries.append(_entry(system, row, row.verdict, by))
    _check_unique((entry.id for entry in system.entries), system.name)
    return system


def _entry(system: System, row: Row, result: Result | None, by: str | None) -> Entry:
    system.columns.update(row.columns)
    texts = tuple(filter(None, (row.text, result.text if result else None)))
    # In another system's file, the label is its prediction.
    status = "undecided" if row.gold is None else "decided"
    answer = Answer(row.gold, row.probabilities)
    entry = Entry(row.id, None, answer, status, row.options, texts, row.image, _group(row, by))
    if result is not None:
        entry.gold, entry.status, entry.usage = row.gold, result.status, result.usage
        entry.answer = Answer(result.label, result.probabilities)
        entry.rounds = {n: Answer(v.label, v.probabilities) for n, v in result.rounds.items()}
        entry.last_round = max((turn.round for turn in result.turns or row.turns or ()), default=0)
    return entry


def _group(row: Row, by: str | None) -> str | None:
    return row.value(by) if by else None


def read_gold(source: Source) -> list[Row]:
    rows = list(read_rows(source, InputOptions()))
    _check_unique((row.id for row in rows), _name(source))
    if all(row.gold is None for row in rows):
        raise UsageError(f"{_name(source)} has no labels, so there is nothing to score.")
    return rows


def join_gold(system: System, gold: list[Row], by: str | None, *, intersect: bool) -> None:
    """Give entries the labels of a gold file, in place of their own."""
    rows = {row.id: row for row in gold}
    matches = match_ids([entry.id for entry in system.entries], rows)
    if not matches:
        raise UsageError(
            f"No id of {system.name} ({some(entry.id for entry in system.entries)}) is in the "
            f"gold file ({some(rows)}), so there is nothing to score. Check the split."
        )
    for entry in system.entries:
        entry.gold = None
        if entry.id in matches:
            row = rows.pop(matches[entry.id])
            system.columns.update(row.columns)
            entry.gold, entry.options = row.gold, entry.options or row.options
            entry.texts = entry.texts or (row.text,) * bool(row.text)
            entry.group = _group(row, by) or entry.group
    absent = {id: row for id, row in rows.items() if row.gold is not None}
    if not absent:
        return
    system.without_prediction = len(absent)
    note = f"{len(absent):,} gold rows ({some(absent)}) have no prediction"
    # A run records every item that it was given. Another system may have skipped the hard ones.
    if intersect or system.task is not None:
        system.notes.append(f"{note}, and are left out.")
        return
    system.notes.append(f"{note}, and count as having no verdict. --intersect leaves them out.")
    system.entries += [
        Entry(id, row.gold, Answer(), "missing", row.options, group=_group(row, by))
        for id, row in absent.items()
    ]


def keep_labelled(system: System) -> None:
    unlabelled = [entry.id for entry in system.entries if entry.gold is None]
    if len(unlabelled) == len(system.entries):
        raise UsageError(
            f"{system.name} has no gold labels, so there is nothing to score. "
            "Give a file of them with --gold."
        )
    if unlabelled:
        system.without_gold = len(unlabelled)
        system.entries = [entry for entry in system.entries if entry.gold is not None]
        system.notes.append(
            f"{len(unlabelled):,} items ({some(unlabelled)}) have no gold label, and are left out."
        )


def match_ids(ids: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Each id's partner: itself, or the only one left that differs by leading zeros."""
    own, other = set(ids), set(others)
    matches = {id: id for id in own & other}
    padded, partners = _by_number(own - other), _by_number(other - own)
    for number, [id, *rivals] in padded.items():
        if not rivals and len(partners.get(number, ())) == 1:
            matches[id] = partners[number][0]
    return matches


def _by_number(ids: set[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for id in filter(str.isdecimal, ids):
        found.setdefault(id.lstrip("0"), []).append(id)
    return found


def some(values: Iterable[str]) -> str:
    """The first few values, for a message."""
    distinct = list(dict.fromkeys(values))
    shown = ", ".join(f"'{value[:60]}'" for value in distinct[:MAX_NAMED])
    return shown + ", ..." * (len(distinct) > MAX_NAMED)


def _name(source: Source) -> str:
    return str(source) if isinstance(source, str | Path) else "the rows given"


def _check_unique(ids: Iterable[str], name: str) -> None:
    seen = set()
    for id in ids:
        if id in seen:
            raise UsageError(f"The id '{id}' is on several rows of {name}. Keep one of them.")
        seen.add(id)
