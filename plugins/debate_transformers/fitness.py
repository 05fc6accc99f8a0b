"""Whether a model can take the fast path. It is tried, and must match its own forward pass."""

from dataclasses import replace

import torch
from torch import Tensor
from transformers.cache_utils import DynamicLayer

from debate import Image, Message, Request
from debate_transformers.causal_path import CausalPath
from debate_transformers.local_model import LocalModel
from debate_transformers.vision import encoder_outputs


def blank_state(model: LocalModel) -> Tensor | None:
    """An empty attention state, if every layer keeps plain keys and values of one shape."""
    ids = torch.tensor([[model.pad_id]], device=model.network.device)
    cache = getattr(model.network(input_ids=ids, use_cache=True), "cache", None)
    layers = getattr(cache, "layers", None)
    # A sliding window or a recurrent state can't be cut and padded as the fast path does.
    if not layers or any(type(layer) is not DynamicLayer for layer in layers):
        return None
    parts = [part for layer in layers for part in (layer.keys, layer.values)]
    if len({(part.shape, part.device, part.dtype) for part in parts}) > 1:
        return None
    _, heads, _, width = parts[0].shape
    blank: Tensor = parts[0].new_empty(len(layers), 2, heads, 0, width)
    return blank


def matches_its_forward_pass(model: LocalModel, path: CausalPath, image: Image | None) -> bool:
    """Read one prompt whole, and again in two padded pieces, and compare tokens and logits."""
    request = Request(messages=(Message(text="Say what you see.", image=image),))
    prompt = path.prepare(request)
    inputs = model.prompter.inputs(request).to(model.network.device)
    if inputs["input_ids"][0].tolist() != prompt.ids:
        return False
    arguments = {name: value for name, value in inputs.items() if not name.startswith("pixel_")}
    # Anything more, such as token types or a grid of positions, would be lost on the fast path.
    if arguments.keys() - {"input_ids", "attention_mask", "image_sizes"}:
        return False
    features = encoder_outputs(list(prompt.images.values()))
    expected = model.network(**arguments, **features, logits_to_keep=1).logits[0].float()

    end = len(prompt.ids)
    path.extend([(prompt, end - 1)])
    twin = replace(prompt, state=prompt.state[..., : end - 3, :])
    path.extend([(prompt, end), (twin, end)])
    # Half precision alone can move a single logit far, so the error is taken over all of them.
    tolerance = 1e-3 if model.network.dtype == torch.float32 else 0.15
    error = max(float((each.logits.float() - expected).norm()) for each in (prompt, twin))
    return error <= tolerance * float(expected.norm())
