"""The verdicts of a run or a predictions file, with their gold labels."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeGuard

from debate.errors import UsageError, first_few
from debate.evaluation.systems.content import Content, Contents, match_content
from debate.inputs.rows import InputOptions, Source, read_rows
from debate.records.calls import Usage
from debate.records.items import Row
from debate.records.result import Result
from debate.store.overall import overall_result
from debate.store.run import Run
from debate.tasks.task import Task
from debate.util.gc_tuning import rarer_collections

Scorable = Run | Source
"""A run, a file of predictions, or rows with `id` and a `label` or an `explanation`."""

_SCORED_FIELDS = ("probabilities", "references", "targets")
_GIVEN_IN_FORMAT_1 = "The label came with the input."


class NothingToScore(UsageError):
    """There is no gold, or no verdict. Another category of the same run may have some."""


@dataclass(slots=True)
class Answer:
    """A verdict. `correct` is set by marking, and stays None where a grader gave no grade."""

    label: str | None = None
    probabilities: dict[str, float] | None = None
    correct: bool | None = None
    score: float | None = None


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
    content: Content = field(default_factory=Content)
    group: str | None = None
    rounds: dict[int, Answer] | None = None
    last_round: int = 0
    usage: Usage | None = None
    explanation: str = ""
    """Kept only where it may be scored."""
    references: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    gold_score: float | None = None
    """On a scale, the gold as it was given. `gold` is then the nearest label."""
    declined: tuple[str, ...] = ()
    """The side, or else the speaker, of each declined turn."""

    @property
    def answers(self) -> tuple[Answer, ...]:
        """Its verdict, and its verdict after each round."""
        return self.answer, *(self.rounds or {}).values()


@dataclass
class System:
    """What one run or file says about its items, in one category."""

    name: str
    entries: list[Entry] = field(default_factory=list)
    task: Task | str | None = None
    """A run's task, or the name that an export gives."""
    run: Run | None = None
    columns: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    without_gold: int = 0
    unknown_gold: int = 0
    without_prediction: int = 0
    ungraded: list[str] = field(default_factory=list)
    reviewed: int = 0
    has_gold_file: bool = False
    """Whether its gold labels are from `--gold`."""
    has_verdicts: bool = True
    """False for a file of explanations alone."""
    labels_given: bool = False
    """Whether `debate explain` took its labels from the input, so that they can't be wrong."""
    among_others: bool = False
    """Whether other categories are scored with it."""
    whole: "System | None" = None
    """For one of a policy's rules, what is said of each post under all of them."""
    shared_ids: dict[str, str] = field(default_factory=dict)
    """The id that each item goes by among the systems that it is compared with."""

    @property
    def contents(self) -> Contents:
        return {entry.id: entry.content for entry in self.entries}

    def shared_id(self, id: str) -> str:
        return self.shared_ids.get(id, id)

    @property
    def only_explains(self) -> bool:
        return self.labels_given or not self.has_verdicts

    @property
    def category(self) -> str | None:
        return self.task.name if isinstance(self.task, Task) else self.task


def read_systems(
    source: Scorable, by: str | None, encoding: str | None, *, explanations: bool
) -> dict[str | None, System]:
    """Each category by name. `by` is the column that sets each entry's `group`.

    Explanations are kept for rows that have reasons of their own, or for all with `explanations`.
    """
    with rarer_collections():
        if is_run(source):
            return _run_systems(Run(source), by, explanations)
        return _file_systems(source, by, encoding, explanations)


def _run_systems(run: Run, by: str | None, explanations: bool) -> dict[str | None, System]:
    name, policy, notes = str(run.path), run.policy, list(filter(None, [run.version_note]))
    whole = System(name, task=policy, run=run, notes=notes) if policy else None
    systems: dict[str | None, System] = {
        task.name: System(name, task=task, run=run.only(task.name), whole=whole, notes=notes.copy())
        for task in run.tasks
    }
    for row, results in run.all_records():
        if whole and policy:
            overall = overall_result(policy, list(results.values()))
            whole.entries.append(_entry(whole, row, overall, by, explanations))
        for task in run.tasks:
            system = systems[task.name]
            entry = _entry(system, task.with_own_gold(row), results[task.name], by, explanations)
            # One debate serves every rule, so each is charged with all of it.
            entry.usage = whole.entries[-1].usage if whole else entry.usage
            system.entries.append(entry)
    return systems


def _file_systems(
    source: Source, by: str | None, encoding: str | None, explanations: bool
) -> dict[str | None, System]:
    name = source_name(source)
    systems: dict[str | None, System] = {}
    rules: dict[str | None, System] = {}
    for row in checked_rows(source, InputOptions(encoding=encoding)):
        if row.task not in systems:
            systems[row.task] = System(name, task=row.task, has_verdicts=False)
        system = systems[row.task]
        system.has_verdicts |= any((row.verdict, row.gold, row.probabilities))
        system.entries.append(_entry(system, row, row.verdict, by, explanations))
        for rule, result in row.earlier.items():
            own = rules.setdefault(rule, System(name, task=rule, whole=system))
            entry = _entry(own, row, result, by, explanations)
            entry.gold = row.value(rule)
            own.entries.append(entry)
    for system in systems.values():
        system.has_verdicts |= "explanation" not in map(str.casefold, system.columns)
    return rules or systems or {None: System(name)}


def is_run(source: Scorable) -> TypeGuard[Run | str | Path]:
    return isinstance(source, Run) or (isinstance(source, str | Path) and Path(source).is_dir())


def _entry(
    system: System, row: Row, result: Result | None, by: str | None, explanations: bool
) -> Entry:
    system.columns.update(row.columns)
    texts = tuple(filter(None, (row.text, result.text if result else None)))
    # In another system's file, the label is its prediction.
    status = "undecided" if row.gold is None else "decided"
    answer = Answer(row.gold, row.probabilities)
    content = Content.of(row, system.task.columns if isinstance(system.task, Task) else ())
    entry = Entry(row.id, None, answer, status, row.options, texts, content, group_of(row, by))
    entry.references, entry.targets = row.references, row.targets
    if explanations or row.references or row.targets:
        entry.explanation = explanation_of(row, result)
    if result is not None:
        # Release 0.1.0 stored only the sentence.
        system.labels_given |= result.label_given or result.reason == _GIVEN_IN_FORMAT_1
        entry.gold, entry.status, entry.usage = row.gold, result.status, result.usage
        entry.answer = Answer(result.label, result.probabilities, score=result.score)
        if result.rounds:
            entry.rounds = {n: Answer(v.label, v.probabilities) for n, v in result.rounds.items()}
        turns = result.turns or row.turns or ()
        entry.last_round = max((turn.round for turn in turns), default=0)
        entry.declined = tuple(turn.stance or turn.speaker for turn in turns if turn.declined)
    return entry


def explanation_of(row: Row, result: Result | None) -> str:
    return ((result.explanation if result else row.value("explanation")) or "").strip()


def group_of(row: Row, by: str | None) -> str | None:
    return row.value(by) if by else None


def usable_rows(
    source: Source, fields: Collection[str], options: InputOptions | None = None
) -> Iterator[Row]:
    """A file's rows, whatever columns it has. A fault in one of `fields` is refused."""
    for row in read_rows(source, options, to_join=True):
        if row.problem_field in fields:
            raise UsageError(f"{source_name(source)}, id '{row.id}': {row.problem}")
        yield row


def checked_rows(source: Source, options: InputOptions | None = None) -> Iterator[Row]:
    """The rows to score. What would be scored wrongly is refused."""
    name, seen = source_name(source), set()
    for row in usable_rows(source, _SCORED_FIELDS, options):
        if (row.task, row.id) in seen:
            raise UsageError(f"The id '{row.id}' is on several rows of {name}. Keep one of them.")
        seen.add((row.task, row.id))
        yield row


def keep_labelled(system: System) -> None:
    unlabelled = [entry.id for entry in system.entries if entry.gold is None]
    if len(unlabelled) == len(system.entries):
        raise NothingToScore(
            f"{system.name} has no gold labels, so there is nothing to score. "
            "Give a file of them with --gold."
        )
    if unlabelled:
        system.without_gold = len(unlabelled)
        system.entries = [entry for entry in system.entries if entry.gold is not None]
        system.notes.append(
            f"{len(unlabelled):,} items ({first_few(unlabelled)}) have no gold label, "
            "and are left out."
        )


def match_ids(ids: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Each id's partner: itself, or the only one left with its number, as 7 has 007 or 7.0."""
    own, other = set(ids), set(others)
    matches = {id: id for id in own & other}
    padded, partners = _by_number(own - other), _by_number(other - own)
    for number, [id, *rivals] in padded.items():
        if not rivals and len(partners.get(number, ())) == 1:
            matches[id] = partners[number][0]
    return matches


def shared_ids(own: Mapping[str, Content], known: Mapping[str, Content]) -> dict[str, str]:
    """Each item's id among the known items, or else one that none of them has.

    Runs number rows without ids in the order that they meet them, so numbers go by content.
    """
    found = match_content(*({id: s[id] for id in s if id.isdecimal()} for s in (own, known)))
    taken, by_id = set(found.values()), match_ids(own, known)
    for id in own.keys() - found.keys():
        found[id] = f"{id} (another)" if by_id.get(id) in taken else by_id.get(id, id)
    return found


def _by_number(ids: set[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for id in ids:
        if (digits := id.removesuffix(".0")).isdecimal():
            found.setdefault(digits.lstrip("0"), []).append(id)
    return found


def source_name(source: Scorable) -> str:
    return str(source) if isinstance(source, str | Path) else "the rows given"
