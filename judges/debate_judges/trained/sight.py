"""Frozen features, kept on disk so that training, later trainings and judging share them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal, Self, TypeVar

import torch
from safetensors.torch import load_file
from torch import Tensor
from tqdm.auto import tqdm

from debate import Example, Image, ItemError, TrainingJob, UsageError, digest
from debate_judges.trained.files import save_tensors
from debate_judges.trained.towers import Towers
from debate_judges.trained_judge import TrainedModel

T = TypeVar("T")
Kind = Literal["summary", "patches"]
Patches = Callable[[int], Tensor | None]
"""Gives the patches of an example, by its number."""

CHUNK = 32
RECENT = 256
"""How many features wait in memory between the drift guard's look and the verdict."""


class Sight:
    """An encoder's features, read from `folder` where they are there, and computed otherwise."""

    def __init__(self, towers: Towers, folder: Path, *, keep: bool, progress: bool = False) -> None:
        self.towers, self._keep, self._progress = towers, keep, progress
        self._folder = folder / digest([towers.source.revision, towers.source.halve_vision])[:16]
        self._recent: dict[Path, Tensor] = {}

    @classmethod
    def to_train(cls, model: str, device: str | None, job: TrainingJob) -> Self:
        return cls(Towers(model, device=device), job.features, keep=True, progress=job.progress)

    @classmethod
    def to_judge(cls, model: str, revision: str, owner: TrainedModel) -> Self:
        """Read what training left beside the checkpoint. Add to it only if the user names it."""
        folder = owner.features or owner.trained.folder.parent / "features"
        return cls(Towers(model, revision, owner.device), folder, keep=owner.features is not None)

    def images(
        self, images: Sequence[Image | None], kind: Kind, *, hold: bool = False
    ) -> list[Tensor | ItemError | None]:
        """Return each image's features, or why it can't be read. `hold` expects another use."""
        found: dict[str, Tensor | ItemError] = {}
        pixels = {}
        for key, image in {image.sha256: image for image in images if image}.items():
            if (known := self._get(kind, key)) is not None:
                found[key] = known
                continue
            try:
                pixels[key] = self.towers.pixels(image)
            except ItemError as error:
                found[key] = error
        for key, seen in zip(pixels, self.towers.see(list(pixels.values())), strict=True):
            found[key] = seen[kind]
            for each in {"summary", kind}:
                self._put(each, key, seen[each], hold)
        return [found[image.sha256] if image else None for image in images]

    def texts(self, texts: Sequence[str], *, hold: bool = False) -> dict[str, Tensor]:
        """Return a vector for each text that is not blank."""
        known = {text: self._get("text", digest(text)) for text in texts if text.strip()}
        found = {text: vector for text, vector in known.items() if vector is not None}
        for chunk in self.chunks([text for text in known if text not in found], "Reading texts"):
            for text, vector in zip(chunk, self.towers.read(chunk), strict=True):
                found[text] = vector
                self._put("text", digest(text), vector, hold)
        return found

    def summaries(self, examples: Sequence[Example], kind: Kind) -> list[Tensor | ItemError]:
        """Summarise each example's first picture, or give zeros. `kind` is what judging needs."""
        images = [example.item.image for example in examples]
        for start in range(0, len(images), CHUNK):
            self.images(images[start : start + CHUNK], kind, hold=True)
        found = self.images(images, "summary")
        return [torch.zeros(self.towers.width) if each is None else each for each in found]

    def study(self, images: Sequence[Image | None], kind: Kind) -> None:
        """Put the features of a training's images on disk, since they may not fit in memory."""
        new = [image for image in images if image and not self._file(kind, image.sha256).exists()]
        for chunk in self.chunks(new, "Reading images"):
            for error in self.images(chunk, kind):
                if isinstance(error, ItemError):
                    raise UsageError(f"{error} No example is skipped: fix or remove its row.")

    def studied(self, image: Image, kind: Kind) -> Tensor:
        return load_file(self._file(kind, image.sha256))[kind]

    def _get(self, kind: str, key: str) -> Tensor | None:
        file = self._file(kind, key)
        return load_file(file)[kind] if file.exists() else self._recent.get(file)

    def _put(self, kind: str, key: str, features: Tensor, hold: bool) -> None:
        if self._keep:
            save_tensors({kind: features}, self._file(kind, key))
        elif hold:
            self._recent[self._file(kind, key)] = features.clone()
            if len(self._recent) > RECENT:
                del self._recent[next(iter(self._recent))]

    def _file(self, kind: str, key: str) -> Path:
        return self._folder / kind / f"{key}.safetensors"

    def chunks(self, values: Sequence[T], title: str) -> Iterator[Sequence[T]]:
        """Yield the values in batches, with a progress bar where one is wanted."""
        hidden = None if self._progress and values else True
        with tqdm(desc=title, total=len(values), disable=hidden, leave=False) as bar:
            for start in range(0, len(values), CHUNK):
                yield (chunk := values[start : start + CHUNK])
                bar.update(len(chunk))


def training_patches(sight: Sight | None, examples: Sequence[Example]) -> Patches:
    """Study each example's first picture, and return a way to its patches."""
    images = [example.item.image for example in examples]
    if sight:
        sight.study(images, "patches")

    def read(number: int) -> Tensor | None:
        image = images[number]
        return sight.studied(image, "patches") if sight and image else None

    return read


def with_patches(
    sight: Sight | None, parts: Sequence[Example], work: Callable[[Patches], Sequence[T]]
) -> list[T | ItemError]:
    """Do some work on the parts' patches. A part whose picture can't be read gets its error."""
    images = [part.item.image for part in parts]
    seen = sight.images(images, "patches") if sight else [None] * len(parts)
    outputs = work([each if isinstance(each, Tensor) else None for each in seen].__getitem__)
    return [s if isinstance(s, ItemError) else x for s, x in zip(seen, outputs, strict=True)]
