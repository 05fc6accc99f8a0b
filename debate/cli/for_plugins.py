"""The options of `debate run` that a plugin's command may share."""

from collections.abc import Callable
from typing import Any

from debate.cli import options


def config_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a Click command `config`, `overrides` and `cache`, from -c, --set and --cache."""
    return options.config(options.overrides(options.cache(command)))
