"""OpenTelemetry spans, made only in a process that has set up a tracer provider."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from debate.errors import Deferred

if TYPE_CHECKING:
    from opentelemetry.trace import Span

CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


def is_tracing() -> bool:
    """Whether spans go anywhere. Whoever sets a provider has imported the API, so this doesn't."""
    trace = sys.modules.get("opentelemetry.trace")
    if trace is None:
        return False
    idle = (trace.ProxyTracerProvider, trace.NoOpTracerProvider)
    return not isinstance(trace.get_tracer_provider(), idle)


def wants_content() -> bool:
    """Whether the user has asked for prompts, replies and error messages in spans."""
    return os.environ.get(CONTENT_VARIABLE, "").lower() in ("true", "span_only", "span_and_event")


@contextmanager
def span(name: str, attributes: dict[str, Any], *, client: bool = False) -> Iterator["Span"]:
    """Open a span. An error is recorded by its type, since its message may quote a post."""
    from opentelemetry import trace

    with trace.get_tracer("debate").start_as_current_span(
        name,
        kind=trace.SpanKind.CLIENT if client else trace.SpanKind.INTERNAL,
        attributes=without_none(attributes),
        record_exception=False,
        set_status_on_exception=False,
    ) as opened:
        try:
            yield opened
        except Deferred:
            opened.set_attribute("debate_toolkit.statuses", ["pending"])
            raise
        except Exception as error:
            opened.set_attribute("error.type", type(error).__name__)
            opened.set_status(trace.StatusCode.ERROR, str(error) if wants_content() else None)
            raise


def item_span(id: str) -> AbstractContextManager["Span | None"]:
    """The span that holds one item's calls, or None when nothing is traced."""
    if not is_tracing():
        return nullcontext()
    attributes = {
        "gen_ai.operation.name": "invoke_workflow",
        "gen_ai.workflow.name": "debate",
        "gen_ai.conversation.id": id,
    }
    return span("invoke_workflow debate", attributes)


def without_none(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}
