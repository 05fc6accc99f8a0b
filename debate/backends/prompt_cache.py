"""Choosing which prefixes a service should cache, and starting their writers first."""

from collections import Counter, OrderedDict
from collections.abc import AsyncIterator, Collection, Hashable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import NamedTuple

from debate.backends.base import Backend, CachePrefix
from debate.records.calls import Caller, Request
from debate.util.twins import Twins

# A write costs a quarter more and a read nine tenths less, so this many reads a write break even.
BREAK_EVEN_READS = 0.25 / 0.9
REMEMBERED_PREFIXES = 8192


class Plan(NamedTuple):
    """A request with its breakpoints, and the tokens that it should read and write there."""

    request: Request
    read_tokens: int = 0
    write_tokens: int = 0


@dataclass(frozen=True)
class _Sent:
    step: Hashable
    """The step of a debate that first sent the prefix."""
    written: bool


class PromptCache:
    """Marks a prefix where the same step's prefixes were used again in earlier items.

    A write that is never read costs extra, and only the protocol knows what follows a call. So
    this watches what does. A call can read a prefix once its writer has a reply, so it waits for
    that, unless `hurried` says that a client is waiting.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.hurried = False
        self._sent: OrderedDict[str, _Sent] = OrderedDict()
        self._in_flight = Twins()
        self._firsts: Counter[Hashable] = Counter()
        self._repeats: Counter[Hashable] = Counter()

    @asynccontextmanager
    async def plan(self, request: Request, caller: Caller) -> AsyncIterator[Plan]:
        """Wait for the writers of the request's prefixes. The block then makes the call."""
        offered = _with_history(request)
        if not (prefixes := self._backend.cache_prefixes(offered)):
            yield Plan(request)
            return
        read: list[CachePrefix] = []
        written: list[CachePrefix] = []
        async with AsyncExitStack() as held:
            for prefix in prefixes:
                if sent := self._sent.get(prefix.key):
                    read += [prefix] if await self._is_readable(prefix.key, sent) else []
                    continue
                step = (caller.round, bool(request.choices), len(request.messages), prefix.message)
                if self._is_worth_writing(prefix, step):
                    written.append(prefix)
                await held.enter_async_context(self._in_flight.alone(prefix.key))
            read_tokens = read[-1].tokens if read else 0
            write_tokens = max(0, written[-1].tokens - read_tokens) if written else 0
            marked = {prefix.message for prefix in read + written}
            yield Plan(with_marks(offered, marked), read_tokens, write_tokens)

    async def _is_readable(self, key: str, sent: _Sent) -> bool:
        self._sent.move_to_end(key)
        if self.hurried and key in self._in_flight:
            return False
        self._repeats[sent.step] += 1
        if sent.written:
            async with self._in_flight.alone(key):
                pass
        return sent.written

    def _is_worth_writing(self, prefix: CachePrefix, step: Hashable) -> bool:
        for_all_items = prefix.message is None
        worth = for_all_items or self._repeats[step] > self._firsts[step] * BREAK_EVEN_READS
        self._firsts[step] += 1
        self._sent[prefix.key] = _Sent(step, worth)
        if len(self._sent) > REMEMBERED_PREFIXES:
            self._sent.popitem(last=False)
        return worth


def with_marks(request: Request, places: Collection[int | None] = ()) -> Request:
    """The request with an `item_prefix` only on the messages at these places."""
    messages = tuple(
        message.model_copy(update={"item_prefix": 0})
        if message.item_prefix and place not in places
        else message
        for place, message in enumerate(request.messages)
    )
    return request.model_copy(update={"messages": messages})


def _with_history(request: Request) -> Request:
    """Offer the ends of a conversation's last two prompts: one to read, and one to write."""
    if len(request.messages) == 1:
        return request
    messages = list(request.messages)
    prompts = [n for n, message in enumerate(messages) if message.role in ("user", "tool")]
    for place in prompts[1:][-2:]:
        message = messages[place]
        messages[place] = message.model_copy(update={"item_prefix": len(message.text)})
    return request.model_copy(update={"messages": tuple(messages)})
