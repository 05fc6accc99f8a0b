"""Taking a row through the pipeline with placeholder replies, to learn what it would cost."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from debate.backends.base import Backend
from debate.backends.gateway import Gateway
from debate.backends.prompt_cache import Plan, PromptCache, with_marks
from debate.engine.pipeline import process_all
from debate.engine.session import Session
from debate.records.calls import CHARACTERS_PER_TOKEN, Caller, Message, Reply, Request, Usage
from debate.records.items import Row
from debate.store.budget import Spend

PLACEHOLDER = "[a reply]"
LABEL_TOKENS = 8


@dataclass
class Rehearsed:
    """What one row would take."""

    usage: Usage = field(default_factory=Usage)
    most: Spend = field(default_factory=Spend)
    """What its calls would take if each used all the tokens that it may."""
    sent: list[tuple[str, Request]] = field(default_factory=list)
    """Its requests, each with the name of its backend."""
    failure: str | None = None


class Rehearsal:
    """Rehearses a session's rows, one after another, and calls no model."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._prompt_caches = {g.name: PromptCache(g.backend) for g in session.gateways.values()}
        self.saved: defaultdict[str, float] = defaultdict(float)
        """The US dollars that each cheaper tier would take off the rows so far."""
        self.uncounted: set[str] = set()
        """Sentences on what a placeholder can't show."""

    async def of(self, row: Row) -> Rehearsed:
        item = Rehearsed()
        gateways: dict[str | None, Gateway] = {
            name: _StandIn(real, self, item) for name, real in self._session.gateways.items()
        }
        session = replace(self._session, gateways=gateways, dry_run=True, reposts=None, crashes=[])
        results, _ = await process_all(session, row.model_copy(update={"usage": None}))
        for result in results.values():
            item.usage += result.usage
            if result.status in ("failed", "refused"):
                item.failure = item.failure or result.reason
        return item

    async def bill(self, gateway: Gateway, request: Request, caller: Caller) -> Reply:
        """The counts and the cost of a call whose reply uses its whole cap."""
        backend, name = gateway.backend, gateway.name
        async with self._prompt_caches[name].plan(request, caller) as plan:
            counts = Reply(
                input_tokens=backend.count_input(request), output_tokens=_output(request)
            )
        present = _billed(backend, counts, plan, backend.tier_for(request))
        for tier in backend.cheaper_tiers(request):
            other = _billed(backend, counts, plan, tier)
            if caller.item is not None and present.cost and other.cost is not None:
                self.saved[tier] += present.cost - other.cost
        if request.tools:
            self.uncounted.add("Each use of a tool takes another call, and none is counted.")
        if thought := backend.max_output(request) - request.max_tokens:
            self.uncounted.add(f"'{name}' may also think, for up to {thought:,} tokens a call.")
        return present


class _StandIn(Gateway):
    """Takes the place of a started gateway for one row, and records what would be sent."""

    def __init__(self, real: Gateway, rehearsal: Rehearsal, item: Rehearsed) -> None:
        vars(self).update(vars(real))
        self._rehearsal = rehearsal
        self._item = item

    async def ask(self, request: Request, caller: Caller) -> tuple[str, Reply, bool]:
        cap = max((sent.max_tokens for _, sent in self._item.sent if not sent.choices), default=0)
        self._item.sent.append((self.name, request))
        messages = tuple(_lengthened(message, cap) for message in request.messages)
        full = request.model_copy(update={"messages": messages})
        self._item.most += self.most_for(full, self.backend.tier_for(full))
        billed = await self._rehearsal.bill(self, full, caller)
        even = dict.fromkeys(request.choices, 0.0) if self.capabilities.scores else {}
        said = {
            "text": f" {PLACEHOLDER}" if request.prefill else PLACEHOLDER,
            "scores": even if even and not request.questions else None,
            "question_scores": dict.fromkeys(request.questions if even else (), even),
        }
        return "", billed.model_copy(update=said), True


def _output(request: Request) -> int:
    """A label is a few tokens, whatever the cap."""
    if not request.choices or request.rationale:
        return request.max_tokens
    return min(request.max_tokens, LABEL_TOKENS * max(1, len(request.questions)))


def _billed(backend: Backend, counts: Reply, plan: Plan, tier: str | None) -> Reply:
    read, written = plan.read_tokens, plan.write_tokens
    if tier == "batch":
        # The lines of a batch run in any order, so they share only what all items do.
        shared = backend.cache_prefixes(with_marks(plan.request))
        read, written = shared[-1].tokens if shared else 0, 0
    reply = counts.model_copy(
        update={"tier": tier, "cache_read_tokens": read, "cache_write_tokens": written}
    )
    return reply.model_copy(update={"cost": backend.cost_of(reply)})


def _lengthened(message: Message, tokens: int) -> Message:
    """The message with each placeholder as long as the reply that it stands for."""
    if PLACEHOLDER not in message.text:
        return message
    filler = "x" * (tokens * CHARACTERS_PER_TOKEN)
    start = message.text[: message.item_prefix].replace(PLACEHOLDER, filler)
    text = message.text.replace(PLACEHOLDER, filler)
    return message.model_copy(update={"text": text, "item_prefix": len(start)})
