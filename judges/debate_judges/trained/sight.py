"""Frozen image features for examples: from the cache in training, and fresh when judging."""

from collections.abc import Callable, Sequence

from torch import Tensor

from debate import Example, ItemError, TrainingJob, UsageError
from debate_judges.trained.feature_cache import FeatureCache, Kind
from debate_judges.trained.towers import Towers

Patches = Callable[[int], Tensor | None]
"""Gives the patches of an example, by its number."""


def cache_images(towers: Towers, job: TrainingJob, kind: Kind) -> FeatureCache:
    cache = FeatureCache(job.features, towers, progress=job.progress)
    try:
        cache.add_images((i for e in (*job.train, *job.validation) if (i := e.item.image)), kind)
    except ItemError as error:
        raise UsageError(f"{error} No example is skipped: fix or remove its row.") from error
    return cache


def patches_of(cache: FeatureCache | None, examples: Sequence[Example]) -> Patches:
    def read(number: int) -> Tensor | None:
        image = examples[number].item.image
        return cache.image(image, "patches") if cache and image else None

    return read


def look(
    towers: Towers | None, examples: Sequence[Example], kind: Kind
) -> list[Tensor | ItemError | None]:
    """Each example's features, or why its image can't be read, or None if it has none."""
    found: list[Tensor | ItemError | None] = [None] * len(examples)
    pixels = {}
    for number, example in enumerate(examples):
        if towers and example.item.image:
            try:
                pixels[number] = towers.pixels(example.item.image)
            except ItemError as error:
                found[number] = error
    if towers and pixels:
        for number, seen in zip(pixels, towers.see(list(pixels.values())), strict=True):
            found[number] = seen[kind]
    return found
