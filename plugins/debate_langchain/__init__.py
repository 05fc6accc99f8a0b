"""The `langchain` backend, for any LangChain chat model."""

from debate import hookimpl


@hookimpl
def debate_backends() -> dict[str, str]:
    return {"langchain": "debate_langchain.backend:LangChainBackend"}
