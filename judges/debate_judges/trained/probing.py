"""Training and running the probe."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from safetensors.numpy import load_file
from torch import Tensor

from debate import Example, ItemError, Learned, TrainingJob, UsageError, digest
from debate_judges.trained import calibration
from debate_judges.trained.classifier import Classifier, Points, cross_validate
from debate_judges.trained.files import save_tensors
from debate_judges.trained.sight import cache_images, look
from debate_judges.trained.towers import Towers
from debate_transformers.loading import loading

if TYPE_CHECKING:
    from debate_judges.probe import Probe

WEIGHTS_FILE = "probe.safetensors"
TEXT_SHARE = 0.2
"""Of the likeness of two items. The rest is their images'."""


class Prober:
    def __init__(self, probe: "Probe") -> None:
        checkpoint, self.probe = probe.trained, probe
        pinned = zip(probe.encoders, checkpoint.values["revisions"], strict=True)
        self.towers = [Towers(name, revision, probe.device) for name, revision in pinned]
        with loading(str(checkpoint.folder)):
            stored = load_file(checkpoint.folder / WEIGHTS_FILE)
        self.means = [stored.pop(f"mean.{number}") for number in range(len(self.towers) + 1)]
        linear = stored.pop("coefficients"), stored.pop("intercepts")
        self.classifier = Classifier(*linear, Points(**stored))

    def predict(self, examples: Sequence[Example]) -> list[dict[str, float] | Exception]:
        checkpoint, reader = self.probe.trained, self.towers[0]
        seen = [look(towers, examples, "summary") for towers in self.towers]
        texts = list(dict.fromkeys(e.item.text for e in examples if e.item.text.strip()))
        read = dict(zip(texts, reader.read(texts), strict=True))
        views = _views(self.towers, [*seen, [read.get(e.item.text) for e in examples]])
        logits = self.classifier.logits(
            _features(views, self.means), _keys(examples), self.probe.neighbours
        )
        labels, scaled = tuple(checkpoint.task.labels), logits / checkpoint.values["temperature"]
        return [
            each if isinstance(each, ItemError) else calibration.probabilities(row, labels)
            for each, row in zip(seen[0], scaled, strict=True)
        ]


def train_prober(probe: "Probe", job: TrainingJob) -> Learned:
    labels, examples = tuple(job.task.labels), [*job.train, *job.validation]
    for label, count in Counter(example.gold for example in job.train).items():
        if count < 2:
            raise UsageError(f"Only one training example is labelled '{label}'. Label more.")
    towers = [Towers(name, device=probe.device) for name in probe.encoders]
    caches = [cache_images(each, job, "summary") for each in towers]
    items = [example.item for example in examples]
    caches[0].add_texts(item.text for item in items if item.text.strip())
    seen = [[i.image and cache.image(i.image, "summary") for i in items] for cache in caches]
    read = [caches[0].text(item.text) if item.text.strip() else None for item in items]
    views, held = _views(towers, [*seen, read]), slice(len(job.train), None)
    means = [_mean(view[: len(job.train)]) for view in views]
    points = Points(
        features=_features(views, means),
        keys=_keys(examples),
        gold=np.array([labels.index(str(example.gold)) for example in examples]),
        weights=np.repeat([1, probe.validation_weight], [len(job.train), len(job.validation)]),
    )
    fitted = points[points.weights > 0]
    looseness, unseen = cross_validate(fitted, probe.neighbours, job.seed % 2**32)
    classifier = Classifier.fit(fitted, looseness)
    if probe.validation_weight:
        on_validation = unseen[held]
    else:
        on_validation = classifier.logits(
            points.features[held], points.keys[held], probe.neighbours
        )
    arrays = {f"mean.{number}": mean for number, mean in enumerate(means)} | vars(fitted)
    arrays |= {"coefficients": classifier.coefficients, "intercepts": classifier.intercepts}
    save_tensors({k: torch.from_numpy(v) for k, v in arrays.items()}, job.folder / WEIGHTS_FILE)
    return Learned(
        values={
            "temperature": calibration.temperature(unseen, fitted.gold, fitted.weights),
            "looseness": looseness,
            "revisions": [each.source.revision for each in towers],
        },
        scores=calibration.label_scores(on_validation, points.gold[held]),
        fitted_validation=bool(probe.validation_weight),
        notes=["It learned from the validation examples, so their scores are cross-validated."]
        * bool(probe.validation_weight),
    )


def _views(towers: list[Towers], found: Sequence[Sequence[object]]) -> list[Any]:
    """A matrix for each encoder's images, and one for the texts. What an item lacks is zeros."""
    return [
        torch.stack([v if isinstance(v, Tensor) else torch.zeros(each.width) for v in view]).numpy()
        for each, view in zip([*towers, towers[0]], found, strict=True)
    ]


def _mean(view: Any) -> Any:
    return view.sum(0) / max(int(view.any(1).sum()), 1)


def _features(views: list[Any], means: list[Any]) -> Any:
    """Centred, so that likeness isn't swamped by what all memes share."""
    shares = [(1 - TEXT_SHARE) / (len(views) - 1)] * (len(views) - 1) + [TEXT_SHARE]
    parts = [
        _unit(view - mean) * view.any(1, keepdims=True) * share**0.5
        for view, mean, share in zip(views, means, shares, strict=True)
    ]
    return _unit(np.hstack(parts))


def _unit(rows: Any) -> Any:
    return torch.nn.functional.normalize(torch.from_numpy(rows)).numpy()


def _keys(examples: Sequence[Example]) -> Any:
    contents = ([e.item.text, e.item.image and e.item.image.sha256] for e in examples)
    return np.array([int(digest(content)[:15], 16) for content in contents])
