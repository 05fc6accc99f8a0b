"""A sweep file, and the runs that it stands for."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations, product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from debate.components.base import Options
from debate.errors import UsageError
from debate.evaluation.comparisons.manifest import Member
from debate.records.calls import digest

MAX_RUNS = 1000
MAX_FOLDER_CHARACTERS = 60

UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class TrainingData(Options):
    """What a judge without a checkpoint is trained on, anew for each run."""

    data: UserPath
    validation: UserPath | None = None
    debates: list[UserPath] = []
    """Stored debates, joined by id to these rows and to the sweep's input."""


class SweepFile(Options):
    """Its runs are every variant, at every point of the grid, with every seed."""

    input: UserPath | None = None
    config: UserPath | dict[str, Any] | None = None
    variants: dict[str, dict[str, Any] | None] = {}
    """Each name with the config keys that it changes, which may be dotted."""
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    cross_play: dict[str, Any] = {}
    """Debaters by name. Each meets every other, once on each side."""
    seeds: list[int] = []
    train: TrainingData | None = None
    expect: dict[Literal["input", "train"], dict[str, int]] = {}
    """How many rows each label must have, to be sure that this is the intended split."""


@dataclass(frozen=True)
class PlannedRun:
    member: Member
    changes: list[dict[str, Any]]
    """Applied to the base config, in order."""


def plan(sweep: SweepFile) -> list[PlannedRun]:
    players = len(sweep.cross_play)
    if players == 1 or (players and (sweep.variants or sweep.grid)):
        raise UsageError("`cross_play` takes at least two debaters, and no `variants` or `grid`.")
    axes = (sweep.variants, sweep.seeds, *sweep.grid.values())
    count = math.prod(len(axis) or 1 for axis in axes) * (math.perm(players, 2) or 1)
    if count > MAX_RUNS:
        raise UsageError(
            f"This sweep has {count:,} runs, over the limit of {MAX_RUNS:,}. Split it."
        )
    if not (sweep.variants or sweep.grid or sweep.seeds or players):
        raise UsageError(
            "The sweep varies nothing. Give it `variants`, a `grid`, `seeds` or `cross_play`."
        )
    runs: dict[str, PlannedRun] = {}
    for run in _runs(sweep):
        # Some file systems ignore letter case.
        if runs.setdefault(run.member.folder.casefold(), run) is not run:
            raise UsageError(f"The sweep has the run '{run.member.name}' twice. Remove one.")
    return list(runs.values())


def _runs(sweep: SweepFile) -> Iterator[PlannedRun]:
    seeds: list[int | None] = [*sweep.seeds] or [None]
    for name, changes, players in _variants(sweep):
        for values in product(*sweep.grid.values()):
            point = dict(zip(sweep.grid, values, strict=True))
            parts = [name, *(f"{key}={_spelled(key, value)}" for key, value in point.items())]
            variant = ", ".join(filter(None, parts)) or "base"
            for seed in seeds:
                seeded = variant if seed is None else f"{variant}, seed={seed}"
                member = Member(
                    name=seeded if len(seeds) > 1 else variant,
                    folder=_folder(seeded),
                    variant=variant,
                    seed=seed,
                    players=players,
                )
                yield PlannedRun(member, [changes, point, {} if seed is None else {"seed": seed}])


def _variants(sweep: SweepFile) -> list[tuple[str, dict[str, Any], tuple[str, ...]]]:
    """Each variant's name, its changes to the config, and its players."""
    matches = [
        (" vs ".join(pair), {"debaters": [sweep.cross_play[name] for name in pair]}, tuple(pair))
        for pair in permutations(sweep.cross_play, 2)
    ]
    named = sweep.variants or {"": None}
    return matches or [(name, changes or {}, ()) for name, changes in named.items()]


def _spelled(key: str, value: Any) -> str:
    """A value for a run's name. What is long, or may hold a secret, becomes a hash."""
    if isinstance(value, dict | list) or key.endswith(("key", "url")) or "headers" in key:
        named = value if isinstance(value, dict) else {}
        hint = named.get("model") or named.get("name") or ""
        content = json.dumps(value, default=lambda part: getattr(part, "__qualname__", repr(part)))
        return f"{hint}#{digest(content)[:6]}"
    return value if isinstance(value, str) else getattr(value, "__name__", None) or str(value)


def _folder(name: str) -> str:
    """A name that can't leave the sweep's folder. One that had to change gets a hash."""
    plain = name.replace(", ", ",")
    safe = re.sub(r"^[^A-Za-z0-9]|[^A-Za-z0-9_.=,+-]+", "_", plain)[:MAX_FOLDER_CHARACTERS]
    return safe if safe == plain else f"{safe}-{digest(name)[:6]}"
