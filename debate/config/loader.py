"""A run's config: from YAML or a mapping to ready components."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import field_validator

from debate.agents.base import Debater
from debate.agents.protocols import direct
from debate.backends.base import Backend
from debate.backends.function import as_backend
from debate.components.base import Options, backend_names, paths_from
from debate.components.plugin_files import load_plugin_file
from debate.components.registry import build, registered
from debate.config.checks import check_config
from debate.config.defaults import LETTERING, default_config
from debate.config.overrides import assign, copied, override_pairs
from debate.config.resolved import Config
from debate.config.triage import Triage
from debate.errors import UsageError, suggest
from debate.inputs.rows import InputOptions
from debate.store.budget import Budget
from debate.tasks.loader import load_tasks
from debate.tasks.task import Task
from debate.util.yaml_files import read_yaml, validate

ConfigSource = str | Path | Mapping[str, Any] | None
"""The path of a YAML file, or a mapping with the same keys. None is the defaults."""
Overrides = Iterable[str] | Mapping[str, Any]
"""`a.b=VALUE` strings, or a mapping from dotted keys to values."""
Part = Literal["enrichers", "triage", "debate", "judge", "explainer"]
"""What a command may do without. Enrichers that the config itself names are always used."""


class Sections(Options):
    """The top level of config, before components are built."""

    task: Any = None
    backends: dict[str, Any] = {}
    debaters: Any = None
    protocol: Any = None
    judge: Any = None
    explainer: Any = None
    triage: list[Any] = []
    enrichers: list[Any] | None = None
    input: InputOptions = InputOptions()
    plugins: list[Path] = []
    seed: int = 0
    budget: Budget = Budget()
    judge_each_round: bool = False

    @field_validator("enrichers", "plugins", "triage", mode="before")
    @classmethod
    def _allow_one(cls, value: Any) -> Any:
        return value if isinstance(value, list | tuple | None) else [value]


def read_config(source: ConfigSource, overrides: Overrides = ()) -> tuple[dict[str, Any], Path]:
    """The config's data with the overrides applied, and the folder that its paths start from."""
    if source is None or isinstance(source, Mapping):
        data, folder = copied(source or {}), Path()
    else:
        data, folder = copied(read_yaml(Path(source))), Path(source).parent
    for key, value in override_pairs(overrides):
        assign(data, key, copied(value))
        task = data["task"] if key.startswith("task.") else None
        if isinstance(task, dict) and not task.keys() & {"extends", "labels"}:
            task["extends"] = default_config()["task"]
    return {key: value for key, value in data.items() if value is not None}, folder


def load_config(source: ConfigSource = None, overrides: Overrides = ()) -> Config:
    return build_config(*read_config(source, overrides))


def build_config(data: Mapping[str, Any], folder: Path, *, judge_only: bool = False) -> Config:
    """Fill in the defaults and build the components. `judge_only` leaves out all other agents."""
    return build_parts(data, folder, ["judge"] if judge_only else get_args(Part))


def build_parts(data: Mapping[str, Any], folder: Path, parts: Collection[Part]) -> Config:
    """Build only some parts of a config. An explainer with no judge keeps earlier verdicts."""
    with paths_from(folder):
        config = _build_parts(data, folder, parts)
    check_config(config)
    return config


def _build_parts(data: Mapping[str, Any], folder: Path, parts: Collection[Part]) -> Config:
    sections = validate(Sections, data, "")
    for file in sections.plugins:
        load_plugin_file(folder / file.expanduser())
    defaults = default_config()
    tasks = load_tasks(sections.task or defaults["task"], folder)
    policy = next((task for task in tasks if task.rules), None)
    if policy and len(tasks) > 1:
        raise UsageError(f"'{policy.name}' has `rules`, so it must be the config's only task.")
    backends = _backends(sections.backends, defaults["backends"], folder)
    own = [name for name in sections.backends if name not in defaults["backends"]]
    debaters, first = _debaters(sections.debaters, defaults["debaters"], own)

    # The default judge was chosen for the default debater. Other models judge their own debates.
    judge_defaults = (
        defaults["judge"] if _is_default(first, backends, defaults) else {"name": "llm"}
    )
    entry = _on_default(judge_defaults, sections.judge)
    judge = build("judges", entry, "judge") if "judge" in parts else None
    protocol = build("protocols", _on_default({"name": "dialectic"}, sections.protocol), "protocol")
    wanted = sections.enrichers
    if wanted is None:
        wanted = _own_enrichers(tasks) if "enrichers" in parts else []
    enrichers = tuple(build("enrichers", e, f"enrichers.{n}") for n, e in enumerate(wanted))
    triage = _triage(sections.triage, folder) if "triage" in parts else ()
    explainer = None
    if "explainer" in parts and (sections.explainer is not None or "judge" not in parts):
        explainer = _explainer(sections.explainer)
    if "debate" not in parts:
        protocol = build("protocols", "direct")
    if protocol.implementation() is direct:
        # No one speaks, so the debaters' models aren't started.
        debaters = ()

    used = backend_names([debaters, protocol, judge, enrichers, explainer])
    used |= backend_names([each.judge for each in triage])
    # Extra speakers, such as a moderator, may want the default backend.
    if None in used or (sections.backends and debaters):
        used.add(first)
    for name in filter(None, used):
        if name not in backends:
            raise UsageError(f"`backends` has no '{name}'. {suggest(name, backends)}")
    # Unused ones are built too, so that a mistake in them is reported.
    built = {n: _backend(n, e) for n, e in backends.items() if n in used or n in sections.backends}
    return Config(
        tasks=policy.categories() if policy else tasks,
        policy=policy,
        takes_input="debate" in parts,
        backends={name: backend for name, backend in built.items() if name in used},
        default_backend=first if first in used else None,
        debaters=debaters,
        protocol=protocol,
        judge=judge,
        enrichers=enrichers,
        input=rooted(sections.input, folder).seeded(sections.seed),
        seed=sections.seed,
        budget=sections.budget,
        judge_each_round=sections.judge_each_round,
        explainer=explainer,
        triage=triage,
    )


def _own_enrichers(tasks: tuple[Task, ...]) -> list[Any]:
    """List the enrichers that the tasks ask for. One that several want runs once."""
    wanted = list(tasks[0].enrichers)
    for task in tasks[1:]:
        wanted += [entry for entry in task.enrichers if entry not in wanted]
    if not wanted and any(task.flagged for task in tasks) and LETTERING in registered("enrichers"):
        # Otherwise a judge that can't see would clear a post whose harm is in its picture.
        return [LETTERING]
    return wanted


def _triage(entries: list[Any], folder: Path) -> tuple[Triage, ...]:
    where = "triage.{}" if len(entries) > 1 else "triage"
    built = (validate(Triage, entry, where.format(n)) for n, entry in enumerate(entries))
    return tuple(
        each.model_copy(update={"input": each.input and rooted(each.input, folder)})
        for each in built
    )


def _explainer(given: Any) -> Debater:
    entry = _on_default({"name": "llm"}, given)
    if isinstance(entry, Mapping) and entry["name"] == "llm":
        entry = {"sentences": 1, **entry}
    explainer: Debater = build("debaters", entry, "explainer")
    return explainer


def rooted(options: InputOptions, folder: Path) -> InputOptions:
    root = options.image_root
    return options.model_copy(update={"image_root": root and folder / root.expanduser()})


def _backends(given: dict[str, Any], defaults: dict[str, Any], folder: Path) -> dict[str, Any]:
    backends = defaults | given
    for name, entry in backends.items():
        if not isinstance(entry, dict):
            continue
        if name in defaults and "provider" not in entry:
            entry = defaults[name] | entry
        if str(entry.get("model")).startswith(("./", "../")):
            entry = entry | {"model": str((folder / entry["model"]).resolve())}
        backends[name] = entry
    return backends


def _backend(name: str, entry: Any) -> Backend:
    backend: Backend = build("backends", as_backend(entry), f"backends.{name}")
    return backend


def _debaters(
    given: Any, default: dict[str, Any], own: list[str]
) -> tuple[tuple[Debater, ...], str]:
    """The debaters, and the name of the first one's backend."""
    entries = given if isinstance(given, list | tuple) else [given]
    if not entries:
        raise UsageError("`debaters` is empty. Name at least one, or leave the key out.")
    first = own[0] if own else default["backend"]
    if isinstance(entries[0], Mapping | Debater):
        first = dict(entries[0]).get("backend") or first
    if not isinstance(first, str):
        raise UsageError("debaters.backend must be the name of an entry under `backends`.")
    base = default if first == default["backend"] else {"name": "llm"}
    where = "debaters.{}" if entries is given else "debaters"
    built = (
        build("debaters", _on_default(base, e), where.format(n)) for n, e in enumerate(entries)
    )
    return tuple(built), first


def _is_default(name: str, backends: dict[str, Any], defaults: dict[str, Any]) -> bool:
    default = defaults["debaters"]["backend"]
    entry = backends.get(default)
    same = isinstance(entry, dict) and entry.get("model") == defaults["backends"][default]["model"]
    return name == default and same


def _on_default(default: dict[str, Any], entry: Any) -> Any:
    """A component's entry on top of the default one, unless it names another kind or backend."""
    if entry is None or isinstance(entry, str):
        entry = {"name": entry} if entry else {}
    if not isinstance(entry, Mapping):
        return entry
    if any(entry.get(key, default.get(key)) != default.get(key) for key in ("name", "backend")):
        return {"name": default["name"], **entry}
    return {**default, **entry}
