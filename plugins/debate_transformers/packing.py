"""Linear layers in oneDNN's packed layout: twice as fast for the few rows of a decoding step."""

import platform
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer

TYPICAL_ROWS = 64


class PackedLinear(nn.Module):
    """The same float32 product as `nn.Linear`, without repacking the weight at every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.data, TYPICAL_ROWS)
        self.bias = linear.bias

    def forward(self, rows: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, self.weight, self.bias, "none", [], ""
        )
        return product


def can_pack(model: nn.Module) -> bool:
    return (
        platform.machine().lower() in ("x86_64", "amd64")
        and torch.backends.mkldnn.is_available()
        and all(p.device.type == "cpu" and p.dtype == torch.float32 for p in model.parameters())
    )


def pack(model: Any) -> None:
    """Replace each plain linear layer that reads text, freeing its weight as it goes."""
    tower = model.get_encoder(modality="image")
    # An image has hundreds of rows, and for those the plain product is as fast or faster.
    for_images = set() if tower in (model, model.base_model) else set(tower.modules())
    for module in for_images:
        if isinstance(module, GradientCheckpointingLayer):
            module.register_forward_pre_hook(_make_contiguous)
    linears = (n for n, m in model.named_modules() if type(m) is nn.Linear and m not in for_images)
    for name in list(linears):
        linear = model.get_submodule(name)
        assert isinstance(linear, nn.Linear)
        model.set_submodule(name, PackedLinear(linear))
    # Any weight that still points into the checkpoint's file keeps all of it in memory.
    for parameter in model.parameters():
        parameter.data = parameter.data.clone()


def _make_contiguous(layer: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Patches leave their convolution transposed, and every layer would copy them twice."""
    return tuple(part.contiguous() if isinstance(part, Tensor) else part for part in arguments)
