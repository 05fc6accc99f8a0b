"""The hooks that plugins implement. Built-ins use the same ones.

Each returns a dict from the name that users type to the thing itself. A class, function or
command may be given as `"module:attribute"`, so that it is imported only when used.
"""

from collections.abc import Mapping
from pathlib import Path

import pluggy

hookspec = pluggy.HookspecMarker("debate")
hookimpl = pluggy.HookimplMarker("debate")


@hookspec
def debate_backends() -> Mapping[str, object] | None:
    """`Backend` classes."""


@hookspec
def debate_debaters() -> Mapping[str, object] | None:
    """`Debater` classes."""


@hookspec
def debate_judges() -> Mapping[str, object] | None:
    """`Judge` classes."""


@hookspec
def debate_protocols() -> Mapping[str, object] | None:
    """Async functions of a `Debate`. Their other parameters are their options."""


@hookspec
def debate_enrichers() -> Mapping[str, object] | None:
    """`Enricher` classes."""


@hookspec
def debate_tools() -> Mapping[str, object] | None:
    """Typed functions, sync or async, that debaters may call."""


@hookspec
def debate_clusters() -> Mapping[str, object] | None:
    """`Cluster` classes, which run `replicas`."""


@hookspec
def debate_readers() -> Mapping[str, object] | None:
    """`Reader` classes for file formats, and `Layout` classes for data sets' columns."""


@hookspec
def debate_metrics() -> Mapping[str, object] | None:
    """`Metric` classes, for `debate eval`."""


@hookspec
def debate_tasks() -> Mapping[str, Path] | None:
    """Task files."""


@hookspec
def debate_presets() -> Mapping[str, Path] | None:
    """Config files, for `debate init`."""


@hookspec
def debate_examples() -> Mapping[str, Path] | None:
    """Input files. `debate demo` runs the one named `demo`."""


@hookspec
def debate_commands() -> Mapping[str, object] | None:
    """Click commands."""
