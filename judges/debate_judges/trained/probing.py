"""Training and running the probe."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from safetensors.numpy import load_file

from debate import Example, ItemError, Learned, TrainingJob, UsageError, digest
from debate_judges.teaching import learning_curve, most_instructive
from debate_judges.trained import calibration
from debate_judges.trained.classifier import Classifier, Points, cross_validate
from debate_judges.trained.drift import Reference
from debate_judges.trained.features import joined, post_views, stacked_views, view_mean
from debate_judges.trained.files import save_tensors
from debate_judges.trained.parts import for_each_part, most_harmful, parts_of, whole_text
from debate_judges.trained.sight import Sight
from debate_judges.trained_judge import Prediction
from debate_transformers.loading import loading

if TYPE_CHECKING:
    from debate_judges.probe import Probe

WEIGHTS_FILE = "probe.safetensors"
CROSS_VALIDATED = "It learned from the validation examples, so their scores are cross-validated."


class Prober:
    def __init__(self, probe: "Probe") -> None:
        checkpoint, self.probe = probe.trained, probe
        pinned = zip(probe.encoders, checkpoint.values["revisions"], strict=True)
        self.sights = [Sight.to_judge(name, revision, probe) for name, revision in pinned]
        with loading(str(checkpoint.folder)):
            stored = load_file(checkpoint.folder / WEIGHTS_FILE)
        self.means = [stored.pop(f"mean.{number}") for number in range(len(self.sights) + 1)]
        linear = stored.pop("coefficients"), stored.pop("intercepts")
        self.classifier = Classifier(*linear, Points(**stored))

    def predict(self, examples: Sequence[Example]) -> list[Prediction | ItemError]:
        reader, flagged = self.sights[0].towers, self.probe.trained.task.flagged
        texts = [whole_text(example.item) for example in examples]
        parts = [parts_of(e, reader.pieces(text)) for e, text in zip(examples, texts, strict=True)]
        keys = dict(zip((e.item.id for e in examples), _keys(examples), strict=True))
        found = for_each_part(parts, partial(self._score, keys))
        return [
            rows
            if isinstance(rows, ItemError)
            else Prediction(
                most_harmful(rows, flagged), reader.misses_words(text), self._never_learned(each)
            )
            for each, text, rows in zip(examples, texts, found, strict=True)
        ]

    def _never_learned(self, example: Example) -> str | None:
        if example.item.image and not self.means[0].any():
            return "pictures"
        return "text" if whole_text(example.item) and not self.means[-1].any() else None

    def embed(self, examples: Sequence[Example]) -> list[Any]:
        return _embed(self.sights[0], examples)

    def training_reference(self) -> Reference:
        """Derive the drift guard's reference from the training means, which are of unit vectors."""
        features, image, text = self.classifier.known.features, self.means[0], self.means[-1]
        shares = [
            part.any(1).mean() for part in (features[:, : len(image)], features[:, -len(text) :])
        ]
        mean = np.hstack([shares[0] * image, shares[1] * text])
        return Reference(
            mean=mean.tolist(), variance=sum(shares) - mean @ mean, count=len(features)
        )

    def _score(
        self, keys: dict[str, int], parts: list[Example]
    ) -> list[dict[str, float] | ItemError]:
        checkpoint, items = self.probe.trained, [part.item for part in parts]
        seen = [sight.images([item.image for item in items], "summary") for sight in self.sights]
        read = self.sights[0].texts([item.text for item in items])
        views = stacked_views(self.sights, [*seen, [read.get(item.text) for item in items]])
        own_keys = np.array([keys[item.id] for item in items])
        logits = self.classifier.logits(joined(views, self.means), own_keys, self.probe.neighbours)
        labels, scaled = tuple(checkpoint.task.labels), logits / checkpoint.values["temperature"]
        return [
            each if isinstance(each, ItemError) else calibration.probabilities(row, labels)
            for each, row in zip(seen[0], scaled, strict=True)
        ]


def train_prober(probe: "Probe", job: TrainingJob) -> Learned:
    labels, examples = tuple(job.task.labels), [*job.train, *job.validation]
    for label, count in Counter(example.gold for example in job.train).items():
        if count < 2:
            raise UsageError(
                f"Only one training example is labelled '{label}'. It takes 3 of each label, "
                "since one goes to validation, and about 50 of each to be of use."
            )
    sights = [Sight.to_train(name, probe.device, job) for name in probe.encoders]
    items = [example.item for example in examples]
    for sight in sights:
        sight.study([image for item in items for image in item.images], "summary")
    views, held = post_views(sights, items), slice(len(job.train), None)
    means = [view_mean(view[: len(job.train)]) for view in views]
    points = Points(
        features=joined(views, means),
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
    curve, advice = learning_curve(
        points[: held.start], points[held], looseness, probe.neighbours, job.seed % 2**32
    )
    arrays = {f"mean.{number}": mean for number, mean in enumerate(means)} | vars(fitted)
    arrays |= {"coefficients": classifier.coefficients, "intercepts": classifier.intercepts}
    save_tensors({k: torch.from_numpy(v) for k, v in arrays.items()}, job.folder / WEIGHTS_FILE)
    return Learned(
        values={
            "temperature": calibration.temperature(unseen, fitted.gold, fitted.weights),
            "looseness": looseness,
            "reference": Reference.of(_embed(sights[0], examples), job).model_dump(),
            "revisions": [sight.towers.source.revision for sight in sights],
        },
        scores=calibration.label_scores(on_validation, points.gold[held]),
        fitted_validation=bool(probe.validation_weight),
        curves=curve,
        notes=[advice, CROSS_VALIDATED] if probe.validation_weight else [advice],
    )


def choose_examples(probe: "Probe", job: TrainingJob, count: int) -> list[Example]:
    items = [example.item for example in job.train]
    views = post_views([Sight.to_train(name, probe.device, job) for name in probe.encoders], items)
    features = joined(views, [view_mean(view) for view in views])
    is_labelled = np.array([example.gold is not None for example in job.train])
    # An item whose picture can't be read would stop the training that its label is for.
    usable = np.flatnonzero(views[0].any(1) | np.array([not item.image for item in items]))
    keys = _keys(job.train)
    chosen = most_instructive(features[usable], keys[usable], is_labelled[usable], count)
    return [job.train[usable[number]] for number in chosen]


def _embed(sight: Sight, examples: Sequence[Example]) -> list[Any]:
    """Join the features of each example's first picture and the start of its text."""
    starts = [sight.towers.pieces(whole_text(example.item))[0] for example in examples]
    read, blank = sight.texts(starts, hold=True), torch.zeros(sight.towers.width)
    return [
        seen if isinstance(seen, ItemError) else torch.cat([seen, read.get(start, blank)]).numpy()
        for seen, start in zip(sight.summaries(examples, "summary"), starts, strict=True)
    ]


def _keys(examples: Sequence[Example]) -> Any:
    contents = ([e.item.text, e.item.image and e.item.image.post_digest] for e in examples)
    return np.array([int(digest(content)[:15], 16) for content in contents])
