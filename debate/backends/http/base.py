"""The base of backends that call a service."""

import math
import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import NonNegativeInt, PositiveInt, TypeAdapter

from debate.backends.base import CachePrefix, Capabilities
from debate.backends.http import dialects, endings, prompts
from debate.backends.http.connection import ConnectedBackend
from debate.backends.http.failures import BadRequest, Forbidden, Overflow
from debate.backends.http.logprobs import TOP_LOGPROBS, VERDICT, Token, field_scores, verdict_schema
from debate.components.base import Operational
from debate.errors import ItemError, ServiceError
from debate.records.calls import Message, Reply, Request
from debate.records.images import Image
from debate.util.secrets import redact

MAX_THOUGHT_TOKENS = 8192

# The parameters that a call can do without, and the words by which an error names each.
_OPTIONAL = {
    "logprobs": r"log_?prob",
    "schema": r"response_format|json_?schema|\bformat\b|grammar|structured|json mode",
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    "cache": r"prompt_cache|cache_control",
    "old_cap_name": r"\buse\W+max_completion_tokens",
}
_LEAST_STANDARD = {"logprobs", "schema"}
_BAD_SETTING = re.compile(r"unsupported_(?:parameter|value)|unknown_parameter|service_tier")
_CAP = re.compile(r"max_?(?:completion|output|new)?_?tokens", re.IGNORECASE)
_COUNTS = (
    "input_tokens",
    "output_tokens",
    "thought_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
)
_TOKENS = TypeAdapter(list[Token])


class ServiceBackend(ConnectedBackend):
    """A model behind HTTP. A subclass writes `send`, and this class settles what to ask for."""

    max_image_side: PositiveInt = 1024
    max_images: Operational[PositiveInt | None] = None
    """How many pictures a call may have. None leaves that to the backend."""
    max_thought_tokens: Operational[NonNegativeInt] = MAX_THOUGHT_TOKENS
    """The tokens that a model may think for, beside the `max_tokens` of its words."""
    prefill: bool = False
    """Whether the service continues a final assistant message."""
    structured: bool = True
    """Ask for a verdict as JSON that follows a schema."""
    logprobs: bool = True

    _rejected: set[str] = set()
    _has_thought: bool = False

    @abstractmethod
    async def send(self, request: Request, parameters: Mapping[str, Any]) -> Reply:
        """Make one HTTP call, with the settings that the method `parameters` describes."""

    @property
    def thinks(self) -> bool:
        """Whether config makes the model think. Any other gets room once it is seen to think."""
        return False

    @property
    def cache_minimum(self) -> int | None:
        """The tokens in the shortest prefix that it caches. None if it takes no breakpoints."""
        return dialects.cache_minimum(self.provider_for(self.model), self.model)

    def image_tokens(self, width: int, height: int) -> int:
        """What a picture counts for. By default that is OpenAI's 1.2 for a 32-pixel square."""
        return math.ceil(1.2 * math.ceil(width / 32) * math.ceil(height / 32))

    def capabilities(self, found: Capabilities | None = None) -> Capabilities:
        """What was `found` about the model, or what most services can do, with config's say."""
        found = found or Capabilities(max_images=dialects.MAX_IMAGES, tools=True)
        return replace(found, prefill=self.prefill, max_images=self.max_images or found.max_images)

    def parameters(self, request: Request) -> dict[str, Any]:
        """The settings for a request, less those that the service has rejected.

        There is always `max_tokens`, with any room for thought. There may be `temperature`, `seed`,
        `schema`, `logprobs` (a count), `cache` (set breakpoints) and `old_cap_name` (call the cap
        `max_tokens`, and not `max_completion_tokens`).
        """
        wanted: dict[str, Any] = {
            "max_tokens": self.max_output(request),
            "old_cap_name": True,
            "temperature": request.temperature,
        }
        if request.temperature:
            wanted["seed"] = request.seed
        if self._caches:
            wanted["cache"] = True
        if request.choices and self.logprobs:
            wanted["logprobs"] = TOP_LOGPROBS
        if request.choices and self.structured and not request.prefill:
            # The schema is part of a cached prefix, so a judge's two orders must have the same.
            choices = sorted(request.choices) if self._caches else request.choices
            wanted["schema"] = verdict_schema(request, choices)
        rejected = self._rejected
        return {name: value for name, value in wanted.items() if name not in rejected}

    def chat(self, request: Request) -> list[Message]:
        """The messages to send: control tokens made plain text, and the prefill last."""
        messages = prompts.only_marked(request.messages, self.cache_prefixes(request))
        if request.prefill:
            messages.append(Message(role="assistant", text=request.prefill))
        return list(map(prompts.without_control_tokens, messages))

    def tools(self, request: Request) -> list[dict[str, Any]]:
        """The request's tools in OpenAI's format, which Ollama and LangChain take as well."""
        return dialects.tool_list(request, flat=self.provider_for(self.model) == "ollama")

    @staticmethod
    def parts(message: Message) -> list[prompts.Part]:
        """The texts and pictures of a message from `chat`, with what calls share first."""
        return prompts.parts_of(message)

    @staticmethod
    def ended(reply: Reply, reason: str | None, *, thought: bool = False) -> Reply:
        """Mark a reply as cut or refused, by any provider's finish reason, or raise its error.

        `thought` says that the model thought, apart from the reply's text.
        """
        return endings.ended(reply, reason, thought=thought)

    @staticmethod
    def scores(request: Request, tokens: object) -> dict[str, float] | None:
        """`Reply.scores` from a list of `{token, logprob, top_logprobs}`, where it shows them."""
        return None if request.questions else _field_scores(request, tokens).get(VERDICT)

    @staticmethod
    def question_scores(request: Request, tokens: object) -> dict[str, dict[str, float]]:
        """`Reply.question_scores` from the same list."""
        found = _field_scores(request, tokens) if request.questions else {}
        return {name: found[name] for name in request.questions if name in found}

    def finish(self, request: Request, reply: Reply) -> Reply:
        """Make what `send` gave into the request's reply, and note whether the model thinks."""
        if reply.refusal:
            return reply.model_copy(update={"refusal": redact(reply.refusal, self.secrets())})
        # llama-server repeats the prefill at the start of its reply.
        if request.prefill and reply.text.startswith(request.prefill):
            reply = reply.model_copy(update={"text": reply.text[len(request.prefill) :]})
        reply = endings.count_thought(reply)
        if reply.thought_tokens:
            self._has_thought = True
        if "temperature" in self._rejected:
            note = f"{self.model} rejects the temperature setting, and used its own."
            reply = reply.model_copy(update={"note": " ".join(filter(None, [reply.note, note]))})
        return endings.within_cap(request, reply, self.max_output(request))

    async def complete(self, request: Request) -> Reply:
        if self.endpoint.problem:
            raise ServiceError(self.endpoint.problem)
        parameters = self.parameters(request)
        reply = self.finish(request, await self._negotiate(request, parameters))
        had_room = parameters["max_tokens"] == self.max_output(request)
        if had_room or not endings.ran_out(request, reply):
            return reply
        again = self.finish(request, await self._negotiate(request, self.parameters(request)))
        both = {
            name: getattr(again, name) + getattr(reply, name)
            for name in _COUNTS
            if None not in (getattr(again, name), getattr(reply, name))
        }
        return again.model_copy(update=both)

    def max_output(self, request: Request) -> int:
        allowance = self.max_thought_tokens if self._has_thought or self.thinks else 0
        return request.max_tokens + allowance

    def count_input(self, request: Request) -> int:
        texts = [prompts.preamble(request), request.prefill]
        for message in request.messages:
            texts += [message.text, *(call.arguments for call in message.tool_calls)]
        return prompts.count_text("".join(texts)) + sum(map(self._count_image, request.images))

    def cache_prefixes(self, request: Request) -> list[CachePrefix]:
        marked = prompts.marked_prefixes(request, self._count_image) if self._caches else ()
        return [prefix for prefix in marked if prefix.tokens >= (self.cache_minimum or 0)]

    def learned(self) -> dict[str, Any]:
        return {"rejected": sorted(self._rejected), "has_thought": self._has_thought}

    def learn(self, learned: Mapping[str, Any]) -> None:
        self._rejected |= set(learned.get("rejected", ()))
        self._has_thought |= learned.get("has_thought", False)

    async def _negotiate(self, request: Request, parameters: dict[str, Any]) -> Reply:
        """Send the request, and again without whatever the service rejects and can be spared."""
        rejected: set[str] = set()
        while True:
            kept = {name: value for name, value in parameters.items() if name not in rejected}
            try:
                reply = await self.reach(lambda: self.send(request, kept))  # noqa: B023
                break
            except Forbidden as error:
                if not self.endpoint.replies:
                    raise
                raise ItemError(
                    f"The service took other calls, but not this one. {error}"
                ) from None
            except (BadRequest, Overflow) as error:
                named = {name for name in kept.keys() & _OPTIONAL if _names(error, name)}
                too_long = isinstance(error, Overflow) or (not named and _CAP.search(str(error)))
                if too_long and parameters["max_tokens"] > 2 * request.max_tokens:
                    # A small context, or a low limit on output, leaves less room for thought.
                    parameters = parameters | {"max_tokens": parameters["max_tokens"] // 2}
                elif isinstance(error, Overflow):
                    raise
                elif not named and _BAD_SETTING.search(str(error)):
                    raise ServiceError(f"{error} Change that in the backend's config.") from None
                # An error that names no parameter may still be about the least standard ones.
                elif suspects := named or kept.keys() & _LEAST_STANDARD:
                    rejected |= suspects
                else:
                    raise
        self.endpoint.replies += 1
        # Only a call that then succeeds shows that the parameters were at fault.
        if rejected:
            self._rejected |= rejected
        return reply

    @property
    def _caches(self) -> bool:
        return self.cache_minimum is not None and "cache" not in self._rejected

    def _count_image(self, image: Image) -> int:
        return self.image_tokens(*prompts.size_as_sent(image, self.max_image_side))


def _names(error: Exception, parameter: str) -> bool:
    return bool(re.search(_OPTIONAL[parameter], str(error), re.IGNORECASE))


def _field_scores(request: Request, tokens: object) -> dict[str, dict[str, float]]:
    if not (request.choices and tokens):
        return {}
    try:
        return field_scores(_TOKENS.validate_python(tokens, from_attributes=True), request.choices)
    except ValueError:
        return {}
