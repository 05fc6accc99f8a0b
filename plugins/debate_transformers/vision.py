"""The vision tower, run once for each image."""

import inspect
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from transformers.modeling_outputs import BaseModelOutputWithPooling

from debate import Image, stop_if_abandoned
from debate_transformers.local_model import LocalModel

MAX_REMEMBERED_IMAGES = 128


@dataclass(frozen=True)
class SeenImage:
    ids: list[int]
    """The tokens that stand for it in a prompt."""
    features: list[Tensor]


class Vision:
    def __init__(self, model: LocalModel) -> None:
        self._model = model
        self._seen: dict[str, SeenImage] = {}

    def see(self, image: Image) -> SeenImage:
        seen = self._seen.pop(image.sha256, None) or self._encode(image)
        self._seen[image.sha256] = seen
        if len(self._seen) > MAX_REMEMBERED_IMAGES:
            del self._seen[next(iter(self._seen))]
        return seen

    def _encode(self, image: Image) -> SeenImage:
        stop_if_abandoned()
        network, prompter = self._model.network, self._model.prompter
        inputs = prompter.processor(
            text=[prompter.image_token],
            images=[image.load()],
            add_special_tokens=False,
            return_tensors="pt",
        ).to(network.device, network.dtype)
        encode = network.base_model.get_image_features
        wanted = inspect.signature(encode).parameters
        output = encode(**{k: v for k, v in inputs.items() if k in wanted}, return_dict=True)
        return SeenImage(inputs["input_ids"][0].tolist(), list(output.pooler_output))


def encoder_outputs(images: list[SeenImage]) -> dict[str, Any]:
    """The forward pass's argument that stands in for the images' pixels."""
    features: Any = [part for image in images for part in image.features]
    if not features:
        return {}
    return {"mm_encoder_outputs": {"image": BaseModelOutputWithPooling(pooler_output=features)}}
