"""A dry run: the real pipeline, with placeholders for replies."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from debate.backends.gateway import Gateway
from debate.config.resolved import Config
from debate.engine.pipeline import process_all
from debate.engine.runner import prepare
from debate.engine.thresholds import calibrate
from debate.records.calls import Caller, Reply, Request, Usage
from debate.records.items import Row

ESTIMATE_FROM_ITEMS = 200
PLACEHOLDER = "[a reply]"


@dataclass(frozen=True)
class Estimate:
    """What a run would take if nothing were cached and every reply used its whole token cap."""

    items: int
    usage: Usage
    prompts: list[tuple[str, Request]]
    """One item's requests, each with the name of its backend."""
    problems: list[str]
    """Rows, among those looked at, that would fail before any call."""
    triage: bool = False
    """There is triage, whose savings and validation data are not counted."""


class _Rehearsal(Gateway):
    """Stands in for a started gateway, and records what would be sent."""

    def __init__(self, real: Gateway, sent: list[tuple[str, Request]]) -> None:
        vars(self).update(vars(real))
        self._sent = sent

    async def ask(self, request: Request, caller: Caller) -> tuple[str, Reply, bool]:
        caps = [earlier.max_tokens for _, earlier in self._sent if not earlier.choices]
        quoted = sum(message.text.count(PLACEHOLDER) for message in request.messages)
        read = request.estimate_input_tokens() + quoted * max(caps, default=0)
        # A label is a few tokens, whatever the cap.
        written = min(request.max_tokens, 8) if request.choices else request.max_tokens
        self._sent.append((self.name, request))
        scored = self.capabilities.scores and request.choices
        reply = Reply(
            text=" " * bool(request.prefill) + PLACEHOLDER,
            scores=dict.fromkeys(request.choices, 0.0) if scored else None,
            input_tokens=read,
            output_tokens=written,
            cost=self.cost(read, written),
        )
        return "", reply, True


async def estimate_rows(
    rows: Iterable[Row], config: Config, *, limit: int | None = None, sample: int | None = None
) -> Estimate:
    looked_at = min(sample or ESTIMATE_FROM_ITEMS, ESTIMATE_FROM_ITEMS)
    async with prepare(rows, config, None, limit, looked_at, None) as (store, session):
        session = replace(session, dry_run=True, reposts=None)
        await calibrate(session)
        total, count, problems = Usage(), 0, []
        prompts: list[tuple[str, Request]] = []
        for row in store.chosen_rows():
            sent: list[tuple[str, Request]] = []
            gateways: dict[str | None, Gateway] = {
                name: _Rehearsal(real, sent) for name, real in session.gateways.items()
            }
            rehearsal = replace(session, gateways=gateways)
            results, _ = await process_all(rehearsal, row.model_copy(update={"usage": None}))
            total = sum((result.usage for result in results.values()), total)
            count, prompts = count + 1, prompts or sent
            failures = [result.reason for result in results.values() if result.status == "failed"]
            if failures and not sent:
                problems.append(f"{row.id}: {failures[0]}")
        items = min(sample or store.input_size, store.input_size)
        return Estimate(items, total.times(items / count), prompts, problems, bool(config.triage))
