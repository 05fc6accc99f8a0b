"""Linear layers in oneDNN's packed layout: twice as fast for the few rows of a decoding step."""

import platform
from collections.abc import Container
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.modeling_layers import GradientCheckpointingLayer

from debate_transformers import head_attention

TEXT_ROWS = 64
IMAGE_ROWS = 1024


class PackedLinear(nn.Module):
    """The same product as `nn.Linear`, without repacking the weight at every call."""

    def __init__(self, linear: nn.Linear, typical_rows: int, dtype: torch.dtype | None) -> None:
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        # The layer itself is left as it is, since its weight may be the embedding's too.
        weight = linear.weight.data.to(dtype=dtype)
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, typical_rows)
        self.bias = None if linear.bias is None else linear.bias.data.to(dtype=dtype, copy=True)

    def forward(self, rows: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            rows.to(self.weight.dtype), self.weight, self.bias, "none", [], ""
        )
        return product


def can_pack(model: nn.Module) -> bool:
    dtypes = {torch.float32, torch.bfloat16 if has_fast_bfloat16(torch.device("cpu")) else None}
    return (
        platform.machine().lower() in ("x86_64", "amd64")
        and torch.backends.mkldnn.is_available()
        and all(p.device.type == "cpu" and p.dtype in dtypes for p in model.parameters())
    )


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether a CPU multiplies bfloat16 natively. Others emulate it, many times slower."""
    native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    # ONEDNN_MAX_CPU_ISA may keep oneDNN from using what the CPU has.
    return bool(native and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def pack(model: Any, *, halve_vision: bool, halve_text: bool = False) -> None:
    """Replace each plain linear layer, freeing its weight as it goes."""
    fuse_gelu(model)
    tower = model.get_encoder(modality="image")
    for_images = set()
    if tower not in (model, model.base_model):
        for_images = set(tower.modules())
        pack_tower(tower, halve=halve_vision)
    _pack_linears(model, TEXT_ROWS, torch.bfloat16 if halve_text else None, but=for_images)
    # Any weight that still points into the checkpoint's file keeps all of it in memory.
    for parameter in model.parameters():
        parameter.data = parameter.data.clone()


def fuse_gelu(model: nn.Module) -> None:
    """Compute the same function in one pass over memory, and not eight."""
    for name, module in list(model.named_modules()):
        if isinstance(module, NewGELUActivation):
            model.set_submodule(name, nn.GELU("tanh"))


def pack_tower(tower: Any, *, halve: bool) -> None:
    """Pack a tower's layers. With `halve`, their products are in bfloat16, but not their sums."""
    for layer in list(tower.modules()):
        if isinstance(layer, GradientCheckpointingLayer):
            layer.register_forward_pre_hook(_make_contiguous)
            _pack_linears(layer, IMAGE_ROWS, dtype=torch.bfloat16 if halve else None)
    if halve or tower.dtype == torch.bfloat16:
        head_attention.use_in(tower)


def _pack_linears(
    model: nn.Module, rows: int, dtype: torch.dtype | None = None, but: Container[nn.Module] = ()
) -> None:
    for name in [n for n, m in model.named_modules() if type(m) is nn.Linear and m not in but]:
        linear = model.get_submodule(name)
        assert isinstance(linear, nn.Linear)
        model.set_submodule(name, PackedLinear(linear, rows, dtype))


def _make_contiguous(layer: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Undo the transposition that patches come with, for which each layer would copy them."""
    return tuple(part.contiguous() if isinstance(part, Tensor) else part for part in arguments)
