"""Setting a backend's calls aside for its provider's batches."""

from collections.abc import Iterator
from contextlib import contextmanager

from debate.backends.base import Backend
from debate.backends.prompt_cache import with_marks
from debate.errors import Deferred
from debate.records.calls import Caller, Request
from debate.store.batches import BatchStore


class Deferral:
    """Decides which of a gateway's calls wait for a batch.

    The first call of each kind in a run is an ordinary one. It shows within seconds what would
    otherwise fail a whole batch: a bad key, a parameter that the model rejects, or that it thinks.
    """

    def __init__(self, store: BatchStore, name: str, backend: Backend, identity: str) -> None:
        self.store = store
        self.held_back = False
        """While this is set, calls are ordinary ones unless they are already in a batch."""
        self._name = name
        self._backend = backend
        self._identity = identity
        settings = store.settings(identity)
        self._settled: list[str] = settings.get("kinds", [])
        self._trying: set[str] = set()
        backend.learn(settings.get("learned", {}))

    @contextmanager
    def unless_deferred(self, key: str, request: Request, caller: Caller) -> Iterator[None]:
        """Raise `Deferred`, or the error that the call's batch gave, or let the block make it."""
        traits = (request.choices, request.temperature, request.tools)
        kind = "".join(str(int(bool(trait))) for trait in traits)
        if self.store.is_sent(key):
            raise Deferred
        if self._backend.tier_for(request) != "batch":
            yield
            return
        if self.held_back:
            yield
        elif kind in self._settled or kind in self._trying:
            # Twins in one batch run in any order, so both would pay to write their prefix.
            self.store.want(key, self._name, with_marks(request), caller)
            raise Deferred
        else:
            self._trying.add(kind)
            try:
                yield
            finally:
                self._trying.remove(kind)
        if kind not in self._settled:
            self._settled.append(kind)
        self.remember()

    def remember(self) -> None:
        """Store what the backend has learned, for the commands that carry on with the run."""
        settings = {"kinds": self._settled, "learned": self._backend.learned()}
        self.store.save_settings(self._identity, settings)
