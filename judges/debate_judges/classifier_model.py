"""Running a text or image classifier that transformers loads."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
import transformers

from debate import Image, ItemError, UsageError, stop_if_abandoned, text_pieces
from debate_judges.trained.pretrained import find, load, load_weights
from debate_transformers.vocabulary import misses_words, name_unknown_emoji

INPUTS_A_PASS = 16
MAX_PIECE_TOKENS = 512


class Reading(NamedTuple):
    """The scores of each piece of an item's texts, or of each of its pictures."""

    scores: list[dict[str, float]]
    missed_words: bool = False


class PretrainedClassifier:
    """A model's kind and labels come from its config. Its weights are loaded at first use."""

    def __init__(self, name: str, device: str | None, multi_label: bool | None) -> None:
        self.name, self.source = name, find(name, device=device)
        config = self.source.config
        architecture = " ".join(config.architectures or ())
        self.sees = "ForImageClassification" in architecture or hasattr(config, "pretrained_cfg")
        if not (self.sees or "ForSequenceClassification" in architecture):
            raise UsageError(
                f"'{name}' is no text or image classifier: it is a {architecture or 'bare model'}. "
                "Name one that was trained to classify, or use the judge `llm`."
            )
        if config.problem_type == "regression" and multi_label is None:
            raise UsageError(
                f"'{name}' says that it gives a number and no probability. If its outputs are "
                "log-odds, give the judge `multi_label: true`."
            )
        self.labels = [str(config.id2label[n]) for n in range(config.num_labels)]
        if multi_label is None:
            multi_label = config.problem_type == "multi_label_classification"
        self.independent = multi_label or len(self.labels) == 1

    @cached_property
    def _model(self) -> Any:
        auto_class: Any = transformers.AutoModelForSequenceClassification
        if self.sees:
            auto_class = transformers.AutoModelForImageClassification
        return load_weights(self.source, auto_class).to(self.source.device).eval()

    @cached_property
    def _processor(self) -> Any:
        if self.sees:
            return load(self.source, transformers.AutoImageProcessor)
        return load(self.source, transformers.AutoTokenizer, split_special_tokens=True)

    def look(self, posts: Sequence[Sequence[Image]]) -> list[Reading | ItemError]:
        """Score each picture of each post. One that can't be read fails its post alone."""
        return [self._look(images) for images in posts]

    def _look(self, images: Sequence[Image]) -> Reading | ItemError:
        scores = []
        for start in range(0, len(images), INPUTS_A_PASS):
            try:
                pictures = [image.load() for image in images[start : start + INPUTS_A_PASS]]
            except ItemError as error:
                return error
            # Many processors keep only the middle, so the whole picture is made to fit in it.
            scores += self._scores(self._processor([*map(self._framed, pictures)]))
        return Reading(scores)

    def read(self, posts: Sequence[Sequence[str]]) -> list[Reading]:
        """Score all of each post's texts, in pieces that the model takes whole."""
        tokenizer = self._processor
        pieces = [[piece for text in texts for piece in self._pieces(text)] for texts in posts]
        distinct = sorted({piece for each in pieces for piece in each}, key=lambda p: (len(p), p))
        # A decoder finds a text's end by its padding token, so without one texts go singly.
        padding = getattr(self.source.config, "pad_token_id", None)
        size = INPUTS_A_PASS if padding is not None and padding == tokenizer.pad_token_id else 1
        scores: dict[str, dict[str, float]] = {}
        for start in range(0, len(distinct), size):
            batch = distinct[start : start + size]
            scores |= zip(batch, self._scores(tokenizer(batch, padding=size > 1)), strict=True)
        return [
            Reading([scores[piece] for piece in each], misses_words(tokenizer, "\n".join(texts)))
            for texts, each in zip(posts, pieces, strict=True)
        ]

    def _pieces(self, text: str) -> list[str]:
        tokenizer = self._processor
        # RoBERTa and its kin keep two of their positions for padding.
        positions = getattr(self.source.config, "max_position_embeddings", MAX_PIECE_TOKENS) - 2
        return text_pieces(
            name_unknown_emoji(tokenizer, text),
            min(tokenizer.model_max_length, positions, MAX_PIECE_TOKENS),
            lambda piece: len(tokenizer(piece, verbose=False)["input_ids"]),
        )

    def _framed(self, picture: Any) -> Any:
        """Put a picture in a square frame that is just what the processor would crop away."""
        from PIL import ImageOps

        processor = self._processor
        timm = getattr(processor, "data_config", {})
        kept = timm.get("crop_pct") or getattr(processor, "crop_pct", None)
        if getattr(processor, "do_center_crop", False):
            edge = processor.size.get("shortest_edge") or processor.size["height"]
            kept = min(processor.crop_size["height"] / edge, 1)
        if not kept:
            return picture
        side = min(max(picture.size), 1024)
        square = ImageOps.pad(picture, (side, side), color="gray")
        return ImageOps.expand(square, round(side * (1 / kept - 1) / 2), "gray")

    @torch.no_grad()
    def _scores(self, inputs: Any) -> list[dict[str, float]]:
        stop_if_abandoned()
        logits = self._model(**inputs.convert_to_tensors("pt").to(self.source.device)).logits
        found = []
        for row in (logits.sigmoid() if self.independent else logits.softmax(-1)).tolist():
            scores: dict[str, float] = {}
            # Two of a model's labels may have one name.
            for label, score in zip(self.labels, row, strict=True):
                scores[label] = min(scores.get(label, 0) + score, 1)
            found.append(scores)
        return found
