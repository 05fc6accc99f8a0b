"""Frozen features on disk, so that each is computed once for all epochs, seeds and judges."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, TypeVar

from safetensors.torch import load_file
from torch import Tensor
from tqdm.auto import tqdm

from debate import Image, digest
from debate_judges.trained.files import save_tensors
from debate_judges.trained.towers import Towers

T = TypeVar("T")
Kind = Literal["summary", "patches", "text"]

CHUNK = 32


class FeatureCache:
    def __init__(self, folder: Path, towers: Towers, *, progress: bool = False) -> None:
        self.towers = towers
        self._folder = folder / digest([towers.source.revision, towers.source.halve_vision])[:16]
        self._progress = progress

    def add_images(self, images: Iterable[Image], kind: Kind) -> None:
        new = {i.sha256: i for i in images if not self._file(kind, i.sha256).exists()}
        for chunk in self._chunks(list(new.values()), "Reading images"):
            seen = self.towers.see([self.towers.pixels(image) for image in chunk])
            for image, features in zip(chunk, seen, strict=True):
                for each in dict.fromkeys(("summary", kind)):
                    save_tensors({each: features[each]}, self._file(each, image.sha256))

    def add_texts(self, texts: Iterable[str]) -> None:
        new = [t for t in dict.fromkeys(texts) if not self._file("text", digest(t)).exists()]
        for chunk in self._chunks(new, "Reading texts"):
            for text, vector in zip(chunk, self.towers.read(chunk), strict=True):
                save_tensors({"text": vector}, self._file("text", digest(text)))

    def image(self, image: Image, kind: Kind) -> Tensor:
        return load_file(self._file(kind, image.sha256))[kind]

    def text(self, text: str) -> Tensor:
        return load_file(self._file("text", digest(text)))["text"]

    def _file(self, kind: str, key: str) -> Path:
        return self._folder / kind / f"{key}.safetensors"

    def _chunks(self, values: Sequence[T], title: str) -> Iterator[Sequence[T]]:
        hidden = None if self._progress and values else True
        with tqdm(desc=title, total=len(values), disable=hidden, leave=False) as bar:
            for start in range(0, len(values), CHUNK):
                yield (chunk := values[start : start + CHUNK])
                bar.update(len(chunk))
