"""A function from a list of requests to their replies, by the fastest path that is right."""

import contextlib
import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import torch

from debate import DebateError, ItemError, Reply, Request
from debate_transformers import packing
from debate_transformers.causal_path import CausalPath
from debate_transformers.fitness import blank_state, matches_its_forward_pass
from debate_transformers.loading import Checkpoint, load_model, load_processor
from debate_transformers.local_model import LocalModel
from debate_transformers.options import ModelOptions
from debate_transformers.passes import attention_for_any_shape
from debate_transformers.plain_path import answer_plainly
from debate_transformers.seq2seq_path import Seq2SeqPath

CPU_CACHE_GB = 1.5


class Engine:
    """Loads its model at the first call."""

    def __init__(self, checkpoint: Checkpoint, options: ModelOptions) -> None:
        self._checkpoint = checkpoint
        self._options = options
        self._packed = True
        self.fast: dict[bool, bool] = {}
        """Whether the fast path is right for prompts with images, and without, once tried."""

    @cached_property
    def model(self) -> LocalModel:
        network = load_model(self._checkpoint, self._options)
        self._packed = self._packed and packing.can_pack(network)
        if self._packed:
            packing.pack(network, halve_vision=self._checkpoint.halve_vision)
        return LocalModel(
            network,
            load_processor(self._checkpoint, self._options),
            context=self._options.context,
            repetition_penalty=self._options.repetition_penalty,
        )

    @cached_property
    def path(self) -> CausalPath | Seq2SeqPath | None:
        if self.model.encoder_decoder:
            return Seq2SeqPath(self.model)
        with _unless_unsupported():
            if (blank := blank_state(self.model)) is not None:
                return CausalPath(self.model, blank, self._cache_bytes())
        return None

    def __call__(self, requests: list[Request]) -> list[Reply | Exception]:
        _ = self.model
        started = time.perf_counter()
        try:
            with torch.inference_mode(), attention_for_any_shape():
                replies = self._answer(requests)
        except RuntimeError as error:
            if _out_of_memory(error):
                self._free_memory()
                raise MemoryError(
                    "The model ran out of memory. Try a smaller dtype, quantization or model."
                ) from None
            if not self._packed:
                raise
            # Some models read a layer's weight directly, which a packed one doesn't allow.
            self._packed, self.fast = False, {}
            vars(self).pop("model")
            vars(self).pop("path", None)
            return self(requests)
        share = {"seconds": (time.perf_counter() - started) / len(requests)}
        return [r.model_copy(update=share) if isinstance(r, Reply) else r for r in replies]

    def _answer(self, requests: list[Request]) -> list[Reply | Exception]:
        replies: dict[int, Reply | Exception] = {}
        prepared: dict[int, Any] = {}
        if isinstance(self.path, CausalPath) and self.fast.get(True, True):
            with _unless_unsupported():
                self.path.vision.see_ahead(i for request in requests for i in request.images)
        for number, request in enumerate(requests):
            try:
                if self.path and self._is_fast(request):
                    prepared[number] = self.path.prepare(request)
                else:
                    replies[number] = answer_plainly(self.model, request)
            except ItemError as error:
                replies[number] = error
            except ValueError as error:
                # A processor refuses some images, and that is no fault of the others in the batch.
                replies[number] = ItemError(f"The model can't take this item: {error}")
        if self.path:
            numbers = list(prepared)
            replies |= {numbers[n]: reply for n, reply in self.path.answer([*prepared.values()])}
        return [replies[number] for number in range(len(requests))]

    def _is_fast(self, request: Request) -> bool:
        image = next(iter(request.images), None)
        if not isinstance(self.path, CausalPath):
            return image is None
        if bool(image) not in self.fast:
            matches = False
            with _unless_unsupported():
                matches = matches_its_forward_pass(self.model, self.path, image)
            self.fast[bool(image)] = matches
        return self.fast[bool(image)]

    def _cache_bytes(self) -> int:
        device = self.model.network.device
        if self._options.cache_gb is None and device.type == "cuda":
            return torch.cuda.mem_get_info(device)[0] // 4
        return int((self._options.cache_gb or CPU_CACHE_GB) * 1e9)

    def _free_memory(self) -> None:
        if isinstance(path := vars(self).get("path"), CausalPath):
            path.prefixes.make_room(path.prefixes.max_bytes)
            path.prefixes.max_bytes //= 2


def _out_of_memory(error: Exception) -> bool:
    # Only CUDA has an exception class for it.
    said = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, torch.OutOfMemoryError) or any(words in str(error) for words in said)


@contextlib.contextmanager
def _unless_unsupported() -> Iterator[None]:
    """A model may reject the fast path's arguments in any way. It then takes the plain one."""
    try:
        yield
    except Exception as error:
        if isinstance(error, DebateError | MemoryError) or _out_of_memory(error):
            raise
