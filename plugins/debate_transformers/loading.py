"""Finding a model and loading it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from transformers.quantizers.auto import AutoQuantizationConfig
from transformers.utils import logging

from debate import ServiceError, digest
from debate_transformers.image_tokens import configure_images
from debate_transformers.options import ModelOptions
from debate_transformers.packing import has_fast_bfloat16
from debate_transformers.weights import read_weights


@dataclass(frozen=True)
class Checkpoint:
    """What is known of a model before its weights are loaded."""

    source: str
    revision: str
    """The hub's commit, or a digest of the folder's listing."""
    config: Any
    device: torch.device
    dtype: str
    halve_vision: bool
    """Whether the vision tower multiplies in bfloat16, while the text stays in float32."""

    @property
    def takes_images(self) -> bool:
        return type(self.config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING

    @property
    def precision(self) -> str:
        halved = self.takes_images and self.halve_vision
        return f"{self.dtype} with a bfloat16 vision tower" if halved else self.dtype

    def load(self, auto_class: Any, **settings: Any) -> Any:
        """Load a tokenizer or a processor. `load_weights` is for the model."""
        return auto_class.from_pretrained(
            self.source, revision=self.revision, trust_remote_code=False, **settings
        )

    def load_weights(self, auto_class: Any, **settings: Any) -> Any:
        """Load the model with `read_weights`, which takes the same settings."""
        return read_weights(auto_class, self.source, revision=self.revision, **settings)


def find_checkpoint(options: ModelOptions) -> Checkpoint:
    with loading(options.model):
        folder = Path(options.model).expanduser()
        if folder.is_dir():
            files = sorted(file for file in folder.iterdir() if file.is_file())
            source = str(folder)
            revision = digest([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files])
        else:
            source = options.model
            config_file = hf_hub_download(source, "config.json", revision=options.revision)
            revision = Path(config_file).parent.name
        config = transformers.AutoConfig.from_pretrained(
            source, revision=revision, trust_remote_code=False
        )
        device = best_device(options.device or ("cpu" if options.device_map == "cpu" else None))
    dtype = options.dtype or ("float32" if device.type == "cpu" else "auto")
    halve_vision = not options.dtype and has_fast_bfloat16(device)
    return Checkpoint(source, revision, config, device, dtype, halve_vision)


def best_device(name: str | None) -> torch.device:
    return torch.device(
        name or torch.accelerator.current_accelerator(check_available=True) or "cpu"
    )


def load_model(checkpoint: Checkpoint, options: ModelOptions) -> Any:
    auto_class: Any = transformers.AutoModelForCausalLM
    if checkpoint.takes_images:
        auto_class = transformers.AutoModelForImageTextToText
    elif checkpoint.config.is_encoder_decoder:
        auto_class = transformers.AutoModelForSeq2SeqLM
    with loading(options.model):
        settings: dict[str, Any] = {
            "dtype": checkpoint.dtype,
            "device_map": options.device_map or checkpoint.device,
        }
        if options.quantization:
            settings["quantization_config"] = AutoQuantizationConfig.from_dict(options.quantization)
        return checkpoint.load_weights(auto_class, **settings).eval().requires_grad_(False)


def load_processor(checkpoint: Checkpoint, options: ModelOptions) -> Any:
    """Load the processor of an image-text model, or else the tokenizer."""
    with loading(options.model):
        if not checkpoint.takes_images:
            return checkpoint.load(transformers.AutoTokenizer)
        processor = checkpoint.load(transformers.AutoProcessor)
        configure_images(processor, options.processor)
        return processor


@contextmanager
def loading(model: str) -> Iterator[None]:
    """Turn any failure to load a model into a `ServiceError` that names it."""
    try:
        with quiet():
            yield
    except Exception as error:
        raise ServiceError(
            f"The model '{model}' can't be loaded. Check its name or folder, and its "
            f"options.\n{type(error).__name__}: {error}"
        ) from error


@contextmanager
def quiet() -> Iterator[None]:
    """Keep transformers' advice and bars off the user's screen."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
