"""What each provider's SDK takes from the environment, and where that may be sent."""

import os
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Provider:
    key_variable: str
    url_variables: tuple[str, ...]
    default_url: str
    domain: str
    account_headers: tuple[str, ...] = ()
    headers_variable: str = ""
    key_header: str = "authorization"

    def owns(self, url: str) -> bool:
        parts = urlsplit(url)
        return parts.scheme == "https" and f".{parts.hostname}".endswith(f".{self.domain}")

    def url_from_environment(self) -> str | None:
        return next(filter(None, map(os.environ.get, self.url_variables)), None)

    def ambient_headers(self) -> dict[str, str]:
        """The headers that the SDK adds to every request, whatever its address."""
        lines = os.environ.get(self.headers_variable, "").split("\n")
        pairs = (line.partition(":") for line in lines)
        listed = {name.strip(): value.strip() for name, colon, value in pairs if colon}
        return dict.fromkeys(("authorization", self.key_header, *self.account_headers), "") | listed


PROVIDERS = {
    "openai": Provider(
        key_variable="OPENAI_API_KEY",
        url_variables=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        default_url="https://api.openai.com/v1",
        domain="api.openai.com",
        account_headers=("openai-organization", "openai-project"),
        headers_variable="OPENAI_CUSTOM_HEADERS",
    ),
    "anthropic": Provider(
        key_variable="ANTHROPIC_API_KEY",
        url_variables=("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
        default_url="https://api.anthropic.com",
        domain="api.anthropic.com",
        headers_variable="ANTHROPIC_CUSTOM_HEADERS",
        key_header="x-api-key",
    ),
    "ollama": Provider(
        key_variable="OLLAMA_API_KEY",
        url_variables=("OLLAMA_HOST",),
        default_url="http://127.0.0.1:11434",
        domain="ollama.com",
    ),
}
