"""`train`: one component, fitted to labelled rows and saved as a checkpoint."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from debate.agents.base import Judge
from debate.components.base import config_folder
from debate.components.batcher import Batcher
from debate.components.description import describe
from debate.components.plugin_files import load_plugin_file
from debate.config.loader import (
    ConfigSource,
    Overrides,
    Sections,
    read_config,
    rooted,
)
from debate.errors import StorageError, UsageError
from debate.records.calls import digest
from debate.records.items import Example
from debate.store.run import Run, as_run
from debate.tasks.task import Task
from debate.training.checkpoint import CHECKPOINT_FILE, Checkpoint, Learned, example_key
from debate.training.component import choose, chosen_task, untrained
from debate.training.debates import Data, gather, read_debates, with_debates
from debate.training.examples import as_examples, labelled
from debate.training.identity import training_identity
from debate.training.splits import cut_validation, overlap_notes, split_off_sample
from debate.training.trainable import Trainable, TrainingJob
from debate.util.sync import blocking
from debate.util.yaml_files import validate

CLAIM_FILE = "training.txt"
LOCK_FILE = "training.lock"
FEW_TO_VALIDATE = 30


async def atrain(
    data: Data,
    config: ConfigSource = None,
    *,
    overrides: Overrides = (),
    what: str | None = None,
    out: str | Path | None = None,
    validation: Data | None = None,
    debates: Run | str | Path | Iterable[Run | str | Path] = (),
    category: str | None = None,
    features: str | Path | None = None,
    progress: bool = True,
) -> Checkpoint:
    """Train the config's judge or explainer, or the one named `what`. Calling again resumes.

    `data` is a run or labelled rows. `debates` holds debates that are kept apart from the rows.
    """
    settings, folder = read_config(config, overrides)
    # A sweep passes its config as data, and says this way where its paths start.
    folder = config_folder.get() or folder
    sections, run = validate(Sections, settings, ""), as_run(data)
    for file in sections.plugins:
        load_plugin_file(folder / file.expanduser())
    task = chosen_task(sections.task, folder, run, category)
    kind, entry = choose(settings, what, task.name)
    recorded = run.meta.get("debate", run.meta["config"]) if run else None
    component = untrained(kind, entry, settings, folder, run and run.meta["config"]["judge"])
    options = describe(component, identity=True)
    named = entry.get("checkpoint") and folder / Path(entry["checkpoint"]).expanduser()
    target = Path(out or named or Path("checkpoints") / options["name"])
    shared = Path(features or target.parent / "features")
    reading = rooted(sections.input, folder)
    debates = [debates] if isinstance(debates, str | Path | Run) else debates
    kept_apart = read_debates(debates, task)
    notes: list[str] = []

    async def examples(source: Data) -> list[Example]:
        rows = with_debates(gather(source, task, reading), kept_apart)
        kept = labelled(rows, component, task)
        if len(kept) < len(rows):
            notes.append(f"{len(rows) - len(kept):,} rows have nothing to learn from.")
        return await as_examples(
            kept,
            component,
            settings | {"task": task},
            folder,
            shared,
            enriched=as_run(source) is not None,
            progress=progress,
        )

    if validation is None:
        found = await examples(data)
        sampled = split_off_sample(found, run, task) if run else None
        splits = sampled or cut_validation(found)
        drawn = ", which `debate teach` drew at random," if sampled else ""
        notes.append(f"{len(splits[1]):,} examples{drawn} were set aside for validation.")
    else:
        splits = await examples(data), await examples(validation)
    if len(splits[1]) < FEW_TO_VALIDATE:
        notes.append("There are too few validation examples for their scores to mean much.")
    _check_labels(component, task, splits[0])
    job = TrainingJob(task, *splits, target, shared, sections.seed, progress)
    identity = training_identity(options, job)
    with _claim(target, identity):
        if not Checkpoint.is_at(target):
            # The batcher's thread keeps the loop free, and lets Ctrl-C stop the job between steps.
            fitter = Batcher[TrainingJob, Learned](lambda jobs: [component.fit(jobs[0])], 1)
            try:
                learned = await fitter(job)
            finally:
                await fitter.close()
            learned.notes[:0] = notes + overlap_notes(*splits)
            fitted = [*job.train, *(job.validation if learned.fitted_validation else ())]
            checkpoint = Checkpoint(
                **learned.model_dump(),
                kind=kind,
                options=options,
                task=task,
                debate=recorded and {k: recorded[k] for k in ("backends", "debaters", "protocol")},
                counts={"train": _counts(splits[0]), "validation": _counts(splits[1])},
                seed=job.seed,
                identity=identity,
                weights=_weights_digest(target),
                examples=[example_key(example.item) for example in fitted],
                folder=target,
            )
            (target / CLAIM_FILE).write_text(checkpoint.model_dump_json(indent=2) + "\n", "utf-8")
            (target / CLAIM_FILE).replace(target / CHECKPOINT_FILE)
    return Checkpoint.read(target)


train = blocking(atrain)


def _check_labels(component: Trainable, task: Task, examples: Sequence[Example]) -> None:
    counts = _counts(examples)
    if isinstance(component, Judge) and (unseen := [x for x in task.labels if x not in counts]):
        raise UsageError(f"No training example is labelled '{unseen[0]}'. Label some of each.")


def _counts(examples: Sequence[Example]) -> dict[str, int]:
    return dict(sorted(Counter(example.gold or "unlabelled" for example in examples).items()))


def _weights_digest(folder: Path) -> str:
    digests = []
    for file in sorted(folder.rglob("*.safetensors")):
        with file.open("rb") as opened:
            digests.append(hashlib.file_digest(opened, "sha256").hexdigest())
    return digest(digests)


@contextmanager
def _claim(folder: Path, identity: str) -> Iterator[None]:
    """Lock a folder that is empty, or that holds this very training."""
    claim = folder / CLAIM_FILE
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / LOCK_FILE, blocking=False):
            if Checkpoint.is_at(folder):
                same = Checkpoint.read(folder).identity == identity
            elif {file.name for file in folder.iterdir()} <= {CLAIM_FILE, LOCK_FILE}:
                same = bool(claim.write_text(identity))
            else:
                same = claim.is_file() and identity in claim.read_text("utf-8")
            if not same:
                raise UsageError(
                    f"{folder} holds other files, or a training with other options or examples. "
                    "Choose another -o."
                )
            yield
    except Timeout:
        raise UsageError(f"Another process is training {folder}. Wait for it.") from None
    except OSError as error:
        raise StorageError(
            f"{folder} can't be written: {error.strerror}. Free some space, or choose another -o."
        ) from error
