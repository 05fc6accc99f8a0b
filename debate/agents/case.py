"""One item under one task, and an agent's way to the models."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from debate.agents.declining import is_foreign, is_stock_refusal, may_refuse, seems_to_refuse
from debate.backends.gateway import Gateway
from debate.backends.keys import call_key
from debate.errors import EmptyReply, Refusal, UsageError
from debate.media.sheets import fit_images
from debate.records.calls import Caller, Message, Reply, Request, Usage, digest
from debate.records.items import Item
from debate.records.precedent import Precedent
from debate.records.transcript import JUDGE
from debate.records.verdict import most_probable
from debate.store.call_cache import CallCache
from debate.store.precedents import is_erased
from debate.tasks.reading import read_label
from debate.tasks.task import Task
from debate.util.text import valid_unicode

_BLANK = Item(id="")
_DECLINED = Task(question="Did it decline?", labels={"complied": (), "declined": ("refused",)})


@dataclass
class Ledger:
    """The calls that one item has used, cached or not."""

    usage: Usage = field(default_factory=Usage)
    calls: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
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
    judge_sees: bool = True
    """Whether the judge looks at the item's pictures. If not, their lettering is read for it."""
    speaker: str | None = None
    round: int | None = None
    """Who is speaking and when, for the record of each call."""
    tasks: tuple[Task, ...] = ()
    """All that the item is put under. An enricher is called once for them all."""

    @property
    def _caller(self) -> Caller:
        return Caller(self.item.id, self.speaker, self.round)

    @property
    def labels(self) -> tuple[str, ...]:
        """The possible answers. Empty for open answers."""
        return tuple(self.task.spellings(self.item))

    def about(self, item: Item) -> "Case":
        """Return the same case, with another item."""
        return replace(self, item=item)

    def judged_before(self, probabilities: dict[str, float] | None) -> "Case":
        """Return the same case, with an earlier judge's verdict."""
        return replace(self, stored_probabilities=probabilities)

    def backend(self, name: str | None) -> Gateway:
        """Return a started backend, for its `model` and `capabilities`."""
        if name not in self.gateways:
            raise UsageError(
                f"A component asked for {f'the backend {name!r}' if name else 'a backend'}, which "
                "the config doesn't give it. Add it under `backends`, and name it in an option "
                "of the type BackendName."
            )
        return self.gateways[name]

    async def ask(self, backend: str | None, request: Request, *, shared: bool = False) -> Reply:
        """Call a model. The call is cached, retried, counted and stored with the run.

        Args:
            backend: A key of `backends` in the config, or None for the first debater's.
            request: What to send. Pictures past the backend's limit go as contact sheets.
            shared: Whether the call serves the whole run, so that this item isn't charged.

        Raises:
            Refusal: The service declined. For a refusal in plain words, see `declines`.

        Examples:
            >>> import debate, tempfile
            >>> class Brief(debate.Debater):
            ...     backend: debate.BackendName = None
            ...
            ...     async def speak(self, case, cue):
            ...         message = case.present(self.backend, then=cue.instruction)
            ...         request = debate.Request(messages=[message], max_tokens=20)
            ...         return cue.turn((await case.ask(self.backend, request)).text)
            >>> config = {"backends": {"mine": lambda request: "harmless"}, "debaters": Brief()}
            >>> with tempfile.TemporaryDirectory() as out:
            ...     [row] = debate.run([{"text": "Good morning"}], config, out=out, progress=False)
            >>> row["label"], row["usage"]["calls"]
            ('harmless', 4)
        """
        gateway = self.backend(backend)
        if request.images:
            request = await self._with_all_pictures(request, gateway.capabilities.max_images)
        key, reply, _ = await gateway.ask(request, Caller() if shared else self._caller)
        if not shared:
            self.ledger.usage += reply.usage
            self.ledger.calls.append(key)
            if reply.note:
                (self.note_unseen if reply.unseen else self.note)(reply.note)
        if reply.refusal:
            raise Refusal(reply.refusal)
        return reply

    def is_stored(self, backend: str | None, request: Request) -> bool:
        """Return whether `ask` already has the reply to a request."""
        key = call_key(self.backend(backend).identity, request)
        return self.cache.get(key, self._caller) is not None

    async def _with_all_pictures(self, request: Request, limit: int) -> Request:
        """Join each message's pictures into contact sheets, where a backend takes fewer."""
        # A debater or judge that passes on only the first picture means the whole post.
        only_first = self.speaker and tuple(request.images) == self.item.images[:1]
        messages = []
        for message in request.messages:
            images = self.item.images if only_first and message.image else message.images
            if len(images) > limit:
                fitted = await asyncio.to_thread(fit_images, images, limit, self.folder)
                (self.note if fitted.legible else self.note_unseen)(fitted.note)
                images = fitted.images
            messages.append(message if images == message.images else message.with_images(images))
        return request.model_copy(update={"messages": tuple(messages)})

    async def declines(self, backend: str | None, instruction: str, reply: str) -> bool:
        """Return whether a model's reply to an instruction is a refusal in plain words.

        The model is asked, once, if the reply sounds unwilling, or is short and not in English.
        Any other reply costs no call.
        """
        if not may_refuse(reply):
            return False
        if is_stock_refusal(reply):
            return True
        question = self.render("declined", instruction=instruction, reply=reply)
        request = Request(messages=(Message(text=question),), choices=tuple(_DECLINED.spellings()))
        try:
            answer = await self.ask(backend, request)
        except Refusal:
            return True
        except EmptyReply:
            answer = Reply()
        finished = answer.text if answer.finish == "stop" else ""
        if said := read_label(finished, _DECLINED) or most_probable(answer.probabilities):
            return said == "declined"
        # A canned refusal comes again whatever is asked, and in the model's own language.
        canned = answer.text.strip() == reply and is_foreign(reply) and not self.task.language
        # An enricher may be copying foreign lettering, and a judge's reply is never an argument.
        expects_english = self.speaker not in (None, JUDGE) and not self.task.language
        return canned or seems_to_refuse(reply, expects_english=expects_english)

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
            mine = Reply(text=valid_unicode(await compute()))
            self.cache.put(hashed, "", "null", mine, self._caller)
            # A twin may have stored its outcome first, and that is the one a rerun will read.
            reply = self.cache.get(hashed, self._caller) or mine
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
        """Return a seed made from the run's seed, the item's content and the sample's number."""
        return int(digest([self.seed, self.item.text, self.item.media_digest, sample])[:7], 16)

    def present(
        self,
        backend: str | None,
        *,
        evidence: Iterable[str] = (),
        image: bool = True,
        then: str = "",
    ) -> Message:
        """Return the item as a message, with its pictures, or its caption if that must do.

        Args:
            backend: The name of the backend that will be sent it.
            evidence: The private columns to show.
            image: Whether to show the pictures.
            then: Your own prompt. It follows the item, so that services can cache the start.
        """
        gateway = self.backend(backend)
        shown = self.item.images if image and gateway.capabilities.images else ()
        if image and self.item.image and not shown and "caption" not in self.item.context:
            raise text_only_error(gateway.name)
        public = self.render("item")
        if len(shown) > 1:
            public = f"{public}\n{self.render('pictures', count=len(shown))}".lstrip()
        public = "\n".join(filter(None, [public, self.precedents_text()]))
        private = {
            name: self.item.evidence[name] for name in evidence if name in self.item.evidence
        }
        parts = [public, self.render("evidence", evidence=private) if private else "", then]
        message = Message(
            text="\n".join(filter(None, parts)),
            run_prefix=self._shared_start(public),
            item_prefix=len(public),
        )
        return message.with_images(shown)

    def precedents_text(self) -> str:
        """Return the part of a prompt with the item's precedents for this task, if it has any."""
        names = tuple(self.task.rules) or (self.task.name,)
        shown = [
            dict(precedent) | {"labels": labels}
            for precedent in self.item.precedents
            if (labels := {n: precedent.labels[n] for n in names if n in precedent.labels})
        ]
        return self.render("precedents", precedents=shown) if shown else ""

    def has_erased(self, precedent: Precedent) -> bool:
        """Return whether the run has erased a precedent's item, which it may then never store."""
        return is_erased(self.cache.databases[0], precedent)

    def _shared_start(self, text: str) -> int:
        """Count the characters in the first lines that any item would have, such as a policy."""
        if not (self.task.policy or self.task.rules or "item" in self.task.templates):
            return 0
        try:
            blank = self.task.render("item", _BLANK)
        except UsageError:
            return 0
        pairs = zip(text.splitlines(keepends=True), f"{blank}\n".splitlines(True), strict=False)
        return sum(len(line) for line, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def text_only_error(backend: str) -> UsageError:
    return UsageError(
        f"The input has images, but the backend '{backend}' takes only text. Add a captioner "
        "to the config:\n  enrichers: [ocr, {name: caption, backend: embedded}]\n"
        "Any backend that takes images can stand in for 'embedded'."
    )
