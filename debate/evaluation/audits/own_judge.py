"""Rebuilding a run's own judge, without trusting its folder with a key or an address."""

import json
import re
from pathlib import Path
from typing import Any

from debate.backends.base import Backend
from debate.components.description import describe
from debate.components.registry import lookup
from debate.config.defaults import default_config
from debate.config.loader import ConfigSource, Overrides, build_config, read_config
from debate.config.resolved import Config
from debate.errors import UsageError
from debate.evaluation.systems.labels import with_one_task
from debate.store.run import Run

_REACHES_OUT = re.compile(r'://|"\w*(url|host|endpoint|key|env|remote)\w*": ("|true)', re.I)


def judge_config(run: Run, source: ConfigSource, overrides: Overrides) -> Config:
    """A config's judge, to hear the run's debates. Without one, the run's own."""
    if source is None:
        return _own_config(run, overrides)
    data, folder = read_config(source, overrides)
    data = with_one_task(data, folder, run.task.name)
    config = build_config({"task": run.task} | data | {"enrichers": []}, folder, judge_only=True)
    if config.task.spellings().keys() != run.task.spellings().keys():
        raise UsageError(
            f"The debates are about '{run.task.name}', and the config's task has other labels. "
            "Remove its `task`."
        )
    return config


def _own_config(run: Run, overrides: Overrides) -> Config:
    """A folder may come from anyone, so it chooses a model, and never where calls go."""
    stored = run.meta["config"]
    data = {key: stored[key] for key in ("backends", "judge", "seed")} | {"task": run.task}
    if first := stored["debaters"] and stored["debaters"][0].get("backend"):
        data["debaters"] = {"backend": first}
    try:
        config = build_config(read_config(data, overrides)[0], Path(), judge_only=True)
    except UsageError as error:
        raise UsageError(
            f"The judge of {run.path} can't be rebuilt from its folder. Give its config with -c. "
            f"({error})"
        ) from None
    risky = ["an address or a key"] if _REACHES_OUT.search(json.dumps(stored["judge"])) else []
    for name in config.backends.keys() & stored["backends"].keys():
        risky += [f"backends.{name}.{key}" for key in _unusual(stored["backends"][name])]
    if risky:
        raise UsageError(
            f"The judge of {run.path} sets {', '.join(risky)}, and a run's folder is not trusted "
            "with such options, since some say where keys and data go. Name the judge's config, "
            "as in: -c debate.yaml"
        )
    return config


def _unusual(entry: dict[str, Any]) -> list[str]:
    """Options that are not a number, common to all backends, or as the defaults have them."""
    fields = lookup("backends", entry["provider"]).model_fields
    presets = default_config()["backends"].values()
    usual = [preset for preset in presets if preset["provider"] == entry["provider"]]
    usual.append(
        {
            key: describe(field.get_default(call_default_factory=True))
            for key, field in fields.items()
            if not field.is_required()
        }
    )
    return [
        key
        for key, value in entry.items()
        if (
            key not in ("provider", *Backend.model_fields)
            or (key == "model" and "://" in str(value))
        )
        and type(value) not in (int, float)
        and not any(key in each and each[key] == value for each in usual)
    ]
