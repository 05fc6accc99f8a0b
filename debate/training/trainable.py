"""What a judge or debater implements so that `debate train` can train it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pydantic import TypeAdapter, model_validator

from debate.agents.base import Agent, Judge
from debate.components.base import ConfigPath, Operational
from debate.components.description import describe
from debate.components.registry import lookup
from debate.errors import UsageError
from debate.records.calls import digest
from debate.records.items import Example, Item
from debate.tasks.task import Task
from debate.training.checkpoint import Checkpoint, Learned, example_key


@dataclass(frozen=True)
class TrainingJob:
    """What `fit` is given."""

    task: Task
    train: Sequence[Example]
    validation: Sequence[Example]
    folder: Path
    """Where the weights go, as safetensors. An interrupted job finds what it left there."""
    features: Path
    """A folder for costly work that other trainings can reuse."""
    seed: int = 0
    progress: bool = False


class Trainable(Agent):
    """A second base class for a judge or debater that learns from examples."""

    free_options: ClassVar[frozenset[str]] = frozenset()
    """Options that may differ from the checkpoint's, besides the operational ones."""

    checkpoint: Operational[ConfigPath | None] = None
    """A folder from `debate train`. It supplies every option that isn't given."""

    @property
    def reads_debates(self) -> bool:
        """Whether every example must bring its debate."""
        return False

    @property
    def needs_verdicts(self) -> bool:
        """Whether examples must bring an earlier verdict. Its option `ranker` supplies the rest."""
        return False

    @abstractmethod
    def fit(self, job: TrainingJob) -> Learned:
        """Train, and write the weights. Call `stop_if_abandoned` between steps."""

    def choose(self, job: TrainingJob, count: int) -> Sequence[Example]:
        """Pick those of the job's unlabelled examples that it would learn most from, best first."""
        raise UsageError(f"'{describe(self)['name']}' can't choose what to learn from.")

    @cached_property
    def trained(self) -> Checkpoint:
        if self.checkpoint is None:
            raise UsageError(
                f"'{describe(self)['name']}' must be trained first. Run `debate train`, then name "
                "its folder in the config as `checkpoint: PATH`."
            )
        return Checkpoint.read(self.checkpoint)

    def check_task(self, task: Task) -> None:
        """Refuse a task that the checkpoint would answer wrongly."""
        own = self.trained.task
        if isinstance(self, Judge) and not self.trained.answers(task):
            raise UsageError(
                f"{self.checkpoint} was trained for the task '{own.name}', with another question, "
                f"policy or labels than '{task.name}' has here. Use that task, or train again."
            )

    def learned_from(self, item: Item) -> bool:
        return example_key(item) in self._example_keys

    @cached_property
    def _example_keys(self) -> frozenset[str]:
        return frozenset(self.trained.examples)

    def fingerprint(self) -> str | None:
        return digest([self.trained.weights, self.trained.values])

    @model_validator(mode="before")
    @classmethod
    def _take_stored_options(cls, given: Any) -> Any:
        if not isinstance(given, Mapping) or given.get("checkpoint") is None:
            return given
        folder = TypeAdapter(ConfigPath).validate_python(given["checkpoint"])
        checkpoint = Checkpoint.read(folder)
        stored = dict(checkpoint.options)
        name = stored.pop("name")
        if checkpoint.kind != cls.kind or not issubclass(cls, lookup(cls.kind, name)):
            raise UsageError(f"{folder} holds a '{name}'. Use that name with it.")
        fixed = stored.keys() - cls.free_options
        # A section such as `training` may be given in part, and its defaults may have changed.
        given = dict(given) | {
            key: stored[key] | given[key]
            for key in fixed & given.keys()
            if isinstance(stored[key], dict) and isinstance(given[key], dict)
        }
        if given.keys() & fixed:
            asked = describe(cls.model_validate({**stored, **given, "checkpoint": None}))
            # Built too, so that both have the options that later releases added.
            own = describe(cls.model_validate(stored))
            for key in sorted(key for key in fixed if asked[key] != own[key]):
                raise UsageError(
                    f"{folder} was trained with another '{key}': {stored[key]}. "
                    "Leave that option out, or train again."
                )
        return {**stored, **given}
