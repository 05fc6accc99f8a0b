"""The hash that tells one training from another, so that calling it again can only resume it."""

import json
from typing import Any

from debate.components.description import describe
from debate.records.calls import digest
from debate.records.items import Example
from debate.training.checkpoint import CHECKPOINT_FILE, Checkpoint
from debate.training.trainable import TrainingJob

# Checkpoints store the hash, so these stay the fields that it covers.
_ITEM = dict.fromkeys(("id", "text", "context", "options", "evidence"), True)
_TURN = {"speaker", "stance", "round", "text", "move", "answer", "probabilities", "audience"}
_EXAMPLE: dict[str, Any] = {
    "item": _ITEM | {"image": {"sha256"}},
    "turns": {"__all__": _TURN | {"quotes"}},
    **dict.fromkeys(("gold", "references", "targets", "probabilities"), True),
}


def training_identity(options: dict[str, Any], job: TrainingJob) -> str:
    task = describe(job.task)
    if Checkpoint.is_at(job.folder) and Checkpoint.read(job.folder).answers(job.task):
        # An upgrade may reword a task's prompts, which shape a training only through its examples.
        task = json.loads((job.folder / CHECKPOINT_FILE).read_bytes())["task"]
    contents = ([_content(example) for example in split] for split in (job.train, job.validation))
    return digest([options, task, job.seed, *contents])


def _content(example: Example) -> str:
    further = "".join(image.sha256 for image in example.item.more_images)
    return digest(example.model_dump_json(include=_EXAMPLE) + further)
