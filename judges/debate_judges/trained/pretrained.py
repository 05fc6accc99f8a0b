"""Loading a pretrained model by name or folder, and choosing how it computes."""

from contextlib import AbstractContextManager
from typing import Any

import torch

from debate_transformers.loading import Checkpoint, find_checkpoint, loading
from debate_transformers.options import ModelOptions
from debate_transformers.packing import has_fast_bfloat16


def find(model: str, revision: str | None = None, device: str | None = None) -> Checkpoint:
    return find_checkpoint(ModelOptions(model=model, revision=revision, device=device))


def load(source: Checkpoint, auto_class: Any, **settings: Any) -> Any:
    with loading(source.source):
        return source.load(auto_class, **settings)


def load_weights(source: Checkpoint, auto_class: Any, **settings: Any) -> Any:
    with loading(source.source):
        return source.load_weights(auto_class, dtype=torch.float32, **settings)


def mixed_precision(device: torch.device, wanted: bool = True) -> AbstractContextManager[Any]:
    """Compute products in bfloat16 where it is native. T5 would overflow in float16."""
    native = has_fast_bfloat16(device) or (
        device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    )
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and native)
