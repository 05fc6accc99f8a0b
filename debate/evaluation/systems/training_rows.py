"""Counting the scored items that a run's trained components learned from."""

import json
from collections.abc import Iterator
from pathlib import Path

from debate.errors import first_few
from debate.evaluation.systems.entries import Entry, System
from debate.records.calls import digest

_KEY_CHARACTERS = 16


def learned_from(system: System) -> list[Entry]:
    """The entries that are among the examples of a checkpoint in the run's config."""
    if system.run is None:
        return []
    keys: set[str] = set()
    for folder in _checkpoints(system.run.meta["config"]):
        try:
            keys.update(json.loads(Path(folder, "checkpoint.json").read_bytes())["examples"])
        except (OSError, ValueError, LookupError, TypeError):
            system.notes.append(
                f"The checkpoint {folder} can't be read, so it is unknown whether it was trained "
                "on any of these items."
            )
    pictures = system.run.media_digests() if keys else {}
    found = [
        entry
        for entry in (system.entries if keys else ())
        if (pictures.get(entry.id) or digest("".join(entry.texts[-1:])))[:_KEY_CHARACTERS] in keys
    ]
    if found:
        system.notes.append(
            f"{len(found):,} of these items ({first_few(entry.id for entry in found)}) were among "
            "the examples that it was trained on, which flatters the scores."
        )
    return found


def _checkpoints(config: object) -> Iterator[str]:
    if isinstance(config, dict):
        if isinstance(folder := config.get("checkpoint"), str):
            yield folder
        config = list(config.values())
    for part in config if isinstance(config, list) else ():
        yield from _checkpoints(part)
