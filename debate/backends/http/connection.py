"""How a backend reaches its service: the address, the key, and the prices there."""

import asyncio
import base64
import os
import re
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from debate.backends.base import Backend, Rates
from debate.backends.http.endpoint import Endpoint
from debate.backends.http.failures import client_error
from debate.backends.http.prices import list_price, listed_rates
from debate.backends.http.providers import PROVIDERS
from debate.components.base import Operational
from debate.errors import DebateError, ServiceError
from debate.util.retries import with_retries

T = TypeVar("T")

LOOK_UP_RETRIES = 3
LOOK_UP_SECONDS = 20


class ConnectedBackend(Backend):
    """The part of `ServiceBackend` that keeps keys to their provider and sorts an SDK's errors."""

    model: str = Field(min_length=1)
    base_url: str | None = None
    moved_from: Operational[str | None] = None
    """The `base_url` at which this very model used to be, or `default`. Its calls still apply."""
    api_key_env: Operational[str | None] = None
    """The environment variable that holds the key."""
    api_key: Operational[SecretStr | None] = None
    headers: Operational[dict[str, SecretStr]] = {}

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
            host = bare.netloc if bare.hostname else f"127.0.0.1{bare.netloc}"
            url = bare._replace(netloc=host if bare.port else f"{host}:11434").geturl()
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        options = options | {"base_url": parts._replace(netloc=host).geturl().rstrip("/")}
        if login and isinstance(headers := options.get("headers", {}), dict):
            basic = base64.b64encode(
                unquote(login if ":" in login else f"{login}:").encode()
            ).decode()
            options["headers"] = {"Authorization": f"Basic {basic}"} | headers
        return options

    @field_validator("base_url", "moved_from")
    @classmethod
    def _check_address(cls, url: str | None, info: ValidationInfo) -> str | None:
        if url == "default" and info.field_name == "moved_from":
            return url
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
            key_header=provider.key_header if provider else "authorization",
        )

    def stored_options(self) -> dict[str, Any]:
        if self.moved_from is None:
            return {}
        return {"base_url": None if self.moved_from == "default" else self.moved_from.rstrip("/")}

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

    def rates(self, tier: str | None) -> Rates:
        provider = self.provider_for(self.model)
        usual = super().rates(tier)
        return listed_rates(self.model.removeprefix(f"{provider}:"), provider, tier, usual)

    async def look_up(self, question: Callable[[], Awaitable[T]]) -> T:
        """Ask the service about its model, in `start`, where no gateway retries."""
        try:
            return await with_retries(
                lambda: self.reach(lambda: asyncio.wait_for(question(), LOOK_UP_SECONDS)),
                retries=min(self.retries, LOOK_UP_RETRIES),
                backoff=self.backoff,
            )
        except (DebateError, ValueError) as error:
            raise ServiceError(f"Model '{self.model}': {error}") from None

    async def reach(self, call: Callable[[], Awaitable[T]]) -> T:
        """Make one call through an SDK, and raise its failure as one of this package's errors."""
        endpoint = self.endpoint
        try:
            answer = await call()
        except Exception as error:
            where = endpoint.url or "the service"
            raise client_error(error, where, answered=endpoint.answers > 0) or error from None
        endpoint.answers += 1
        return answer


def _forms(secret: str) -> list[str]:
    """The ways in which a server may echo a header's value."""
    scheme, _, token = secret.partition(" ")
    if scheme.lower() not in ("basic", "bearer"):
        return [secret]
    try:
        return [token, base64.b64decode(token, validate=True).decode().partition(":")[2]]
    except ValueError:
        return [token]
