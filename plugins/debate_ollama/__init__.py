"""The `ollama` backend."""

from debate import hookimpl


@hookimpl
def debate_backends() -> dict[str, str]:
    return {"ollama": "debate_ollama.backend:OllamaBackend"}
