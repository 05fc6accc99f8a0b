"""The `anthropic` backend: Claude, on Anthropic's own SDK."""

from debate import hookimpl


@hookimpl
def debate_backends() -> dict[str, str]:
    return {"anthropic": "debate_anthropic.backend:AnthropicBackend"}
