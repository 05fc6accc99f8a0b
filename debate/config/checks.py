"""Slips that no one section of a config can show."""

import difflib
import logging

from debate.backends.base import Backend
from debate.backends.clusters import cluster_for, orders_of
from debate.backends.http.base import ServiceBackend
from debate.components.code_identity import is_built_in
from debate.config.resolved import Config
from debate.errors import UsageError, suggest
from debate.tasks.task import Task, built_in_templates
from debate.util.text import printable


def check_config(config: Config) -> None:
    _check_gold_is_hidden(config)
    _check_triage(config)
    _check_replicas(config)
    # Without the debate's own protocol, there is no telling which moves it has.
    if config.takes_input:
        agents = (part for part in config.components if not isinstance(part, Backend))
        has_plugins = not all(is_built_in(agent.implementation()) for agent in agents)
        for task in config.tasks:
            _check_templates(task, has_plugins)


def _check_gold_is_hidden(config: Config) -> None:
    shown = {column for task in config.tasks for column in task.columns} | config.evidence()
    for task in config.tasks:
        if task.gold and task.gold.casefold() in map(str.casefold, shown):
            raise UsageError(
                f"The column '{task.gold}' holds the gold labels of '{task.name}', so no model may "
                "see it. Take it out of `columns` and `evidence`, or name another under `gold`."
            )


def _check_triage(config: Config) -> None:
    names = [task.name for task in config.tasks]
    for triage in config.triage:
        if triage.task not in (None, *names):
            raise UsageError(f"triage.task must name a task. {suggest(str(triage.task), names)}")
        if triage.missed_harm is None and triage.false_flags is None:
            raise UsageError("Triage with no limit decides nothing. Set one, or remove `triage`.")
    for task in config.tasks:
        count = sum(triage.task in (None, task.name) for triage in config.triage)
        if count > 1:
            raise UsageError(f"`triage` has {count} entries for '{task.name}'. Give each a `task`.")
        if count and (task.flagged is None or len(task.spellings()) != 2):
            raise UsageError(
                f"Triage needs a task with two labels, one of them `flagged`, unlike '{task.name}'."
            )


def _check_replicas(config: Config) -> None:
    orders = orders_of(config.components)
    for order in orders:
        if isinstance(order.component, ServiceBackend):
            why = "its model runs in a service. Raise its `concurrency` instead"
        elif order.component.interactive:
            why = "it talks to a person at this terminal. Remove the key"
        elif not (isinstance(order.component, Backend) or order.component.batchers()):
            why = (
                "it has no local model behind a Batcher in a private attribute. "
                "If it asks a backend, give `replicas` to that"
            )
        else:
            continue
        raise UsageError(f"`replicas` can do nothing for {order.title}: {why}.")
    if orders:
        cluster_for(orders)


def _check_templates(task: Task, has_plugins: bool) -> None:
    """Refuse a misspelled template. A plugin may use any name, so with one it only warns."""
    known = built_in_templates()
    for name in task.templates.keys() - known:
        near = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.8)
        if near and name.endswith(".opening") and name.removesuffix(".opening") in task.templates:
            continue
        unused = f"The task '{task.name}' has a template '{name}', which no built-in uses."
        remark = f"{unused} {suggest(name, near)}" if near else unused
        if near and not has_plugins:
            raise UsageError(remark)
        if near or not has_plugins:
            logging.getLogger("debate").warning(printable(remark))
