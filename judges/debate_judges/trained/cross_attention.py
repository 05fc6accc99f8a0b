"""Text that attends to image patches in every encoder layer: equations 3 to 5 of ExplainHM."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn


class PatchAttention(nn.Module):
    """One head, whose output starts at zero so that training starts from the plain model.

    T5's states grow severalfold with depth. W_Q is `query / scale` and W_O is `output * scale`,
    so that one learning rate suits every layer.
    """

    scale: Tensor

    def __init__(self, width: int, head_width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, head_width, False) for _ in range(3))
        self.output = nn.Linear(head_width, width, bias=False)
        nn.init.zeros_(self.output.weight)
        self.register_buffer("scale", torch.ones(()))

    def forward(self, text: Tensor, image: Tensor) -> Tensor:
        """`text` is [items, tokens, width] and `image` is [items, patches, width]."""
        query = self.query(text / self.scale)
        scores = query @ self.key(image).mT * query.shape[-1] ** -0.5  # [items, tokens, patches]
        attended: Tensor = self.output(scores.softmax(-1) @ self.value(image))
        return attended * self.scale


class ImageFusion(nn.Module):
    """It has no biases, so the zero patches of an item without an image add nothing."""

    def __init__(self, layers: int, width: int, patch_width: int, head_width: int) -> None:
        super().__init__()
        self.project = nn.Linear(patch_width, width, bias=False)
        self.heads = nn.ModuleList(PatchAttention(width, head_width) for _ in range(layers))

    @property
    def untrained(self) -> bool:
        """Whether no picture has moved its output from zero."""
        return not any(head.get_parameter("output.weight").any() for head in self.heads)

    @contextmanager
    def attached(self, layers: Sequence[nn.Module], patches: Tensor) -> Iterator[None]:
        """While it is open, each layer's output gains what its input finds in the patches."""
        image = self.project(patches.to(self.project.weight))

        def add(head: nn.Module, _: nn.Module, inputs: Any, output: Any) -> Any:
            found = head(inputs[0], image)
            return (output[0] + found, *output[1:]) if isinstance(output, tuple) else output + found

        with ExitStack() as hooks:
            for layer, head in zip(layers, self.heads, strict=True):
                hooks.enter_context(layer.register_forward_hook(partial(add, head)))
            yield

    @contextmanager
    def measuring(self, layers: Sequence[nn.Module], mask: Tensor) -> Iterator[None]:
        """Set each head's scale to the typical size of its layer's input in the next pass."""

        def measure(head: Any, _: nn.Module, inputs: Any) -> None:
            head.scale.copy_(inputs[0][mask.bool()].abs().median())

        with ExitStack() as hooks:
            for layer, head in zip(layers, self.heads, strict=True):
                hooks.enter_context(layer.register_forward_pre_hook(partial(measure, head)))
            yield
