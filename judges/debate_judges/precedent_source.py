"""Reading the items that people have labelled, from a file or from a run's reviews."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from debate import (
    Image,
    InputOptions,
    Item,
    ItemError,
    Precedent,
    Row,
    Run,
    Task,
    UsageError,
    read_rows,
    reviewed_labels,
    suggest,
)

MAX_PRECEDENTS = 100_000
MAX_SHOWN_CHARACTERS = 500


@dataclass(frozen=True)
class Known:
    """One row of the source."""

    row: Row
    item: Item
    reviews: dict[str, str] | None = None
    """Its reviews by task, if it comes from a run. A run of one task has the name ''."""

    def precedent(self, tasks: Sequence[Task]) -> Precedent:
        """Return what would be shown of it. It has no labels if none is for these tasks."""
        labels = {}
        for task in tasks:
            if self.reviews is None:
                spelling = task.with_own_gold(self.row).gold
            else:
                sole = self.reviews.get("") if len(tasks) == 1 else None
                spelling = self.reviews.get(task.name, sole)
            if not spelling:
                continue
            if (label := task.label_for(spelling)) is None:
                raise UsageError(
                    f"The precedent '{self.row.id}' is labelled '{spelling}', which is no label of "
                    f"the task '{task.name}'. {suggest(spelling, task.spellings())}"
                )
            labels[task.name] = label
        return Precedent(
            id=self.row.id,
            text=_shortened(self.item.text),
            caption=_shortened(self.item.context.get("caption", "")),
            labels=labels,
            hashes=hashes_of(self.item),
        )


def read_source(source: Path, options: InputOptions) -> list[Known]:
    """Read the rows that have words to show. Of a run, only those that were reviewed."""
    if Run.is_at(source):
        rows = _reviewed(Run(source))
    else:
        rows = (Known(row, as_item(row)) for row in read_rows(source, options))
    worded = (k for k in rows if (k.item.text + k.item.context.get("caption", "")).strip())
    known = list(islice(worded, MAX_PRECEDENTS + 1))
    if len(known) > MAX_PRECEDENTS:
        raise UsageError(f"{source} is over the limit of {MAX_PRECEDENTS:,} rows. Give a part.")
    if not known:
        raise UsageError(
            f"{source} has no precedents. Give labelled rows that have a text or a caption, or a "
            "run whose items were reviewed with `debate view`."
        )
    return known


def as_item(row: Row) -> Item:
    """Make an item of a row. If a picture is gone, its words must do."""
    item = Item(id=row.id, text=row.text, context=row.context)
    try:
        return item.with_images(map(Image.from_path, row.images))
    except ItemError:
        return item


def hashes_of(item: Item) -> tuple[str, ...]:
    # Frames and tiles carry the hash of the post that they were cut from.
    return Precedent.hashes_of(item.text, (item.image and item.image.origin) or item.media_digest)


def _reviewed(run: Run) -> Iterator[Known]:
    labels = {task.name: reviewed_labels(run.only(task.name)) for task in run.tasks}
    if len(labels) == 1:
        labels[""] = labels[run.task.name]
    for row, results in run.all_records():
        if reviews := {name: each[row.id] for name, each in labels.items() if row.id in each}:
            yield Known(row, as_item(row.enriched(next(iter(results.values())))), reviews)


def _shortened(text: str) -> str:
    return text if len(text) <= MAX_SHOWN_CHARACTERS else f"{text[:MAX_SHOWN_CHARACTERS]} [...]"
