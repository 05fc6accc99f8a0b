"""Judging a long post in parts, each with one picture and as much text as a model can read."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import TypeVar

from debate import Example, Item, ItemError

T = TypeVar("T")

LETTERING = "text_in_image"
PARTS_AT_ONCE = 64


def whole_text(item: Item) -> str:
    """Return an item's text, with any lettering that was read beside it."""
    return "\n".join(filter(None, [item.text, item.context.get(LETTERING)]))


def parts_of(example: Example, pieces: Sequence[str], *, sees: bool = True) -> list[Example]:
    """Pair the pieces of an item's text with its pictures, so that each is in at least one part."""
    item, images = example.item, example.item.images[: None if sees else 1]
    context = {name: value for name, value in item.context.items() if name != LETTERING}
    items = (
        item.with_images(images and [images[n % len(images)]]).model_copy(
            update={"text": pieces[n % len(pieces)], "context": context}
        )
        for n in range(max(len(pieces), len(images)))
    )
    return [example.model_copy(update={"item": each}) for each in items]


def for_each_part(
    parts: Sequence[Sequence[Example]], work: Callable[[list[Example]], Sequence[T | ItemError]]
) -> Iterator[list[T] | ItemError]:
    """Work on the parts of many items in batches. Yield each item's outputs, or its first error."""
    flat = [part for each in parts for part in each]
    starts = range(0, len(flat), PARTS_AT_ONCE)
    outputs = (output for n in starts for output in work(flat[n : n + PARTS_AT_ONCE]))
    for each in parts:
        own = [next(outputs) for _ in each]
        errors = [output for output in own if isinstance(output, ItemError)]
        yield errors[0] if errors else [x for x in own if not isinstance(x, ItemError)]


def most_harmful(answers: list[dict[str, float]], flagged: str | None) -> dict[str, float]:
    """Choose the parts' most harmful answer. In a task that flags no label, take their mean."""
    if flagged is None:
        return {label: fmean(answer[label] for answer in answers) for label in answers[0]}
    return max(answers, key=lambda answer: answer[flagged])
