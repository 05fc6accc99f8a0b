"""A pretrained language model whose encoder may also see an image."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.modeling_outputs import BaseModelOutput

from debate_judges.trained.cross_attention import ImageFusion
from debate_judges.trained.encoding import IGNORED, Encoded, padded
from debate_judges.trained.files import save_tensors, writing
from debate_judges.trained.sight import Patches
from debate_transformers.loading import best_device, loading, quiet
from debate_transformers.packing import fuse_gelu
from debate_transformers.passes import by_length
from debate_transformers.weights import read_weights

LANGUAGE_FOLDER = "language"
DECODER_FOLDER = "decoder-tokenizer"
FUSION_FILE = "fusion.safetensors"


@dataclass(frozen=True)
class Inputs:
    """A batch. `words` is ids [items, tokens], or their embeddings [items, tokens, width]."""

    words: Tensor
    mask: Tensor
    patches: Tensor | None

    def arguments(self) -> dict[str, Tensor]:
        name = "input_ids" if self.words.dim() == 2 else "inputs_embeds"
        return {name: self.words, "attention_mask": self.mask}


class FusedNetwork(nn.Module):
    def __init__(self, language: Any, tokenizer: Any, decoder_tokenizer: Any = None) -> None:
        super().__init__()
        self.language = language
        self.tokenizer = tokenizer
        self.decoder_tokenizer = tokenizer if decoder_tokenizer is None else decoder_tokenizer
        self.fusion: ImageFusion | None = None
        self.generates = bool(language.config.is_encoder_decoder)
        fuse_gelu(language)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def encoder(self) -> Any:
        return self.language.get_encoder() if self.generates else self.language.base_model

    @property
    def layers(self) -> list[nn.Module]:
        return [m for m in self.encoder.modules() if isinstance(m, GradientCheckpointingLayer)]

    def token_limit(self, wanted: int) -> int:
        """Only a model with absolute positions has a limit of its own."""
        absolute = hasattr(self.encoder.config, "max_position_embeddings")
        return min(wanted, self.encoder.config.max_position_embeddings - 2) if absolute else wanted

    def freeze_embeddings(self) -> None:
        for table in (self.language.get_input_embeddings(), self.language.get_output_embeddings()):
            if table is not None:
                table.requires_grad_(False)

    def add_fusion(self, patch_width: int, head_width: int | None) -> ImageFusion:
        width = self.encoder.config.hidden_size
        fusion = ImageFusion(len(self.layers), width, patch_width, head_width or width // 2)
        self.fusion = fusion.to(self.device)
        return fusion

    @torch.no_grad()
    def scale_fusion(self, rows: Sequence[Sequence[int]]) -> None:
        if self.fusion is not None:
            inputs = self.inputs(rows, None)
            with self.fusion.measuring(self.layers, inputs.mask):
                self.eval().encoder(**inputs.arguments())

    def passes(self, lengths: Sequence[int], numbers: Sequence[int]) -> Iterator[list[int]]:
        """The rows of a batch in groups of similar length, each for one forward pass."""
        return by_length([(lengths[number], number) for number in numbers], self.device)

    def inputs(
        self, rows: Sequence[Sequence[int]], patches: Sequence[Tensor | None] | None
    ) -> Inputs:
        mask = padded([[1] * len(row) for row in rows], 0, self.device)
        stacked = None
        if seen := [each for each in patches or () if each is not None]:
            blank = torch.zeros_like(seen[0])
            stacked = torch.stack([blank if each is None else each for each in patches or ()])
        return Inputs(padded(rows, self.tokenizer.pad_token_id, self.device), mask, stacked)

    def batch(self, encoded: Sequence[Encoded], patches: Patches, numbers: list[int]) -> Inputs:
        return self.inputs([encoded[n].ids for n in numbers], [patches(n) for n in numbers])

    def classify(self, inputs: Inputs) -> Tensor:
        """An encoder-only model's logits [items, labels]."""
        with self._seeing(inputs):
            logits: Tensor = self.language(**inputs.arguments()).logits
        return logits.float()

    def encode(self, inputs: Inputs) -> Tensor:
        with self._seeing(inputs):
            states: Tensor = self.encoder(**inputs.arguments()).last_hidden_state
        return states

    def likelihoods(self, states: Tensor, mask: Tensor, targets: Sequence[list[int]]) -> Tensor:
        """The log-probability [items] that the decoder writes each item's target."""
        wanted = padded(targets, IGNORED, self.device)
        logits = self.language(
            encoder_outputs=BaseModelOutput(states),
            attention_mask=mask,
            decoder_input_ids=self.language.prepare_decoder_input_ids_from_labels(wanted),
            use_cache=False,
        ).logits
        losses = cross_entropy(logits.flatten(0, 1).float(), wanted.flatten(), reduction="none")
        return -losses.view_as(wanted).sum(1)

    def _seeing(self, inputs: Inputs) -> AbstractContextManager[None]:
        if self.fusion is None or inputs.patches is None:
            return nullcontext()
        return self.fusion.attached(self.layers, inputs.patches)

    def save(self, folder: Path) -> None:
        with quiet(), writing(folder):
            self.language.save_pretrained(folder / LANGUAGE_FOLDER)
            self.tokenizer.save_pretrained(folder / LANGUAGE_FOLDER)
            if self.decoder_tokenizer is not self.tokenizer:
                self.decoder_tokenizer.save_pretrained(folder / DECODER_FOLDER)
        if self.fusion is not None:
            save_tensors(self.fusion.state_dict(), folder / FUSION_FILE)


def load_network(folder: Path, device: str | None) -> FusedNetwork:
    source = folder / LANGUAGE_FOLDER
    with loading(str(folder)):
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        language = read_weights(auto_class(config), source, use_safetensors=True)
        tokenizers = [
            transformers.AutoTokenizer.from_pretrained(each, trust_remote_code=False)
            for each in (source, folder / DECODER_FOLDER)
            if each.is_dir()
        ]
        network = FusedNetwork(language, *tokenizers)
        if (folder / FUSION_FILE).exists():
            weights = load_file(folder / FUSION_FILE)
            widths = weights["project.weight"].shape[1], weights["heads.0.key.weight"].shape[0]
            network.add_fusion(*widths).load_state_dict(weights)
    return network.to(best_device(device)).eval().requires_grad_(False)


def auto_class(config: Any) -> Any:
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    return transformers.AutoModelForSequenceClassification
