"""`teach`: choosing the items of a run whose labels would teach a probe most."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from debate.components.batcher import Batcher
from debate.components.plugin_files import load_plugin_file
from debate.config.loader import ConfigSource, Overrides, Sections, read_config
from debate.errors import ItemError, UsageError
from debate.records.items import Example
from debate.store.database import annotating, reading
from debate.store.run import Run
from debate.training.component import DEFAULT, choose, chosen_task, untrained
from debate.training.debates import run_rows_of
from debate.training.examples import as_examples
from debate.training.lessons import Lessons, interleaved, split_pool
from debate.training.trainable import TrainingJob
from debate.util.sync import blocking
from debate.util.yaml_files import validate

MAX_LESSONS = 1000


async def ateach(
    run: Run | str | Path,
    config: ConfigSource = None,
    *,
    overrides: Overrides = (),
    count: int = 100,
    category: str | None = None,
    features: str | Path = "checkpoints/features",
    progress: bool = True,
) -> list[str]:
    """Choose the unlabelled items to review next, and return their ids in order.

    The order is stored in the run for its review queue. Every fifth item is drawn at random, and
    `train` validates on those. Calling again chooses items unlike those that have labels.
    """
    if not 1 <= count <= MAX_LESSONS:
        raise UsageError(f"The count must be from 1 to {MAX_LESSONS:,}.")
    run, (settings, folder) = Run(run), read_config(config, overrides)
    sections = validate(Sections, settings, "")
    for file in sections.plugins:
        load_plugin_file(folder / file.expanduser())
    task = chosen_task(None, folder, run, category)
    probe = untrained(*choose(settings, DEFAULT, task.name), settings, folder, None)
    if not isinstance(task.labels, dict):
        raise UsageError(f"A probe needs a task with fixed labels, unlike '{task.name}'.")
    rows = {row.id: row for row in run_rows_of(run, task) if not row.problem}
    known = [row for row in rows.values() if row.gold is not None]
    candidates, apart = split_pool(rows.keys() - {row.id for row in known}, sections.seed)
    if not (candidates or apart):
        raise UsageError(f"Every item of {run.path} has a label. `debate train` can learn from it.")
    with reading(run.path) as database:
        earlier = set(Lessons.read(database, task.name).apart)
    taught = [row for row in known if Lessons.name(row.id) not in earlier]
    examples = await as_examples(
        [*taught, *(rows[id] for id in (*candidates, *apart[:count]))],
        probe,
        settings | {"task": task},
        folder,
        Path(features),
        enriched=True,
        progress=progress,
        skip_unusable=True,
    )
    drawn = set(apart)
    apart = [e.item.id for e in examples if e.item.id in drawn and _can_be_seen(e)]
    examples = [example for example in examples if example.item.id not in drawn]
    job = TrainingJob(task, examples, (), Path(), Path(features), sections.seed, progress)
    # The batcher's thread keeps the loop free, and lets Ctrl-C stop the job between steps.
    chooser = Batcher[TrainingJob, Sequence[Example]](lambda _: [probe.choose(job, count)], 1)
    try:
        chosen = [example.item.id for example in await chooser(job)] if examples else []
    finally:
        await chooser.close()
    order = list(islice(interleaved(chosen, apart), count))
    sample = earlier.intersection(Lessons.name(row.id) for row in known)
    sample.update(map(Lessons.name, set(order).intersection(apart)))
    with annotating(run.path) as database:
        Lessons(order=[*map(Lessons.name, order)], apart=sorted(sample)).write(database, task.name)
    return order


teach = blocking(ateach)


def _can_be_seen(example: Example) -> bool:
    """A picture that can't be read would stop the training that its label is for."""
    try:
        for image in example.item.images:
            image.load()
    except ItemError:
        return False
    return True
