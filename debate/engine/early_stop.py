"""Stopping a run whose first items all go wrong in one way that its config can mend."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterable

from debate.errors import ServiceError
from debate.records.result import Result

WATCHED_ITEMS = 20
_REMEDIES = {
    "unscored": "Remove the threshold, or use a judge or a service that gives probabilities.",
    "cut": "Raise judge.max_tokens.",
    "unreadable": "Give the judge a model that follows instructions, or mend its template.",
    None: "Mend that in the config or at the service.",
}
# Ids, counts and quoted text differ between items that fail for one cause.
_PARTICULARS = re.compile(r"\S*\d\S*|'[^']*'|\"[^\"]*\"")


class EarlyStop:
    """Watches items in the order that they start, since failures tend to finish first."""

    def __init__(self) -> None:
        self.suspects: dict[str, Result] = {}
        """The items that have gone wrong so far, by id."""
        self.stopped = False
        self._watching = True
        self._under_way: set[str] = set()
        self._news = asyncio.Event()

    async def admit(self, id: str) -> None:
        """Start to watch an item. Once one has gone wrong, later ones wait for the outcome."""
        while self._watching and self.suspects and self._is_full:
            await self._news.wait()
        if self._watching and not self._is_full:
            self._under_way.add(id)

    def record(self, id: str, results: Iterable[Result]) -> None:
        """Take an item's results. Raises `ServiceError` when the run should stop."""
        if not self._watching:
            return
        self._under_way.discard(id)
        # A bad file, or a verdict that took no debate, says nothing about the config.
        telling = [r for r in results if not (r.bad_row or r.route in ("triaged", "repost"))]
        if wrong := [result for result in telling if _is_mendable(result)]:
            self.suspects[id] = wrong[0]
        elif telling:
            self._watching = False
        if self._watching and self._is_full and not self._under_way:
            self._stop_if_alike()
            self._watching = False
        self._news.set()
        self._news.clear()

    def dismiss(self) -> None:
        """Stop watching, since an item stays pending, and those that end first are no sample."""
        self._watching = False
        self._news.set()

    @property
    def _is_full(self) -> bool:
        return len(self.suspects) + len(self._under_way) >= WATCHED_ITEMS

    def _stop_if_alike(self) -> None:
        causes = {id: result.doubt or gist(result.reason) for id, result in self.suspects.items()}
        [(cause, count)] = Counter(causes.values()).most_common(1)
        if 2 * count > len(causes):
            self.stopped = True
            first = next(result for id, result in self.suspects.items() if causes[id] == cause)
            raise ServiceError(
                f"None of the first {len(causes)} items got a verdict, so the run has stopped. "
                f"{first.reason} {_REMEDIES[first.doubt]} Then run it again: paid calls are kept."
            )


def gist(reason: str | None) -> str:
    """A reason without the particulars of its item, for grouping."""
    return _PARTICULARS.sub("", (reason or "")[:300])[:100]


def _is_mendable(result: Result) -> bool:
    return result.status == "failed" or (result.doubt is not None and result.doubt in _REMEDIES)
