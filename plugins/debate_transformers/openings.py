"""A prompt's start, through its last image: all of it that only the model knows how to prepare.

The processor and `generate` prepare each opening once. What follows it is plain text in any family.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from debate import Image, ItemError, digest, stop_if_abandoned
from debate_transformers.local_model import LocalModel, map_tensors

Source = tuple[str, tuple[Image, ...]]
"""An opening's text, with a placeholder for each image, and its images."""

FEATURES = "mm_encoder_outputs"
POSITIONS = "position_ids"
_UNREAD_OUTPUTS = {"last_hidden_state", "hidden_states", "attentions"}


@dataclass(frozen=True, eq=False)
class Opening:
    key: int
    """A negative number that stands for its content."""
    ids: list[int]
    rest: str
    """The processor's text after its last control token, which is tokenized with what follows."""
    per_token: dict[str, Tensor]
    """Inputs such as positions, each [tokens + 1, ...]. The extra one is for the text after it."""
    pictures: dict[str, Any]
    """The vision tower's output, or else the pixels, for a model that doesn't take that."""

    @property
    def lasting(self) -> dict[str, Tensor]:
        """The inputs that later tokens need too: positions, or which images they may attend to."""
        return {n: t[-1] for n, t in self.per_token.items() if n == POSITIONS or t[-1].any()}

    def inputs(self, start: int, end: int) -> dict[str, Tensor]:
        """Return the per-token inputs for a stretch of any prompt that starts with this opening."""
        places = torch.arange(start, end)
        known = places.clamp(max=len(self.ids))
        names = self.per_token if start < len(self.ids) else self.lasting
        inputs = {name: self.per_token[name][known] for name in names}
        if POSITIONS in inputs:
            inputs[POSITIONS] += (places - known)[:, None]
        return inputs


class Openings:
    """Makes openings and remembers the newest, so that the vision tower sees an image once."""

    def __init__(self, model: LocalModel, remembered: int) -> None:
        self._model = model
        self._remembered = remembered
        self._known: dict[Source, Opening] = {}

    def get(self, source: Source) -> Opening:
        opening = self._known.pop(source, None) or self._prepare(source, self._process(source))
        self._remember(source, opening)
        return opening

    def get_ahead(self, sources: Iterable[Source]) -> None:
        """Give each core images of its own, which beats sharing each image among the cores."""
        wanted = dict.fromkeys(sources)
        # Getting the known ones again keeps the new ones from pushing them out.
        for source in wanted.keys() & self._known.keys():
            self.get(source)
        seen = {images for _, images in self._known}
        new = list({s[1]: s for s in wanted if s[1] and s[1] not in seen}.values())
        cores, on_cpu = torch.get_num_threads(), self._model.network.device.type == "cpu"
        count = len(new) // cores * cores if on_cpu else len(new)
        if cores == 1 or not count:
            return

        def start(source: Source) -> Any:
            inputs = self._process(source)
            return self._prepare(source, inputs) if on_cpu else inputs

        pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
        try:
            jobs = {s: pool.submit(copy_context().run, start, s) for s in new[:count]}
            for source in list(jobs):
                # A bad image fails its own requests, when `get` meets it.
                with suppress(ItemError, ValueError):
                    made = jobs.pop(source).result()
                    self._remember(source, made if on_cpu else self._prepare(source, made))
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(cores)

    def _remember(self, source: Source, opening: Opening) -> None:
        self._known[source] = opening
        if len(self._known) > self._remembered:
            del self._known[next(iter(self._known))]

    def _process(self, source: Source) -> Any:
        """Run the processor. One more token shows what inputs the text after the opening gets."""
        stop_if_abandoned()
        text, images = source
        prompter = self._model.prompter
        return prompter.process([text + prompter.tokenizer.eos_token], [images])

    @torch.inference_mode()
    def _prepare(self, source: Source, processed: Any) -> Opening:
        stop_if_abandoned()
        text, images = source
        tokenizer = self._model.prompter.tokenizer
        ids = processed["input_ids"][0].tolist()
        twin = next((o for (_, shown), o in self._known.copy().items() if shown == images), None)
        inputs = with_features(processed, twin.pictures if twin else {})
        arguments = self._model.network.generate(
            **self._model.on_device(inputs),
            custom_generate=_arguments_of_the_first_pass,
            max_new_tokens=1,
            use_cache=False,
        )
        # Openings wait in the host's memory, which leaves a GPU's to the states.
        arguments = map_tensors(arguments, Tensor.cpu)
        control = [n for n, token in enumerate(ids[:-1]) if token in self._model.prompter.added_ids]
        length = control[-1] + 1 if images else 0
        per_token, pictures = {}, {}
        for name, value in sorted(arguments.items()):
            if name == POSITIONS:
                per_token[name] = value.flatten(end_dim=-2).T[: length + 1]  # [tokens, axes]
            elif isinstance(value, Tensor) and value.shape[:2] == (1, len(ids)):
                per_token[name] = value[0, : length + 1]
            elif len(value):
                pictures[name] = value
        key = -1 - int(digest([text, [image.sha256 for image in images]])[:15], 16)
        rest = tokenizer.decode(ids[length:-1]) if images else ""
        return Opening(key, ids[:length], rest, per_token, pictures)


def with_features(inputs: Any, pictures: dict[str, Any]) -> dict[str, Any]:
    """Put an opening's features, if it has any, in place of the pixels in a processor's output."""
    if FEATURES not in pictures:
        return dict(inputs)
    rest = {name: value for name, value in inputs.items() if not name.startswith("pixel_values")}
    return rest | {FEATURES: dict(pictures[FEATURES])}


def joined(values: list[Any]) -> Any:
    """Join the `pictures` of several openings, as if they had been prepared in one batch."""
    first = values[0]
    if isinstance(first, Tensor):
        return torch.cat(values)
    if isinstance(first, dict):
        return type(first)(**{name: joined([value[name] for value in values]) for name in first})
    if isinstance(first[0], Tensor):
        return [image for value in values for image in value]
    # Some towers also give each image's features at several depths.
    return [joined(list(depth)) for depth in zip(*values, strict=True)]


def _arguments_of_the_first_pass(model: Any, input_ids: Tensor, **arguments: Any) -> dict[str, Any]:
    """Stand in for `generate`'s loop, which is called with the positions and features made."""
    for modality, output in arguments.get(FEATURES, {}).items():
        read = {name: value for name, value in output.items() if name not in _UNREAD_OUTPUTS}
        arguments[FEATURES][modality] = type(output)(**read)
    inputs = arguments.keys() - {"attention_mask"}
    return {n: arguments[n] for n in inputs if n == FEATURES or isinstance(arguments[n], Tensor)}
