"""The `openai` backend, for OpenAI and compatible servers."""

from debate import hookimpl


@hookimpl
def debate_backends() -> dict[str, str]:
    return {"openai": "debate_openai.backend:OpenAIBackend"}
