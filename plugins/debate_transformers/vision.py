"""The vision tower, run once for each image."""

import inspect
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutputWithPooling

from debate import Image, ItemError, stop_if_abandoned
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
        seen = self._seen.pop(image.sha256, None) or self._encode(self._inputs(image))
        self._remember(image, seen)
        return seen

    def see_ahead(self, images: Iterable[Image]) -> None:
        """Give each core an image of its own, which beats sharing each among them."""
        wanted = list({image.sha256: image for image in images}.values())[:MAX_REMEMBERED_IMAGES]
        # Seeing the known ones again keeps the new ones from pushing them out.
        new = [i for i in wanted if not (i.sha256 in self._seen and self.see(i))]
        cores, on_cpu = torch.get_num_threads(), self._model.network.device.type == "cpu"
        count = len(new) // cores * cores if on_cpu else len(new)
        if cores == 1 or not count:
            return

        def start(image: Image) -> Any:
            inputs = self._inputs(image)
            return self._encode(inputs) if on_cpu else inputs

        pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
        try:
            jobs = {image: pool.submit(copy_context().run, start, image) for image in new[:count]}
            for image, job in jobs.items():
                # A damaged image fails its own requests, when `see` meets it.
                with suppress(ItemError):
                    self._remember(image, job.result() if on_cpu else self._encode(job.result()))
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(cores)

    def _remember(self, image: Image, seen: SeenImage) -> None:
        self._seen[image.sha256] = seen
        if len(self._seen) > MAX_REMEMBERED_IMAGES:
            del self._seen[next(iter(self._seen))]

    def _inputs(self, image: Image) -> Any:
        stop_if_abandoned()
        network, prompter = self._model.network, self._model.prompter
        return prompter.processor(
            text=[prompter.image_token],
            images=[image.load()],
            add_special_tokens=False,
            return_tensors="pt",
        ).to(network.device, network.dtype)

    @torch.inference_mode()
    def _encode(self, inputs: Any) -> SeenImage:
        stop_if_abandoned()
        encode = self._model.network.base_model.get_image_features
        wanted = inspect.signature(encode).parameters
        output = encode(**{k: v for k, v in inputs.items() if k in wanted}, return_dict=True)
        return SeenImage(inputs["input_ids"][0].tolist(), list(output.pooler_output))


def encoder_outputs(images: list[SeenImage]) -> dict[str, Any]:
    """The forward pass's argument that stands in for the images' pixels."""
    features: Any = [part for image in images for part in image.features]
    if not features:
        return {}
    return {"mm_encoder_outputs": {"image": BaseModelOutputWithPooling(pooler_output=features)}}
