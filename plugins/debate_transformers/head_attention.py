"""Attention one head at a time, for a bfloat16 vision tower on a CPU.

Torch's fused kernel gains nothing from bfloat16 there. Plain products do, and one head's scores
stay in the cache.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface

NAME = "debate_by_head"
# In a smaller window, the loop over the heads costs more than it saves.
MIN_PATCHES = 128


def use_in(tower: Any) -> None:
    if tower.config._attn_implementation == "sdpa":
        AttentionInterface.register(NAME, _attend)
        AttentionMaskInterface.register(NAME, AttentionMaskInterface()["sdpa"])
        tower.set_attn_implementation(NAME)


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    **more: Any,
) -> Any:
    """Each of query, key and value is [images, heads, patches, width]."""
    causal = more.get("is_causal", getattr(module, "is_causal", True))
    plain = attention_mask is None and not causal and query.shape == key.shape == value.shape
    if not plain or query.shape[-2] < MIN_PATCHES:
        return AttentionInterface()["sdpa"](module, query, key, value, attention_mask, **more)
    scaled = query * (more.get("scaling") or query.shape[-1] ** -0.5)
    heads = zip(scaled.unbind(1), key.unbind(1), value.unbind(1), strict=True)
    return torch.stack([(q @ k.mT).softmax(-1) @ v for q, k, v in heads], dim=2), None
