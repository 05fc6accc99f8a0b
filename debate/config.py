"""A run's config: from YAML or a mapping to ready components."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import field_validator

from debate.agents import Agent, Debater, Enricher, Judge
from debate.backend import Backend
from debate.budget import Budget
from debate.component import Component, Options, backend_names, describe, paths_from, walk
from debate.config_checks import check_config
from debate.earlier import NoJudge
from debate.errors import UsageError, suggest
from debate.function_backend import FunctionBackend
from debate.identity import code_identity
from debate.overrides import assign, copied, override_pairs
from debate.plugin_files import load_plugin_file
from debate.protocol import Protocol
from debate.reading.rows import InputOptions
from debate.registry import build, lookup
from debate.task import Task, sole_task
from debate.task_files import load_tasks
from debate.triage import Triage
from debate.validation import read_yaml, validate

DEFAULT_PRESET = "local"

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


@dataclass(frozen=True)
class Config:
    """Everything that a run needs. `backends` has only those in use."""

    tasks: tuple[Task, ...]
    backends: dict[str, Backend]
    default_backend: str | None
    debaters: tuple[Debater, ...]
    protocol: Protocol
    judge: Judge
    enrichers: tuple[Enricher, ...]
    input: InputOptions
    seed: int
    budget: Budget
    judge_each_round: bool
    explainer: Debater | None = None
    triage: tuple[Triage, ...] = ()

    @property
    def task(self) -> Task:
        """The task of a config that has just one."""
        return sole_task(self.tasks, "The config", "Keep one of them under `task`.")

    @property
    def agents(self) -> list[object]:
        first = [triage.judge for triage in self.triage]
        return [self.debaters, self.protocol, self.judge, self.enrichers, first, self.explainer]

    @property
    def components(self) -> list[Component]:
        """The backends and agents, and the components that they hold."""
        return list(walk([list(self.backends.values()), self.agents]))

    def triage_for(self, task: Task) -> Triage | None:
        return next((each for each in self.triage if each.task in (None, task.name)), None)

    def evidence(self, *, required: bool = False) -> set[str]:
        """The columns that agents name. An agent can do without those that it names by default."""
        return {
            column
            for agent in walk(self.agents)
            if isinstance(agent, Agent)
            for column in agent.evidence
            if not (required and column in type(agent).model_fields["evidence"].get_default())
        }

    def describe(self) -> dict[str, Any]:
        """The resolved config as JSON data, without secrets."""
        fields = (field.name for field in dataclasses.fields(self))
        return self._describe(name for name in fields if name not in ("tasks", "default_backend"))

    def identity(self) -> dict[str, Any]:
        """All that can affect a result, the code included."""
        agents = ("debaters", "protocol", "judge", "enrichers", "explainer", "triage")
        names = ("backends", *agents, "seed", "judge_each_round")
        return self._describe(names, identity=True) | code_identity(self.components)

    def _describe(self, names: Iterable[str], *, identity: bool = False) -> dict[str, Any]:
        task = self.tasks if len(self.tasks) > 1 else self.task
        sections = {"task": task} | {name: getattr(self, name) for name in names}
        return {name: describe(value, identity=identity) for name, value in sections.items()}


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
            task["extends"] = read_yaml(lookup("presets", DEFAULT_PRESET))["task"]
    return {key: value for key, value in data.items() if value is not None}, folder


def load_config(source: ConfigSource = None, overrides: Overrides = ()) -> Config:
    return build_config(*read_config(source, overrides))


def build_config(data: Mapping[str, Any], folder: Path, *, judge_only: bool = False) -> Config:
    """Fill in the defaults and build the components. `judge_only` leaves out all other agents."""
    return build_parts(data, folder, ["judge"] if judge_only else get_args(Part))


def build_parts(data: Mapping[str, Any], folder: Path, parts: Collection[Part]) -> Config:
    """Without the judge, earlier verdicts are kept, and there is always an explainer."""
    with paths_from(folder):
        config = _build_parts(data, folder, parts)
    check_config(config)
    return config


def _build_parts(data: Mapping[str, Any], folder: Path, parts: Collection[Part]) -> Config:
    sections = validate(Sections, data, "")
    for file in sections.plugins:
        load_plugin_file(folder / file.expanduser())
    defaults = read_yaml(lookup("presets", DEFAULT_PRESET))
    tasks = load_tasks(sections.task or defaults["task"], folder)
    backends = _backends(sections.backends, defaults["backends"], folder)
    own = [name for name in sections.backends if name not in defaults["backends"]]
    debaters, first = _debaters(sections.debaters, defaults["debaters"], own)

    # The default judge was chosen for the default debater. Other models judge their own debates.
    judge_defaults = (
        defaults["judge"] if _is_default(first, backends, defaults) else {"name": "llm"}
    )
    entry = _over(judge_defaults, sections.judge)
    judge = build("judges", entry, "judge") if "judge" in parts else NoJudge()
    protocol = build("protocols", _over({"name": "dialectic"}, sections.protocol), "protocol")
    wanted = sections.enrichers
    if wanted is None:
        wanted = _own_enrichers(tasks) if "enrichers" in parts else []
    enrichers = tuple(build("enrichers", e, f"enrichers.{n}") for n, e in enumerate(wanted))
    triage = _triage(sections.triage, folder) if "triage" in parts else ()
    explainer = None
    if "explainer" in parts and (sections.explainer is not None or "judge" not in parts):
        explainer = _explainer(sections.explainer)
    if "debate" not in parts:
        debaters, protocol = (), build("protocols", "direct")

    used = backend_names([debaters, protocol, judge, enrichers, explainer])
    used |= backend_names([each.judge for each in triage])
    # Extra speakers, such as a moderator, may want the default backend.
    if None in used or (sections.backends and "debate" in parts):
        used.add(first)
    for name in filter(None, used):
        if name not in backends:
            raise UsageError(f"`backends` has no '{name}'. {suggest(name, backends)}")
    # Unused ones are built too, so that a mistake in them is reported.
    built = {n: _backend(n, e) for n, e in backends.items() if n in used or n in sections.backends}
    return Config(
        tasks=tasks,
        backends={name: backend for name, backend in built.items() if name in used},
        default_backend=first if first in used else None,
        debaters=debaters,
        protocol=protocol,
        judge=judge,
        enrichers=enrichers,
        input=rooted(sections.input, folder),
        seed=sections.seed,
        budget=sections.budget,
        judge_each_round=sections.judge_each_round,
        explainer=explainer,
        triage=triage,
    )


def _own_enrichers(tasks: tuple[Task, ...]) -> list[Any]:
    """What the tasks ask for. One that several want runs once."""
    wanted = list(tasks[0].enrichers)
    for task in tasks[1:]:
        wanted += [entry for entry in task.enrichers if entry not in wanted]
    return wanted


def _triage(entries: list[Any], folder: Path) -> tuple[Triage, ...]:
    where = "triage.{}" if len(entries) > 1 else "triage"
    built = (validate(Triage, entry, where.format(n)) for n, entry in enumerate(entries))
    return tuple(
        each.model_copy(update={"input": each.input and rooted(each.input, folder)})
        for each in built
    )


def _explainer(given: Any) -> Debater:
    entry = _over({"name": "llm"}, given)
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
    if callable(entry) and not isinstance(entry, type):
        return FunctionBackend(function=entry)
    backend: Backend = build("backends", entry, f"backends.{name}")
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
    built = (build("debaters", _over(base, e), where.format(n)) for n, e in enumerate(entries))
    return tuple(built), first


def _is_default(name: str, backends: dict[str, Any], defaults: dict[str, Any]) -> bool:
    default = defaults["debaters"]["backend"]
    entry = backends[default]
    same = isinstance(entry, dict) and entry.get("model") == defaults["backends"][default]["model"]
    return name == default and same


def _over(default: dict[str, Any], entry: Any) -> Any:
    """A component's entry on top of the default one, unless it names another kind or backend."""
    if entry is None or isinstance(entry, str):
        entry = {"name": entry} if entry else {}
    if not isinstance(entry, Mapping):
        return entry
    if any(entry.get(key, default.get(key)) != default.get(key) for key in ("name", "backend")):
        return {"name": default["name"], **entry}
    return {**default, **entry}
