"""Cutting a validation split, and finding what two splits share."""

from collections import Counter
from collections.abc import Sequence

from debate.errors import UsageError
from debate.records.calls import digest
from debate.records.items import Example
from debate.store.database import reading
from debate.store.run import Run
from debate.tasks.task import Task
from debate.training.lessons import Lessons

VALIDATION_SHARE = 0.1
MAX_VALIDATION = 2000


def cut_validation(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Hold out a tenth of each label, whatever the seed. Examples with one text stay together."""
    groups: dict[str, list[Example]] = {}
    for example in examples:
        groups.setdefault(_content(example), []).append(example)
    counts = Counter(example.gold for example in examples)
    share = min(VALIDATION_SHARE, MAX_VALIDATION / len(examples))
    taken: Counter[str | None] = Counter()
    held: set[str] = set()
    for key in sorted(groups, key=digest):
        more = Counter(example.gold for example in groups[key])
        if all(
            taken[gold] < share * counts[gold] and taken[gold] + n <= counts[gold] / 2
            for gold, n in more.items()
        ):
            taken += more
            held.add(key)
    if not held:
        raise UsageError(
            "There are too few distinct examples to cut a validation split. "
            "Label more of them, or give --val."
        )
    return (
        [example for example in examples if _content(example) not in held],
        [example for example in examples if _content(example) in held],
    )


def split_off_sample(
    examples: Sequence[Example], run: Run, task: Task
) -> tuple[list[Example], list[Example]] | None:
    """Hold out the run's random sample, if any of it is labelled. Chosen items would mislead."""
    with reading(run.path) as database:
        apart = set(Lessons.read(database, task.name).apart)
    held = [example for example in examples if Lessons.name(example.item.id) in apart]
    train = [example for example in examples if Lessons.name(example.item.id) not in apart]
    return (train, held) if held else None


def overlap_notes(train: Sequence[Example], validation: Sequence[Example]) -> list[str]:
    notes = []
    for what, key in (("text", _text), ("image", _image)):
        seen = set(map(key, train)) - {""}
        if count := sum(key(example) in seen for example in validation):
            notes.append(
                f"{count:,} of the {len(validation):,} validation examples share their {what} "
                "with a training example, which can flatter the scores."
            )
    return notes


def _content(example: Example) -> str:
    return _text(example) or _image(example)


def _text(example: Example) -> str:
    return " ".join(example.item.text.casefold().split())


def _image(example: Example) -> str:
    return example.item.media_digest or ""
