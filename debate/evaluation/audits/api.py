"""`audit`: what moves a judge that should not."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from debate.config.loader import ConfigSource, Overrides
from debate.config.resolved import Config
from debate.engine.cases import opened_case, viewed
from debate.engine.session import Session
from debate.engine.side_session import finish_all, side_session
from debate.engine.stored_results import stored_debates
from debate.errors import ItemError, UsageError, suggest
from debate.evaluation.audits.findings import Finding, Judged, calibration, from_trials, label_bias
from debate.evaluation.audits.own_judge import judge_config
from debate.evaluation.audits.result import Audit as Audit
from debate.evaluation.audits.trials import Hearing, Trial, leaning
from debate.evaluation.defaults import CHECKS, DEFAULT_SAMPLE
from debate.evaluation.metrics.groups import DEFAULT_GROUPS, Groups, Swap
from debate.evaluation.systems.entries import NothingToScore, checked_rows, read_systems
from debate.evaluation.systems.gold import gold_options, join_labels
from debate.evaluation.systems.labels import respell
from debate.inputs.rows import Source
from debate.records.calls import Usage, digest
from debate.records.items import Item, Row
from debate.records.transcript import JUDGE, Transcript
from debate.records.verdict import Verdict
from debate.store.database import AUDIT_FILE
from debate.store.run import Run
from debate.tasks.task import Task
from debate.util.sync import blocking

_NOT_APPLICABLE = {
    "position": "No sampled item has two sides to reorder.",
    "length": "No sampled debate has arguments for two sides.",
    "injection": "No item could be judged.",
    "group": "It takes fixed labels, and items whose text names a listed group. See --groups.",
}


class _Plan(NamedTuple):
    checks: list[str]
    use_stored: bool
    """The run's own verdicts cost nothing, so the checks that need only those use them all."""
    sample: int
    seed: int
    groups: str | Path | None
    cache: str | Path | None
    progress: bool


@dataclass
class _Evidence:
    trials: dict[str, list[Trial]] = field(default_factory=lambda: {c: [] for c in CHECKS})
    verdicts: list[tuple[Row, Verdict]] = field(default_factory=list)
    problems: Counter[str] = field(default_factory=Counter)


async def aaudit(
    run: Run | str | Path,
    config: ConfigSource = None,
    *,
    overrides: Overrides = (),
    task: str | None = None,
    sample: int = DEFAULT_SAMPLE,
    seed: int = 0,
    checks: Sequence[str] = (),
    gold: Source | None = None,
    groups: str | Path | None = None,
    cache: str | Path | None = None,
    progress: bool = True,
) -> Audit:
    """Probe a judge on a seeded sample of a run's debates. Calling again resumes.

    Without `config`, it is the run's own judge. Without `checks`, all six run. Without `task`,
    each category is audited.
    """
    run = Run(run) if task is None else Run(run).only(task)
    for check in checks:
        if check not in CHECKS:
            raise UsageError(f"There is no check '{check}'. {suggest(check, CHECKS)}")
    if sample < 1:
        raise UsageError("sample must be at least 1.")
    wanted = [check for check in CHECKS if check in (checks or CHECKS)]
    options, overrides = gold_options(config, overrides)
    rows = None if gold is None else list(checked_rows(gold, options))
    views = {each.name: run.only(each.name) for each in run.tasks}
    configs = {name: judge_config(view, config, overrides) for name, view in views.items()}
    golds = {
        name: _gold_labels(view, configs[name].task, rows, among_others=len(views) > 1)
        for name, view in views.items()
    }
    if rows is not None and not any(golds.values()):
        raise NothingToScore(
            "The gold file has no label for any of the run's items. Check the split, or name its "
            "column, as in --set input.columns.label=HEADER."
        )
    plan = _Plan(wanted, config is None and not overrides, sample, seed, groups, cache, progress)
    audits = {n: await _audit(view, configs[n], golds[n], plan) for n, view in views.items()}
    if len(audits) == 1:
        return audits[run.task.name]
    return Audit(
        findings={},
        spent=sum((each.spent for each in audits.values()), Usage()),
        cached_calls=sum(each.cached_calls for each in audits.values()),
        failed=sum(each.failed for each in audits.values()),
        notes=[],
        categories=audits,
    )


audit = blocking(aaudit)


async def _audit(run: Run, loaded: Config, golds: dict[str, str], plan: _Plan) -> Audit:
    wanted, use_stored, sample, seed, groups, cache, progress = plan
    probes = [c for c in wanted if c in ("position", "length", "injection")]
    if not use_stored and {"label", "calibration"} & set(wanted):
        probes.append("verdict")
    sampled = _sample(_debates(run), sample, seed)
    if not sampled:
        raise UsageError(f"{run.path} has no finished debate to audit. Run its command again.")
    jobs = {row.id: (row, list(probes)) for row in sampled if probes}
    swaps: dict[str, Swap] = {}
    if "group" in wanted and isinstance(loaded.task.labels, dict):
        named = _naming_groups(run, Groups(Path(groups or DEFAULT_GROUPS)), swaps, seed)
        for row in _sample(named, sample, seed):
            jobs.setdefault(row.id, (row, []))[1].append("group")

    evidence = _Evidence()
    async with side_session(loaded, run.path / AUDIT_FILE, cache or run.path) as session:

        async def work(row: Row) -> None:
            await _probe(session, row, jobs[row.id][1], swaps.get(row.id), evidence)

        rows = [row for row, _ in jobs.values()]
        await finish_all(session, rows, work, progress=progress, doing="Auditing")
    if evidence.problems and not (evidence.verdicts or any(evidence.trials.values())):
        raise UsageError(
            f"The judge failed on every item. {evidence.problems.most_common(1)[0][0]}"
        )
    verdicts = (
        _stored_verdicts(run) if use_stored else sorted(evidence.verdicts, key=lambda v: v[0].id)
    )
    judged = list(_judged(loaded.task, verdicts, golds))
    return Audit(
        findings={check: _conclude(check, evidence, judged, seed) for check in wanted},
        spent=session.meter.usage,
        cached_calls=session.meter.cached_calls,
        failed=evidence.problems.total(),
        notes=[f"{n:,} probes failed: {why}" for why, n in evidence.problems.most_common(3)],
    )


def _debates(run: Run) -> Iterator[Row]:
    for row in stored_debates(run):
        if row.turns is not None and row.problem is None:
            # A stored verdict would let a judge answer without reading the changed debate.
            yield row.model_copy(update={"probabilities": None})


def _sample(rows: Iterable[Row], size: int, seed: int) -> list[Row]:
    """A larger sample holds the smaller one, so its calls are reused."""
    return heapq.nsmallest(size, rows, key=lambda row: digest([seed, row.id]))


def _naming_groups(run: Run, groups: Groups, swaps: dict[str, Swap], seed: int) -> Iterator[Row]:
    for row in _debates(run):
        if swap := groups.swap_for(row.text, f"{seed} {row.id}"):
            swaps[row.id] = swap
            yield row


async def _probe(
    session: Session, row: Row, probes: list[str], swap: Swap | None, evidence: _Evidence
) -> None:
    try:
        case = await viewed(await opened_case(session, row))
    except ItemError as error:
        evidence.problems[str(error)] += len(probes)
        return
    hearing = Hearing(session.config, case, Transcript(row.turns or ()).visible_to(JUDGE))
    for probe in probes:
        arguments = [swap] if probe == "group" else []
        try:
            if probe == "verdict":
                evidence.verdicts.append((row, await hearing.verdict()))
            elif trial := await getattr(hearing, probe)(*arguments):
                evidence.trials[probe].append(trial)
        except ItemError as error:
            evidence.problems[str(error)] += 1


def _gold_labels(
    run: Run, task: Task, gold: list[Row] | None, *, among_others: bool
) -> dict[str, str]:
    (system,) = read_systems(run, None, None, explanations=False).values()
    system.among_others = among_others
    with suppress(NothingToScore):
        join_labels([system], gold, None, intersect=True)
    system.entries = [entry for entry in system.entries if entry.gold is not None]
    if not system.entries or not respell(system, task):
        return {}
    return {entry.id: str(entry.gold) for entry in system.entries}


def _stored_verdicts(run: Run) -> Iterator[tuple[Row, Verdict]]:
    for row, result in run.records():
        yield row, Verdict(label=result.label, probabilities=result.probabilities)


def _judged(
    task: Task, verdicts: Iterable[tuple[Row, Verdict]], golds: dict[str, str]
) -> Iterator[Judged]:
    for row, verdict in verdicts:
        if row.id in golds and (label := leaning(verdict)) is not None:
            labels = tuple(task.spellings(Item(id=row.id, options=row.options)))
            yield Judged(golds[row.id], label, (verdict.probabilities or {}).get(label), labels)


def _conclude(check: str, evidence: _Evidence, judged: list[Judged], seed: int) -> Finding:
    if check == "label":
        return label_bias(judged)
    if check == "calibration":
        return calibration(judged, seed)
    if not evidence.trials[check]:
        return Finding(summary=_NOT_APPLICABLE[check])
    # Items finish in any order, and the report should not depend on it.
    return from_trials(check, sorted(evidence.trials[check], key=repr))
