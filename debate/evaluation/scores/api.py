"""`eval`: how good one system's verdicts and explanations are."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from debate.config.loader import ConfigSource, Overrides
from debate.errors import UsageError, suggest
from debate.evaluation.defaults import BERTSCORE_MODEL
from debate.evaluation.scores.explanations import Explanations
from debate.evaluation.scores.result import Report as Report
from debate.evaluation.scores.verdicts import verdict_remarks, verdict_scores
from debate.evaluation.systems.entries import Entry, NothingToScore, Scorable, System, checked_rows
from debate.evaluation.systems.gold import gold_options, join_labels
from debate.evaluation.systems.labels import TaskSource
from debate.evaluation.systems.marks import Marked, Marking, categories, mark_system
from debate.evaluation.systems.policies import all_rules_right, give_tasks, join_whole_gold
from debate.evaluation.systems.training_rows import learned_from
from debate.inputs.rows import Source
from debate.util.sync import blocking

MAX_GROUPS = 1000
NO_VALUE = "(none)"


@dataclass(frozen=True)
class _Settings:
    how: Marking
    seed: int
    bertscore: str | None
    targets: str | Path | None


async def aevaluate(
    source: Scorable,
    gold: Source | None = None,
    *,
    task: TaskSource = None,
    by: str | None = None,
    forced: bool = False,
    intersect: bool = False,
    bertscore: bool | str = False,
    targets: str | Path | None = None,
    seed: int = 0,
    config: ConfigSource = None,
    overrides: Overrides = (),
    cache: str | Path | None = None,
) -> Report:
    """Score a run, a file of predictions, or rows with `id` and a `label` or an `explanation`.

    `forced` takes each undecided item's more probable label. `bertscore` is True or a model's name.
    `targets` is a file of groups' names. Of `config`, `input` says how to read `gold`, and the
    judge's backend grades open answers, for a task with `scoring: model`.
    """
    options, overrides = gold_options(config, overrides)
    rows = None if gold is None else list(checked_rows(gold, options))
    how = Marking(rows, task, forced, by, intersect, config, overrides, cache, options.encoding)
    model = BERTSCORE_MODEL if bertscore is True else bertscore or None
    settings, systems = _Settings(how, seed, model, targets), categories(source, how)
    give_tasks(systems)
    whole = systems[0].whole if task is None else None
    if len(systems) == 1 and whole is None:
        systems[0].notes += join_labels(systems, rows, by, intersect=intersect)
        return await _report(systems[0], settings)
    return await _report_each(systems, whole, settings)


evaluate = blocking(aevaluate)


async def _report_each(systems: list[System], whole: System | None, settings: _Settings) -> Report:
    """A report for each category or rule that has gold, inside one for a policy as a whole."""
    how = settings.how
    problems: dict[str | None, NothingToScore] = {}
    for system in systems:
        try:
            system.notes += join_labels([system], how.gold, how.by, intersect=how.intersect)
        except NothingToScore as error:
            problems[system.category] = error
    overall = None
    if whole is not None:
        join_whole_gold(whole, systems, how)
        with suppress(NothingToScore):
            overall = await _report(whole, settings)
    reports = {}
    for system in (each for each in systems if each.category not in problems):
        try:
            reports[str(system.category)] = await _report(system, settings)
        except NothingToScore as error:
            problems[system.category] = error
    notes = [f"{name}: {error}" for name, error in problems.items()]
    if overall is not None:
        more = {"categories": reports, "all_rules_right": all_rules_right(systems)}
        return overall.model_copy(update=more | {"notes": overall.notes + notes})
    if not reports:
        raise NothingToScore("\n".join(notes))
    return Report(n=sum(each.n for each in reports.values()), categories=reports, notes=notes)


async def _report(system: System, settings: _Settings) -> Report:
    how = settings.how
    entries = system.entries
    has_labels = not system.only_explains and any(entry.gold is not None for entry in entries)
    explained = _to_explain(system, has_labels, settings)
    # Marking says so if there is nothing to score.
    marked = await mark_system(system, how) if has_labels or not explained else None
    texts = Explanations(explained, settings.bertscore, settings.targets) if explained else None
    scored = {entry.id for entry in (*explained, *(system.entries if marked else ()))}
    entries = [entry for entry in entries if entry.id in scored]
    groups = _groups(system, entries, how.by) if how.by else {}
    report = _score(marked, texts, entries, settings.seed)
    learned = learned_from(system)
    return report.model_copy(
        update={
            "task": marked.task and marked.task.name if marked else system.category,
            "forced": how.forced,
            "by": how.by,
            "groups": {k: _score(marked, texts, each, settings.seed) for k, each in groups.items()},
            "bertscore_model": None if report.bertscore_f1 is None else settings.bertscore,
            "reviewed": system.reviewed,
            "without_gold": system.without_gold,
            "unknown_gold": system.unknown_gold,
            "trained_on": len(learned),
            "without_prediction": system.without_prediction,
            "ungraded": len(system.ungraded),
            "notes": system.notes + (verdict_remarks(marked, report) if marked else []),
        }
    )


def _to_explain(system: System, has_labels: bool, settings: _Settings) -> list[Entry]:
    """The entries whose explanations are scored."""
    entries = [entry for entry in system.entries if entry.references or entry.targets]
    # A system that only labels is not marked down for writing nothing.
    if has_labels and not any(entry.explanation for entry in entries):
        entries = []
    if not entries and system.only_explains:
        raise NothingToScore(
            f"{system.name} has explanations but no reference reasons, so there is nothing to "
            "score. Give --gold a file with `references`, or use `debate rate`, which needs none."
        )
    if settings.bertscore and not any(entry.references for entry in entries):
        system.notes.append("There is no BERTScore: it takes explanations and reference reasons.")
    if not has_labels and entries and (left := len(system.entries) - len(entries)):
        system.without_gold = left
        system.notes.append(f"{left:,} items have no reference reasons, and are left out.")
    return entries


def _score(
    marked: Marked | None, texts: Explanations | None, entries: list[Entry], seed: int
) -> Report:
    fields: dict[str, Any] = {"n": len(entries), "intervals": {}}
    ungraded = set(marked.system.ungraded if marked else ())
    labelled = [e for e in entries if e.gold is not None and e.id not in ungraded]
    if marked and labelled:
        fields = verdict_scores(marked, labelled, seed)
    if texts:
        for name, value, ends in texts.scores({entry.id for entry in entries}, seed):
            fields[name], fields["intervals"][name] = value, ends
        fields["with_references"] = sum(bool(entry.references) for entry in entries)
        fields["with_targets"] = sum(bool(entry.targets) for entry in entries)
    return Report.model_validate(fields)


def _groups(system: System, entries: list[Entry], by: str) -> dict[str, list[Entry]]:
    has_column = any(entry.group is not None for entry in entries)
    if not has_column and by not in ("gold", "status"):
        known = suggest(by, {*system.columns, "gold", "status"})
        raise UsageError(f"No item has a value in the column '{by}'. {known}")
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        value = entry.group if has_column else getattr(entry, by)
        groups.setdefault(value or NO_VALUE, []).append(entry)
    if len(groups) > MAX_GROUPS:
        raise UsageError(
            f"The column '{by}' has {len(groups):,} values, over the limit of {MAX_GROUPS:,} "
            "groups. Choose a column with fewer."
        )
    return dict(sorted(groups.items()))
