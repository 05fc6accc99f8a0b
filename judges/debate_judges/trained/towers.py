"""A frozen image-text model, such as SigLIP or CLIP."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import emoji
import torch
import transformers
from torch import Tensor
from torch.nn.functional import normalize

from debate import Image, UsageError, stop_if_abandoned, text_pieces
from debate_judges.trained.pretrained import find, load, load_weights
from debate_transformers.packing import can_pack, pack_tower
from debate_transformers.vocabulary import misses_words

IMAGES_A_PASS = 8
TEXTS_A_PASS = 32


class Towers:
    """An image encoder and a text encoder, which are loaded at first use and never trained."""

    def __init__(self, model: str, revision: str | None = None, device: str | None = None) -> None:
        self.source = find(model, revision, device)
        config = self.source.config
        if not (hasattr(config, "vision_config") and hasattr(config, "text_config")):
            raise UsageError(
                f"'{model}' is not an image-text encoder. Name a SigLIP or CLIP model, "
                "such as google/siglip-base-patch16-224."
            )
        self.patch_width: int = config.vision_config.hidden_size
        self.width: int = getattr(config, "projection_dim", self.patch_width)
        self._window: int = config.text_config.max_position_embeddings

    @cached_property
    def model(self) -> Any:
        model = load_weights(self.source, transformers.AutoModel)
        model.to(self.source.device).eval().requires_grad_(False)
        if can_pack(model):
            for tower in (model.vision_model, model.text_model):
                pack_tower(tower, halve=self.source.halve_vision)
        return model

    @cached_property
    def _image_processor(self) -> Any:
        return load(self.source, transformers.AutoProcessor).image_processor

    @cached_property
    def _tokenizer(self) -> Any:
        return load(self.source, transformers.AutoTokenizer, split_special_tokens=True)

    def pixels(self, image: Image) -> Tensor:
        """Raises `ItemError` for an image that can't be read."""
        pixels: Tensor = self._image_processor(image.load(), return_tensors="pt")["pixel_values"][0]
        return pixels

    @torch.no_grad()
    def see(self, pixels: Sequence[Tensor]) -> list[dict[str, Tensor]]:
        """For each image, its unit `summary` [width] and its `patches` [patches, patch_width]."""
        seen = []
        for start in range(0, len(pixels), IMAGES_A_PASS):
            stop_if_abandoned()
            batch = torch.stack(list(pixels[start : start + IMAGES_A_PASS]))
            output = self.model.get_image_features(batch.to(self.source.device), return_dict=True)
            summaries = normalize(output.pooler_output.float()).cpu()
            # Rounded as the feature cache rounds them, so that judging sees what training saw.
            patches = output.last_hidden_state.to("cpu", torch.bfloat16)
            seen += [{"summary": s, "patches": p} for s, p in zip(summaries, patches, strict=True)]
        return seen

    def pieces(self, text: str) -> list[str]:
        """Cut a text into pieces that `read` takes whole, with its emoji by name."""

        def tokens(piece: str) -> int:
            return len(self._tokenizer(_tidy(piece), verbose=False)["input_ids"])

        # SigLIP's tokenizer spells an emoji in bytes, which mean little to its encoder.
        named = text if text.isascii() else emoji.replace_emoji(text, _name)
        return text_pieces(named, self._window, tokens)

    def misses_words(self, text: str) -> bool:
        # SigLIP's own tokenizer gives no offsets, and it has bytes for every script.
        return bool(self._tokenizer.is_fast) and misses_words(self._tokenizer, text)

    @torch.no_grad()
    def read(self, texts: Sequence[str]) -> list[Tensor]:
        """Return a unit vector [width] for each piece of text."""
        length = self._window
        vectors: list[Tensor] = []
        for start in range(0, len(texts), TEXTS_A_PASS):
            stop_if_abandoned()
            # SigLIP was trained on text at its full length, with no mask.
            batch = [_tidy(text) for text in texts[start : start + TEXTS_A_PASS]]
            ids = self._tokenizer(
                batch, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
            )["input_ids"]
            output = self.model.get_text_features(ids.to(self.source.device), return_dict=True)
            vectors += normalize(output.pooler_output.float()).cpu()
        return vectors


def _name(_: str, facts: dict[str, Any]) -> str:
    return f" {facts['en'].strip(':').replace('_', ' ')} "


def _tidy(text: str) -> str:
    """SigLIP was trained on lower-case text."""
    return " ".join(text.lower().split())
