"""Models that run in this process, on Hugging Face transformers."""

from debate import hookimpl


@hookimpl
def debate_backends() -> dict[str, str]:
    return {"transformers": "debate_transformers.backend:TransformersBackend"}
