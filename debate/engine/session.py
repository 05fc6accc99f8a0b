"""Started backends, and the cases that reach them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from debate.agents.case import Case, Ledger
from debate.backends.base import Backend
from debate.backends.clusters import Pool, orders_of, replicated
from debate.backends.gateway import Gateway
from debate.backends.replica_work import COMPLETE
from debate.components.base import walk
from debate.components.code_identity import code_identity
from debate.config.resolved import Config
from debate.config.triage import Thresholds
from debate.errors import DebateError, ItemError, ServiceError, UsageError
from debate.media.files import local_path
from debate.records.images import Image
from debate.records.items import Item, Row
from debate.store.budget import Meter
from debate.store.call_cache import CallCache
from debate.store.database import Database
from debate.store.reposts import Reposts
from debate.store.sources import remembered_sources
from debate.tasks.task import Task
from debate.util.secrets import safe_error

# Enough to fill the batches of local judges and enrichers, where no backend says more.
DEFAULT_ITEMS_AT_ONCE = 32
MAX_CRASHES_IN_A_ROW = 20


@dataclass(frozen=True)
class Session:
    """A config at work."""

    config: Config
    gateways: dict[str | None, Gateway]
    cache: CallCache
    meter: Meter
    folder: Path
    dry_run: bool = False
    crashes: list[str] = field(default_factory=list)
    """The unexpected exceptions since an item last finished."""
    reposts: Reposts | None = None
    thresholds: dict[str, Thresholds] = field(default_factory=dict)
    """Triage's, by task. `calibrate` fills it."""

    @cached_property
    def interactive(self) -> bool:
        return any(part.interactive for part in self.config.components)

    @property
    def items_at_once(self) -> int:
        if self.interactive:
            return 1
        batches = [
            order.replicas.count * batcher.batch_size
            for order in orders_of(walk(self.config.agents))
            for batcher in order.component.batchers().values()
        ]
        return max([self._items_for_backends, *batches])

    @cached_property
    def debating(self) -> asyncio.Semaphore:
        """The limit on debates at once, so that they don't crowd out a backend's prefixes."""
        return asyncio.Semaphore(self._items_for_backends * len(self.config.tasks))

    @property
    def _items_for_backends(self) -> int:
        wanted = (
            (self.gateways[name].capabilities.items_at_once or backend.concurrency)
            * (backend.replicas.count if backend.replicas else 1)
            for name, backend in self.config.backends.items()
        )
        return max(wanted, default=DEFAULT_ITEMS_AT_ONCE)

    @property
    def revisions(self) -> dict[str, str | None]:
        return {name: self.gateways[name].capabilities.revision for name in self.config.backends}

    @cached_property
    def evidence_columns(self) -> list[str]:
        return sorted(self.config.evidence())

    @cached_property
    def task_columns(self) -> set[str]:
        return {column for task in self.config.tasks for column in task.columns}

    def failure(self, error: Exception) -> DebateError:
        """Why an item failed, with no secret. Raises if a bug is failing every item."""
        secrets = [key for backend in self.config.backends.values() for key in backend.secrets()]
        safe = safe_error(error, secrets)
        if not isinstance(error, DebateError):
            self.crashes.append(str(safe))
            if len(self.crashes) >= MAX_CRASHES_IN_A_ROW:
                raise UsageError(
                    f"{len(self.crashes)} items in a row hit a bug: {safe}. "
                    "Fix it, then run the command again."
                ) from None
        return safe

    def case(self, row: Row, *tasks: Task) -> Case:
        """The row without its gold label. Raises `ItemError` if it can't be debated.

        Given several tasks, it is under the first and has the columns of all.
        """
        tasks = tasks or (self.config.task,)
        task = tasks[0]
        if row.problem:
            raise ItemError(row.problem)
        if task.labels == "options" and len(row.options) < 2:
            raise ItemError("The row needs at least two options, as a list under `options`.")
        # A served post comes through no reader, which would have set this.
        said = bool(row.image and self.config.input.text_is_lettering)
        item = Item(
            id=row.id,
            text=row.text,
            text_is_lettering=row.text_is_lettering or said,
            context=row.context | row.values(name for each in tasks for name in each.columns),
            options=row.options if task.labels == "options" else {},
            evidence=row.values(self.evidence_columns),
        ).with_images(Image.from_path(local_path(self.folder, name)) for name in row.images)
        return Case(
            item=item,
            task=task,
            gateways=self.gateways,
            cache=self.cache,
            folder=self.folder,
            seed=self.config.seed,
            stored_probabilities=row.probabilities,
            dry_run=self.dry_run,
            tasks=tasks,
        )

    def narrowed(self, case: Case, task: Task, ledger: Ledger | None = None) -> Case:
        """A case that was made for all of the config's tasks, as one of them sees it."""
        if len(self.config.tasks) == 1:
            return case
        hidden = self.task_columns - {*task.columns, "caption"}
        context = {name: text for name, text in case.item.context.items() if name not in hidden}
        item = case.item.model_copy(update={"context": context})
        return replace(case, item=item, task=task, ledger=ledger or case.ledger)


@asynccontextmanager
async def open_session(
    config: Config,
    database: Database,
    folder: Path,
    shared_cache: Path | None = None,
    *,
    with_replicas: bool = True,
) -> AsyncIterator[Session]:
    """Start the backends, and close every component at the end. Calls go to `database`."""
    async with AsyncExitStack() as stack:
        cache, meter = CallCache(database, shared_cache), Meter(database, config.budget)
        stack.callback(cache.close)
        for component in config.components:
            stack.push_async_callback(component.close)
        orders = orders_of(config.components) if with_replicas else []
        pools = await stack.enter_async_context(replicated(orders, folder))
        store_sources = stack.enter_context(remembered_sources(cache.databases))
        gateways: dict[str | None, Gateway] = {}
        for name, backend in config.backends.items():
            gateways[name] = await _start(name, backend, pools.get(id(backend)), cache, meter)
            if config.budget.usd is not None and gateways[name].cost(1, 1) is None:
                raise UsageError(
                    f"budget.usd needs a price for the backend '{name}'. Add one, in US dollars "
                    "for a million tokens: price: {input: 0.15, output: 0.6}"
                )
        if config.default_backend:
            gateways[None] = gateways[config.default_backend]
        # Hashing each plugin's source is what makes it known.
        code_identity(config.components)
        store_sources()
        reposts = Reposts(database) if config.triage else None
        yield Session(config, gateways, cache, meter, folder, reposts=reposts)


async def _start(
    name: str, backend: Backend, pool: Pool | None, cache: CallCache, meter: Meter
) -> Gateway:
    try:
        capabilities = (pool and pool.capabilities) or await backend.start()
    except Exception as error:
        failure = safe_error(error, backend.secrets(), f"Backend '{name}': ", ServiceError)
    else:
        if backend.images is not None:
            capabilities = replace(capabilities, images=backend.images)
        replicas = partial(pool.call, COMPLETE) if pool else None
        return Gateway(name, backend, capabilities, cache, meter, replicas)
    raise failure
