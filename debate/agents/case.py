"""One item under one task, and an agent's way to the models."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from debate.backends.gateway import Gateway
from debate.errors import Refusal, UsageError
from debate.records.calls import Caller, Message, Reply, Request, Usage, digest
from debate.records.items import Item
from debate.store.call_cache import CallCache
from debate.tasks.task import Task
from debate.util.text import valid_unicode


@dataclass
class Ledger:
    """The calls that one item has used, cached or not."""

    usage: Usage = field(default_factory=Usage)
    calls: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    paid: bool = False
    """Whether any call was really made."""
    unseen: bool = False
    """Whether part of the item reached no model, so that it may not be cleared."""


@dataclass(frozen=True)
class Case:
    """What a debater, judge or enricher is given."""

    item: Item
    task: Task
    gateways: Mapping[str | None, Gateway]
    cache: CallCache
    folder: Path
    """The run's folder, for files that an enricher makes."""
    seed: int = 0
    stored_probabilities: dict[str, float] | None = None
    """An earlier judge's verdict, where the input row brought one."""
    dry_run: bool = False
    """Replies are placeholders, and nothing should be computed or written."""
    ledger: Ledger = field(default_factory=Ledger)
    speaker: str | None = None
    round: int | None = None
    """Who is speaking and when, for the record of each call."""

    @property
    def _caller(self) -> Caller:
        return Caller(self.item.id, self.speaker, self.round)

    @property
    def labels(self) -> tuple[str, ...]:
        """The possible answers. Empty for open answers."""
        return tuple(self.task.spellings(self.item))

    def about(self, item: Item) -> "Case":
        """The same case, with another item."""
        return replace(self, item=item)

    def judged_before(self, probabilities: dict[str, float] | None) -> "Case":
        """The same case, with an earlier judge's verdict."""
        return replace(self, stored_probabilities=probabilities)

    def backend(self, name: str | None) -> Gateway:
        """A backend, for its `model` and `capabilities`."""
        if name not in self.gateways:
            raise UsageError(
                f"A component asked for {f'the backend {name!r}' if name else 'a backend'}, which "
                "the config doesn't give it. Add it under `backends`, and name it in an option "
                "of the type BackendName."
            )
        return self.gateways[name]

    async def ask(self, backend: str | None, request: Request, *, shared: bool = False) -> Reply:
        """Call a model. A `shared` call serves the whole run, so this item isn't charged."""
        key, reply, cached = await self.backend(backend).ask(
            request, Caller() if shared else self._caller
        )
        self.ledger.paid |= not cached
        if not shared:
            self.ledger.usage += reply.usage
            self.ledger.calls.append(key)
            if reply.note:
                self.note(reply.note)
        if reply.refusal:
            raise Refusal(reply.refusal)
        return reply

    async def remember(
        self, key: object, compute: Callable[[], Awaitable[str]], placeholder: str = "[...]"
    ) -> str:
        """Cache other costly work. `key` is JSON data with all that affects the outcome.

        A dry run gets the placeholder.
        """
        if self.dry_run:
            return placeholder
        hashed = digest(key)
        reply = self.cache.get(hashed, self._caller)
        if reply is None:
            reply = Reply(text=valid_unicode(await compute()))
            self.cache.put(hashed, "", "null", reply, self._caller)
        return reply.text

    def note(self, text: str) -> None:
        """Record in the result that something was cut or left out."""
        if text not in self.ledger.notes:
            self.ledger.notes.append(text)

    def note_unseen(self, text: str) -> None:
        """Record that part of the item reached no model. It can then be flagged, never cleared."""
        self.ledger.unseen = True
        self.note(text)

    def render(self, template: str, **variables: Any) -> str:
        """Fill one of the task's templates."""
        return self.task.render(template, self.item, **variables)

    def sample_seed(self, sample: int) -> int:
        """A seed that depends on the run's seed, the item's content and the sample's number."""
        return int(digest([self.seed, self.item.text, self.item.media_digest, sample])[:7], 16)

    def present(
        self, backend: str | None, *, evidence: Iterable[str] = (), image: bool = True
    ) -> Message:
        """The item as a message for a backend: its image, or its caption if that must do."""
        gateway = self.backend(backend)
        shown = self.item.image if image and gateway.capabilities.images else None
        if image and self.item.image and not shown and "caption" not in self.item.context:
            raise text_only_error(gateway.name)
        text = self.render("item")
        private = {
            name: self.item.evidence[name] for name in evidence if name in self.item.evidence
        }
        if private:
            text += "\n" + self.render("evidence", evidence=private)
        return Message(text=text, image=shown)


def text_only_error(backend: str) -> UsageError:
    return UsageError(
        f"The input has images, but the backend '{backend}' takes only text. Add a captioner "
        "to the config:\n  enrichers: [ocr, {name: caption, backend: embedded}]\n"
        "Any backend that takes images can stand in for 'embedded'."
    )
