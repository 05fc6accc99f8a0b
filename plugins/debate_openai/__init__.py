"""The backends for OpenAI and compatible servers, and for its moderation endpoint."""

from debate import hookimpl


@hookimpl
def debate_backends() -> dict[str, str]:
    return {
        "openai": "debate_openai.backend:OpenAIBackend",
        "openai-moderation": "debate_openai.moderation:OpenAIModeration",
    }
