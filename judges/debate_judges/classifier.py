"""The judge that asks other people's classifiers."""

import json
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from debate import (
    BackendName,
    Batcher,
    Case,
    Example,
    Item,
    Judge,
    Message,
    Operational,
    Pretrained,
    Reply,
    Request,
    Transcript,
    UsageError,
    Verdict,
    digest,
    needs_extra,
    settle,
    softmax,
    suggest,
    text_pieces,
)
from debate_judges.classifier_labels import Given, LabelMap, for_task
from debate_judges.trained.parts import most_harmful, parts_of, whole_text
from debate_transformers.installation import check_installation

if TYPE_CHECKING:
    from debate_judges.classifier_model import PretrainedClassifier

BATCH_SIZE = 64
NO_BACKEND = ""
PIECE_CHARACTERS = 2000
UNSEEN_PICTURES = (
    "The classifier reads only text, and the pictures have no caption. Add an image classifier to "
    "its `model`, or the enricher `caption`."
)
UNSEEN_TEXT = "The classifier sees only pictures. Add a text classifier to its `model`."
UNKNOWN_SCRIPT = "The classifier's tokenizer doesn't know this script. Use a multilingual model."

Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda one: one if isinstance(one, list | tuple) else [one])
]


class Findings(NamedTuple):
    """The probabilities for each part of an item, and why they may not cover all of it."""

    parts: list[dict[str, float]]
    gap: str | None


class Classifier(Judge):
    """Any text or image classifier that transformers loads, or a moderation service."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    model: Pretrained[Names] = ()
    """A name or folder, or a list of them. The most harmful answer counts."""
    backend: BackendName = NO_BACKEND
    """A backend with the provider `openai-moderation`, in place of `model`."""
    labels: dict[str, Names] = {}
    """A label or category of the task, with the classifier's labels that stand for it."""
    multi_label: bool | None = None
    """Whether the model scores each label by itself. None leaves that to its config."""
    threshold: float = Field(0, ge=0, le=1)
    """The probability that deciding takes."""
    device: Operational[str | None] = None

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if bool(self.model) == (self.backend != NO_BACKEND):
            raise ValueError("give either `model` or `backend`.")
        if not (self.model or self.labels):
            raise ValueError("say which categories count, as in `labels: {harmful: [hate]}`.")
        return self

    def sees_pictures(self, case: Case) -> bool:
        # Whatever reads text needs the pictures' lettering too.
        return bool(self.model) and all(model.sees for model in self._models)

    def fingerprint(self) -> str | None:
        return digest([model.source.revision for model in self._models]) if self.model else None

    def batchers(self) -> dict[str, Batcher[Any, Any]]:
        return dict(self._batchers)

    async def close(self) -> None:
        for batcher in self._batchers.values():
            await batcher.close()

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        given = for_task(self.labels, case.task)
        parts, gap = await (self._run_models if self.model else self._ask_service)(case, given)
        if not parts:
            return Verdict(reason=gap or "There is nothing to classify.", doubt="unseen")
        flagged = case.task.flagged
        verdict = Verdict.from_probabilities(most_harmful(parts, flagged), self.threshold)
        if gap and flagged and verdict.label != flagged:
            # The doubt is this judge's alone. After triage, the debate may still clear the item.
            return Verdict(probabilities=verdict.probabilities, reason=gap, doubt="unseen")
        if gap:
            case.note(gap)
        return verdict

    async def _run_models(self, case: Case, given: Given) -> Findings:
        models, item = self._models, case.item
        known = [label for model in models for label in model.labels]
        for name in sorted({name for names in given.values() for name in names} - set(known)):
            raise UsageError(f"The classifier has no label '{name}'. {suggest(name, known)}")
        maps = [LabelMap.of(given, case.task, m.name, m.labels, m.independent) for m in models]
        if case.dry_run:
            return Findings([], "A dry run loads no model.")
        readings = await settle(
            self._batchers[model.name](item.images if model.sees else _texts(item))
            for model in models
        )
        gap = None
        if not any(model.sees for model in models) and _needs_sight(item):
            gap = UNSEEN_PICTURES
        elif all(model.sees for model in models):
            gap = UNSEEN_TEXT if item.text.strip() and not item.text_is_lettering else None
        elif all(r.missed_words for m, r in zip(models, readings, strict=True) if not m.sees):
            gap = UNKNOWN_SCRIPT
        pairs = zip(maps, readings, strict=True)
        return Findings([map.probabilities(s) for map, r in pairs for s in r.scores], gap)

    async def _ask_service(self, case: Case, given: Given) -> Findings:
        """Ask about each piece of text with one picture, since a call takes no more."""
        item, names = case.item, tuple(sorted({n for each in given.values() for n in each}))
        label_map = LabelMap.of(given, case.task, case.backend(self.backend).name, names, True)
        pieces = text_pieces("\n".join(_texts(item)), PIECE_CHARACTERS)
        sees = case.backend(self.backend).capabilities.images
        parts = parts_of(Example(item=item if sees else item.with_images(())), pieces)

        async def ask(part: Item) -> Reply:
            message = Message(text=part.text, image=part.image)
            request = Request(messages=(message,), questions=names, choices=("yes", "no"))
            return await case.about(part).ask(self.backend, request)

        replies = await settle(ask(p.item) for p in parts if p.item.text or p.item.image)
        if case.dry_run:
            return Findings([], "A dry run makes no call.")
        if any(reply.question_scores.keys() != set(names) for reply in replies):
            raise UsageError("A classifier's `backend` must have the provider `openai-moderation`.")
        scores = (
            {name: softmax(each)["yes"] for name, each in reply.question_scores.items()}
            for reply in replies
        )
        blind = [n for n in names if not sees or any(n not in json.loads(r.text) for r in replies)]
        gap = None
        if blind and _needs_sight(item):
            gap = f"The service scores '{blind[0]}' on text alone. Add the enricher `caption`."
        return Findings([label_map.probabilities(each) for each in scores], gap)

    @cached_property
    def _models(self) -> list["PretrainedClassifier"]:
        check_installation()
        with needs_extra("local"):
            from debate_judges.classifier_model import PretrainedClassifier
        return [PretrainedClassifier(name, self.device, self.multi_label) for name in self.model]

    @cached_property
    def _batchers(self) -> dict[str, Batcher[Any, Any]]:
        def classify(number: int, posts: list[Any]) -> Sequence[Any]:
            model = self._models[number]
            return model.look(posts) if model.sees else model.read(posts)

        return {
            name: Batcher(partial(classify, number), BATCH_SIZE)
            for number, name in enumerate(self.model)
        }


def _texts(item: Item) -> list[str]:
    return [text for text in (whole_text(item), item.context.get("caption", "")) if text.strip()]


def _needs_sight(item: Item) -> bool:
    return bool(item.image) and not item.context.get("caption", "").strip()
