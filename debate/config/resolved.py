"""A config whose components are built."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from debate.agents.base import Agent, Debater, Enricher, Judge
from debate.backends.base import Backend
from debate.components.base import Component, walk
from debate.components.code_identity import code_identity
from debate.components.description import describe
from debate.components.protocol import Protocol
from debate.config.triage import Triage
from debate.inputs.rows import InputOptions
from debate.store.budget import Budget
from debate.tasks.task import Task, sole_task


@dataclass(frozen=True)
class Config:
    """Everything that a run needs. `backends` has only those in use."""

    tasks: tuple[Task, ...]
    backends: dict[str, Backend]
    default_backend: str | None
    debaters: tuple[Debater, ...]
    protocol: Protocol
    judge: Judge | None
    """None where debates are only held, or earlier verdicts only explained."""
    enrichers: tuple[Enricher, ...]
    input: InputOptions
    seed: int
    budget: Budget
    judge_each_round: bool
    explainer: Debater | None = None
    triage: tuple[Triage, ...] = ()
    takes_input: bool = True
    """False where it only judges or explains what another run has debated."""
    policy: Task | None = None
    """The task with `rules` that is debated. `tasks` then has one for each rule."""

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
        return self._describe(
            name
            for name in fields
            if name not in ("tasks", "takes_input", "policy", "default_backend")
        )

    def identity(self) -> dict[str, Any]:
        """All that can affect a result, the code included."""
        agents = ("debaters", "protocol", "judge", "enrichers", "explainer", "triage")
        names = ("backends", *agents, "seed", "judge_each_round")
        return self._describe(names, identity=True) | code_identity(self.components)

    def _describe(self, names: Iterable[str], *, identity: bool = False) -> dict[str, Any]:
        task = self.policy or (self.tasks if len(self.tasks) > 1 else self.task)
        sections = {"task": task} | {name: getattr(self, name) for name in names}
        return {name: describe(value, identity=identity) for name, value in sections.items()}
