"""A dry run: the real pipeline, with placeholders for replies."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from debate.config.resolved import Config
from debate.engine.rehearsal import Rehearsal
from debate.engine.runner import prepare
from debate.engine.thresholds import calibrate
from debate.records.calls import Request, Usage
from debate.records.items import Row

ESTIMATE_FROM_ITEMS = 200


@dataclass(frozen=True)
class Estimate:
    """What a run would take if no call were stored and every reply used its whole token cap."""

    items: int
    usage: Usage
    prompts: list[tuple[str, Request]]
    """One item's requests, each with the name of its backend."""
    problems: list[str]
    """Rows, among those looked at, that would fail before any call."""
    triage: bool = False
    """There is triage, whose savings and validation data are not counted."""
    incomplete: list[str] = field(default_factory=list)
    """Why the run may take more than this, a sentence for each cause."""
    cheaper: dict[str, float] = field(default_factory=dict)
    """The cost in US dollars with `batch` and with `flex`, where a backend has them to offer."""


async def estimate_rows(
    rows: Iterable[Row], config: Config, *, limit: int | None = None, sample: int | None = None
) -> Estimate:
    looked_at = min(sample or ESTIMATE_FROM_ITEMS, ESTIMATE_FROM_ITEMS)
    async with prepare(rows, config, None, limit, looked_at, None) as (store, session):
        await calibrate(replace(session, dry_run=True, reposts=None))
        rehearsal, total, count = Rehearsal(session), Usage(), 0
        prompts: list[tuple[str, Request]] = []
        problems: list[str] = []
        stopped: list[str] = []
        for row in store.chosen_rows():
            item = await rehearsal.of(row)
            total, count, prompts = total + item.usage, count + 1, prompts or item.sent
            if item.failure:
                (stopped if item.sent else problems).append(f"{row.id}: {item.failure}")
        items = min(sample or store.input_size, store.input_size)
    incomplete = sorted(rehearsal.uncounted)
    if stopped:
        incomplete.insert(
            0,
            f"{len(stopped):,} of the {count:,} rows that it tried stopped on a placeholder reply, "
            f"so their later calls are missing. {stopped[0]}",
        )
    usage, saved = total.times(items / count), rehearsal.saved
    cheaper = {
        t: usage.cost - usd * items / count for t, usd in saved.items() if usage.cost and usd
    }
    return Estimate(items, usage, prompts, problems, bool(config.triage), incomplete, cheaper)
