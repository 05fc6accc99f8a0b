"""What a config means where it says nothing."""

from typing import Any

from debate.components.registry import registered
from debate.util.yaml_files import read_yaml

DEFAULT_PRESET = "local"
LETTERING = "lettering"
"""The enricher, if a plugin offers one, for a task that flags items and names no other."""
_BARE = {"task": None, "backends": {}, "debaters": {"name": "llm", "backend": None}}


def default_config() -> dict[str, Any]:
    """The preset named `local`, if a plugin offers one. Otherwise there is no task or model."""
    preset = registered("presets").get(DEFAULT_PRESET)
    return _BARE | (read_yaml(preset) if preset else {})
