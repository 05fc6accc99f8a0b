"""The base of backends that call a service."""

import asyncio
import base64
import os
import re
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from pydantic import Field, PositiveInt, SecretStr, TypeAdapter, field_validator, model_validator
from tenacity import (
    AsyncRetrying,
    retry_if_exception_type,
    stop_after_attempt,
    wait_random_exponential,
)

from debate.backends.base import Backend
from debate.backends.http.endpoint import Endpoint
from debate.backends.http.failures import BadRequest, client_error
from debate.backends.http.logprobs import TOP_LOGPROBS, Token, choice_scores, verdict_schema
from debate.backends.http.prices import list_price
from debate.backends.http.providers import PROVIDERS
from debate.components.base import Operational
from debate.errors import DebateError, ServiceError, TransientError
from debate.records.calls import Message, Reply, Request

T = TypeVar("T")

LOOK_UP_RETRIES = 3
LOOK_UP_SECONDS = 20

# Servers read these in a message as an image slot or the end of a turn.
_CONTROL_TOKEN = re.compile(
    r"<(?=\|[^\s<>|]{1,40}\|>|/?s>|image>|\w{0,20}_\w{1,30}>)|\[(?=img(?:-\d+)?\]|/?INST\])"
)
# The parameters that a call can do without, and the words by which an error names each.
_OPTIONAL = {
    "logprobs": r"log_?prob",
    "schema": r"response_format|json_schema|\bformat\b|grammar|structured",
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    "max_tokens": r"\buse\W+max_completion_tokens",
}
_BAD_SETTING = re.compile(r"unsupported_(?:parameter|value)|unknown_parameter")
_TOKENS = TypeAdapter(list[Token])


class ServiceBackend(Backend):
    """A model behind HTTP. It keeps keys to their provider, and sorts the SDK's errors."""

    model: str = Field(min_length=1)
    base_url: str | None = None
    api_key_env: Operational[str | None] = None
    """The environment variable that holds the key."""
    api_key: Operational[SecretStr | None] = None
    headers: Operational[dict[str, SecretStr]] = {}
    max_image_side: PositiveInt = 1024
    prefill: bool = False
    """Whether the service continues a final assistant message."""
    structured: bool = True
    """Ask for a verdict as JSON that follows a schema."""
    logprobs: bool = True

    _rejected: set[str] = set()

    @abstractmethod
    async def send(self, request: Request, parameters: Mapping[str, Any]) -> Reply:
        """Make one HTTP call.

        `parameters` has those of `max_tokens`, `temperature`, `seed`, `schema` and `logprobs`
        (a count) that the request needs and the service has not rejected.
        """

    @classmethod
    def provider_for(cls, model: object) -> str | None:
        """The provider whose key, address and prices apply."""
        return None

    @model_validator(mode="before")
    @classmethod
    def _settle_address(cls, options: Any) -> Any:
        """Record an address from the environment, and move a password out of the address."""
        if not isinstance(options, dict):
            return options
        name = cls.provider_for(options.get("model"))
        url = options.get("base_url")
        if not url and name in PROVIDERS:
            url = PROVIDERS[name].url_from_environment()
        if not isinstance(url, str):
            return options
        if name == "ollama" and "://" not in url:
            bare = urlsplit(f"http://{url}")
            netloc = "127.0.0.1" * (not bare.hostname) + bare.netloc + ":11434" * (not bare.port)
            url = bare._replace(netloc=netloc).geturl()
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        options = options | {"base_url": parts._replace(netloc=host).geturl().rstrip("/")}
        if login and isinstance(headers := options.get("headers", {}), dict):
            basic = base64.b64encode(unquote(login + ":" * (":" not in login)).encode()).decode()
            options["headers"] = {"Authorization": f"Basic {basic}"} | headers
        return options

    @field_validator("base_url")
    @classmethod
    def _check_address(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(
            r"https?://(?:[\w.-]+|\[[\da-fA-F:.]+\])(?::\d{1,5})?(?:/[^\s?#@]*)?", url
        ):
            raise ValueError("must look like http://127.0.0.1:8080/v1, with nothing after a '?'.")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _check_variable(cls, name: str | None) -> str | None:
        if name and name not in os.environ and not re.fullmatch(r"[A-Z_][A-Z\d_]*", name):
            raise ValueError("takes the name of an environment variable, such as MY_KEY.")
        return name

    @cached_property
    def endpoint(self) -> Endpoint:
        provider = PROVIDERS.get(self.provider_for(self.model) or "")
        url = self.base_url or (provider.default_url if provider else None)
        own = provider if provider and url and provider.owns(url) else None
        variable = self.api_key_env or (own.key_variable if own else "")
        key = self.api_key.get_secret_value() if self.api_key else os.environ.get(variable, "")
        key = key.strip()
        headers = {name: value.get_secret_value().strip() for name, value in self.headers.items()}
        ambient = provider.ambient_headers() if provider else {}
        problem = None
        if variable and not key:
            problem = f"There is no key in the environment variable {variable}. Set it."
        elif not all(text.isascii() and text.isprintable() for text in (key, *headers.values())):
            problem = "The key or a header holds a line break or a character that is not ASCII."
        secrets = [key, *headers.values(), *ambient.values()]
        return Endpoint(
            url=url,
            key=key or None,
            headers=headers,
            withheld=() if own else tuple(ambient),
            secrets=[part for secret in secrets for part in _forms(secret) if part],
            problem=problem,
        )

    def secrets(self) -> list[str]:
        return self.endpoint.secrets

    def list_price(self, input_tokens: int, output_tokens: int) -> float | None:
        provider, url = self.provider_for(self.model), self.endpoint.url
        if provider == "ollama" and url:
            hosted = PROVIDERS[provider].owns(url) or self.model.endswith(("-cloud", ":cloud"))
            return None if hosted else 0
        # No listed service is on plain HTTP, and loading the table takes most of a second.
        if not (url.startswith("https:") if url else provider):
            return None
        if url and provider in PROVIDERS and PROVIDERS[provider].owns(url):
            url = None
        model = self.model.removeprefix(f"{provider}:")
        return list_price(model, input_tokens, output_tokens, provider=provider, url=url)

    async def look_up(self, question: Callable[[], Awaitable[T]]) -> T:
        """Ask the service about its model, in `start`, where no gateway retries."""
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(TransientError),
            stop=stop_after_attempt(min(self.retries, LOOK_UP_RETRIES) + 1),
            wait=wait_random_exponential(self.backoff),
            reraise=True,
        )
        try:
            answer: T = await retrying(
                self._reach, lambda: asyncio.wait_for(question(), LOOK_UP_SECONDS)
            )
            return answer
        except (DebateError, ValueError) as error:
            raise ServiceError(f"Model '{self.model}': {error}") from None

    async def complete(self, request: Request) -> Reply:
        if self.endpoint.problem:
            raise ServiceError(self.endpoint.problem)
        wanted = self._parameters(request)
        rejected = set(self._rejected)
        while True:
            parameters = {name: value for name, value in wanted.items() if name not in rejected}
            try:
                reply = await self._send(request, parameters)
                break
            except BadRequest as error:
                named = {
                    name for name in parameters if re.search(_OPTIONAL[name], str(error), re.I)
                }
                # An error that names no parameter may still be about the two least standard.
                suspects = named or parameters.keys() & {"logprobs", "schema"}
                if not suspects and _BAD_SETTING.search(str(error)):
                    raise ServiceError(f"{error} Change that in the backend's config.") from None
                if not suspects:
                    raise
                rejected |= suspects
        # Only a call that then succeeds shows that the parameters were at fault.
        self._rejected |= rejected
        if "temperature" in rejected:
            note = f"{self.model} rejects the temperature setting, and used its own."
            return reply.model_copy(update={"note": " ".join(filter(None, [reply.note, note]))})
        return reply

    async def _reach(self, call: Callable[[], Awaitable[T]]) -> T:
        endpoint = self.endpoint
        try:
            answer = await call()
        except Exception as error:
            where = endpoint.url or "the service"
            raise client_error(error, where, answered=endpoint.answers > 0) or error from None
        endpoint.answers += 1
        return answer

    async def _send(self, request: Request, parameters: Mapping[str, Any]) -> Reply:
        reply = await self._reach(lambda: self.send(request, parameters))
        # llama-server repeats the prefill at the start of its reply.
        if request.prefill and reply.text.startswith(request.prefill):
            return reply.model_copy(update={"text": reply.text[len(request.prefill) :]})
        return reply

    def _parameters(self, request: Request) -> dict[str, Any]:
        wanted: dict[str, Any] = {
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
        }
        if request.temperature:
            wanted["seed"] = request.seed
        if request.choices and self.logprobs:
            wanted["logprobs"] = TOP_LOGPROBS
        if request.choices and self.structured and not request.prefill:
            wanted["schema"] = verdict_schema(request.choices)
        return wanted

    def chat(self, request: Request) -> list[Message]:
        """The messages to send: control tokens made plain text, and the prefill last."""
        messages = list(request.messages)
        if request.prefill:
            messages.append(Message(role="assistant", text=request.prefill))
        return [
            message.model_copy(update={"text": _CONTROL_TOKEN.sub("\\g<0>\u200b", message.text)})
            if _CONTROL_TOKEN.search(message.text)
            else message
            for message in messages
        ]

    @staticmethod
    def scores(request: Request, tokens: object) -> dict[str, float] | None:
        """`Reply.scores` from a list of `{token, logprob, top_logprobs}`, where it shows them."""
        if not (request.choices and tokens):
            return None
        try:
            return choice_scores(
                _TOKENS.validate_python(tokens, from_attributes=True), request.choices
            )
        except ValueError:
            return None


def _forms(secret: str) -> list[str]:
    """The ways in which a server may echo a header's value."""
    scheme, _, token = secret.partition(" ")
    if scheme.lower() not in ("basic", "bearer"):
        return [secret]
    try:
        return [token, base64.b64decode(token, validate=True).decode().partition(":")[2]]
    except ValueError:
        return [token]
