"""Loading weights, and refusing those that belong to another model."""

import re
from pathlib import Path
from typing import Any

# Parts of a base model that training may add: a pooling head, or attention to an encoder.
_ADDED_BY_TRAINING = re.compile(r"pooler|cross_?att|encoder_attn")


def read_weights(
    auto_class: Any, source: str | Path, *, to_train: bool = False, **settings: Any
) -> Any:
    """Load a model, and raise `ValueError` unless its files give every tensor that it needs.

    transformers would fill the gaps with random numbers. A model that is loaded `to_train` may lack
    its head, or have one of another size. No code or kernel is fetched from the hub.
    """
    model, found = auto_class.from_pretrained(
        source,
        trust_remote_code=False,
        use_kernels=False,  # On a GPU it would download compiled code, and fail offline.
        ignore_mismatched_sizes=True,
        output_loading_info=True,
        **settings,
    )
    tensors = model.state_dict(keep_vars=True)
    needed = set(tensors)
    if to_train:
        base = set(map(id, model.base_model.state_dict(keep_vars=True).values()))
        needed = {n for n in needed if id(tensors[n]) in base and not _ADDED_BY_TRAINING.search(n)}
    kinds = set(map(_without_numbers, needed))
    faults = {
        "are missing": needed.intersection(found["missing_keys"]),
        "have another shape": needed.intersection(name for name, *_ in found["mismatched_keys"]),
        # An unused head is harmless, but a layer too many means that the config is another model's.
        "are left over": {n for n in found["unexpected_keys"] if _without_numbers(n) in kinds},
    }
    for fault, names in faults.items():
        if names:
            raise ValueError(
                f"Its weights don't match its config.json, which asks for {len(needed)} tensors: "
                f"{len(names)} {fault}, such as {min(names)}. Download or save the model again."
            )
    return model


def _without_numbers(name: str) -> str:
    return re.sub(r"\.\d+\.", ".", name)
