"""The JSON file that says what a checkpoint folder holds."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field

from debate.errors import StorageError, UsageError, newer_format
from debate.records.calls import digest
from debate.records.items import Item
from debate.tasks.task import Task

CHECKPOINT_FILE = "checkpoint.json"
FORMAT = 1


def example_key(item: Item) -> str:
    """Name an item by its pictures alone if it has any, since OCR may change its text."""
    return ((item.image and item.image.origin) or item.media_digest or digest(item.text))[:16]


class Learned(BaseModel):
    """What a component reports of its own training."""

    values: dict[str, Any] = {}
    """JSON data that it needs beside its weights, such as a calibration."""
    scores: dict[str, float] = {}
    """On the validation split."""
    curves: list[dict[str, float]] = []
    """The points of a learning curve. Each has an `epoch`, or a number of `labels`."""
    fitted_validation: bool = False
    """Whether it learned from the validation examples too."""
    notes: list[str] = []


class Checkpoint(Learned):
    """A finished training. The file is written last, so a folder without it is unfinished."""

    format: int = FORMAT
    kind: str
    options: dict[str, Any]
    """The component's config, with its `name`."""
    task: Task
    debate: dict[str, Any] | None
    """The settings of the debates that it was trained on, where a run recorded them."""
    counts: dict[str, dict[str, int]]
    """The examples of each label in each split."""
    seed: int
    identity: str
    """A hash of its options, seed and examples."""
    weights: str
    """A hash of the folder's safetensors files."""
    examples: list[str] = Field(repr=False)
    """A hash of each item that it was trained on."""
    folder: Path = Field(exclude=True)

    @staticmethod
    def is_at(folder: Path) -> bool:
        return (folder / CHECKPOINT_FILE).is_file()

    @classmethod
    def read(cls, folder: Path) -> Self:
        file = folder / CHECKPOINT_FILE
        if not file.is_file():
            raise UsageError(
                f"There is no finished checkpoint at {folder}. Make one with `debate train`."
            )
        try:
            data = json.loads(file.read_bytes())
            if data["format"] > FORMAT:
                raise newer_format(folder, data["format"], FORMAT)
            return cls.model_validate(data | {"folder": folder})
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise StorageError(f"{file} is damaged. Restore it, or train again.") from error

    def answers(self, task: Task) -> bool:
        """Whether it was trained on this task's question, policy and labels."""
        own = self.task
        same_question = (own.question, own.policy) == (task.question, task.policy)
        return same_question and set(own.labels) == set(task.labels)

    def plot(self, file: str | Path) -> None:
        """Draw the learning curves."""
        from debate.training.curves import plot_curves

        plot_curves(self.curves, Path(file))
