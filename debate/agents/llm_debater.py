"""The debater that is a language model."""

from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import NonNegativeFloat, PositiveInt, field_validator, model_validator

from debate.agents.answers import ask_again
from debate.agents.base import Cue, Debater
from debate.agents.case import Case
from debate.agents.tool_loop import ask_with_tools
from debate.agents.trimming import trimmed, within_words
from debate.components.base import BackendName, Later
from debate.components.registry import build
from debate.components.tool import Tool
from debate.errors import EmptyReply, Refusal
from debate.records.calls import Message, Request
from debate.records.transcript import Turn
from debate.tasks.answers.thoughts import without_thoughts
from debate.tasks.reading import read_confidence, read_label
from debate.tasks.task import as_list
from debate.tools.offered import OfferedTool

SAMPLING_TEMPERATURE = 0.7
DEFAULT_MAX_TOKENS = 256
TOKENS_FOR_A_WORD = 3
"""Room enough under a word limit that a model which runs over it can still give its answer."""


class LLMDebater(Debater):
    """A language model that argues its stance, or reasons to its own answer."""

    backend: BackendName = None
    persona: str = ""
    """Private instructions. No other speaker and no judge sees them."""
    image: bool = True
    max_tokens: PositiveInt = DEFAULT_MAX_TOKENS
    sentences: PositiveInt | None = None
    """Stop after this many sentences of its own."""
    temperature: NonNegativeFloat | None = None
    """None is 0, or 0.7 for agents that must differ from their peers."""
    prefill: bool = True
    """Start the reply for a backend that allows it. Small models ignore their stance otherwise."""
    confidence: bool | Literal["stated"] = False
    """True spends a call on each answer's probabilities. `stated` asks how sure it is instead."""
    words: Later[PositiveInt | None] = None
    """The most words in a turn. The model is told, and a longer turn is cut."""
    tools: Later[tuple[Tool, ...]] = ()
    max_tool_calls: Later[PositiveInt] = 8
    """The most calls to tools in one turn."""

    @field_validator("tools", mode="before")
    @classmethod
    def _build_tools(cls, entries: object) -> list[Tool]:
        return [build("tools", entry) for entry in as_list(entries)]

    @model_validator(mode="after")
    def _check_tools(self) -> Self:
        if len(self._offered) < len(self.tools):
            raise ValueError("two of its tools have the same name. Keep one of them.")
        return self

    @cached_property
    def _offered(self) -> dict[str, OfferedTool]:
        return {tool.spec.name: tool for tool in map(OfferedTool, self.tools)}

    def bystander(self) -> "LLMDebater":
        """Return the same model and limits, without what is private to this debater."""
        shared = LLMDebater.model_fields.keys() - {"persona", "evidence", "tools"}
        return LLMDebater(**{name: getattr(self, name) for name in shared})

    def image_backends(self) -> set[str | None]:
        return {self.backend} if self.image else set()

    async def speak(self, case: Case, cue: Cue) -> Turn:
        request = self._request(case, cue)
        gateway = case.backend(self.backend)
        fields: dict[str, Any] = {"model": gateway.model or gateway.name}
        try:
            reply, fields["tools"] = await ask_with_tools(
                case, self.backend, request, self._offered, self.max_tool_calls
            )
        except Refusal as refusal:
            return cue.turn(str(refusal), declined=True, **fields)
        # Thoughts are private: they may repeat the persona or the evidence.
        written = without_thoughts(request.prefill + reply.text)
        if not written:
            raise EmptyReply(
                f"{cue.speaker} only thought or called tools, and said nothing within its token "
                f"cap (max_tokens: {request.max_tokens}). Raise it, or turn its reasoning down."
            )
        cut = reply.finish == "length"
        if cut:
            cap = request.max_tokens
            case.note(f"{cue.speaker} reached max_tokens ({cap}) in round {cue.round}.")
        text = trimmed(written, opening=request.prefill, sentences=self.sentences, cut=cut)
        # Reasoning that was cut short may name an answer that it was about to reject.
        unfinished = cut or self.sentences is not None
        stated = None
        if cue.wants_answer:
            stated = read_label(text, case.task, case.item, marked_only=unfinished)
        on_its_side = request.prefill or stated is not None
        if not on_its_side and await case.declines(self.backend, cue.instruction, written):
            return cue.turn(written, declined=True, **fields)
        if cue.wants_answer:
            fields |= await self._answer(case, request, text or written, stated)
        if (shown := within_words(text, self.words)) != text:
            case.note(f"{cue.speaker} was cut to {self.words} words in round {cue.round}.")
        return cue.turn(shown, declined=False, **fields)

    def _request(self, case: Case, cue: Cue) -> Request:
        temperature = self.temperature
        if temperature is None:
            temperature = 0 if cue.sample is None and cue.draft is None else SAMPLING_TEMPERATURE
        max_tokens = self.max_tokens
        if self.words and max_tokens == DEFAULT_MAX_TOKENS:
            max_tokens = max(max_tokens, TOKENS_FOR_A_WORD * self.words)
        # A reply that has been started in words can't call a tool.
        prefill = (
            self.prefill and not self.tools and case.backend(self.backend).capabilities.prefill
        )
        request = Request(
            messages=self._chat(case, cue),
            max_tokens=max_tokens,
            sentences=self.sentences,
            temperature=temperature,
            # Greedy calls have one reply, so every seed shares it.
            seed=cue.seed(case) if temperature else 0,
            prefill=cue.opening if prefill else "",
        )
        if temperature and cue.draft is None and (cue.stance or cue.history):
            # Format 1 gave these turns one seed. A call that was paid for then still serves.
            paid_for = request.model_copy(update={"seed": case.sample_seed(cue.sample or 0)})
            if case.is_stored(self.backend, paid_for):
                return paid_for
        return request

    def _chat(self, case: Case, cue: Cue) -> tuple[Message, ...]:
        """Build the conversation. Shared parts come first and rounds append, so caches hit."""
        messages = []
        for earlier, turn in cue.history:
            messages.append(Message(text=self._prompt(case, earlier)))
            messages.append(Message(role="assistant", text=turn.text))
        messages.append(Message(text=self._prompt(case, cue)))
        role = "\n".join(filter(None, [self.persona, messages[0].text]))
        first = case.present(self.backend, evidence=self.evidence, image=self.image, then=role)
        return (first, *messages[1:])

    def _prompt(self, case: Case, cue: Cue) -> str:
        heard = case.render("heard", turns=cue.heard) if cue.heard else ""
        # A protocol's own words need not mention the stance.
        own_words = not (cue.move and case.task.has_template(cue.move))
        role = case.render("role", stance=cue.stance) if own_words and cue.stance else ""
        manner = case.render("manner", wants_answer=cue.wants_answer)
        length = case.render("length", words=self.words) if self.words else ""
        sure = case.render("confidence") if cue.wants_answer and self.confidence == "stated" else ""
        return "\n".join(filter(None, [heard, role, cue.instruction, length, manner, sure]))

    async def _answer(
        self, case: Case, request: Request, text: str, stated: str | None
    ) -> dict[str, Any]:
        """Return a turn's fields about its answer. A second call gets any that the text lacks."""
        found: dict[str, Any] = {"answer": stated, "confidence": read_confidence(text)}
        can_score = case.backend(self.backend).capabilities.scores
        if stated is None or (case.labels and (can_score or self.confidence is True)):
            # A model that won't repeat its answer has still made its argument.
            with suppress(Refusal):
                again = await ask_again(case, self.backend, request, text)
                found["answer"] = stated or again.label
                found["probabilities"] = again.reply.probabilities
        return found
