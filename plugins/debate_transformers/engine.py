"""A function from a list of requests to their replies, by the fastest path that is right."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any
from weakref import WeakSet

import torch

from debate import Batcher, DebateError, Image, ItemError, Reply, Request
from debate_transformers import memory, packing
from debate_transformers.fitness import check_against_generate, trial_request
from debate_transformers.generate_path import Call, answer_by_generate
from debate_transformers.image_tokens import images_that_fit
from debate_transformers.loading import Checkpoint, load_model, load_processor, loading, quiet
from debate_transformers.local_model import LocalModel, context_of
from debate_transformers.options import ModelOptions
from debate_transformers.passes import attention_for_any_shape
from debate_transformers.prompting import Prompter
from debate_transformers.reading import Prompt
from debate_transformers.shared_path import SharedPath
from debate_transformers.states import Unsupported
from debate_transformers.vocabulary import UNKNOWN_SCRIPT, misses_words

_on_gpus = WeakSet["Engine"]()


class Engine:
    """The batcher's function. It loads its model at the first call."""

    def __init__(self, checkpoint: Checkpoint, options: ModelOptions) -> None:
        self.checkpoint = checkpoint
        # A small model's decoding step takes a GPU no longer for 256 rows than for one.
        self.batch_size = options.batch_size or (256 if checkpoint.device.type == "cuda" else 64)
        self.obstacles: dict[bool, str | None] = {}
        """What keeps prompts with images, and without, off the shared path. Known once tried."""
        self._options = options
        self._packed = True
        self._path: SharedPath | None = None
        self._state_bytes = 0
        self._prompts: dict[int, Prompt] = {}
        self._seconds: dict[int, float] = {}
        """Both are for unfinished requests, by their `id`."""

    @cached_property
    def prompter(self) -> Prompter:
        processor = load_processor(self.checkpoint, self._options)
        return Prompter(processor, encoder_decoder=self.checkpoint.config.is_encoder_decoder)

    @property
    def prompt_tokens(self) -> int:
        """How long a prompt it reads well. T5 accepts more than it was trained on."""
        config = self.checkpoint.config
        trained_on = getattr(config, "n_positions", None)
        return self._options.context or trained_on or context_of(config, self._options)

    @cached_property
    def max_images(self) -> int:
        if not self.checkpoint.takes_images or not self.prompter.image_token:
            return 1
        context = context_of(self.checkpoint.config, self._options)
        # A thread that has run torch keeps its OpenMP team, and with more of those than cores,
        # the model's threads sleep between operations. That costs a CPU a fifth of its speed.
        with loading(self._options.model), ThreadPoolExecutor(1) as passing:
            return passing.submit(images_that_fit, self.prompter.processor, context).result()

    @cached_property
    def model(self) -> LocalModel:
        device = self.checkpoint.device
        # The models that share a GPU give back their states, and then divide what is left.
        neighbours = [engine for engine in _on_gpus if engine.checkpoint.device == device]
        for engine in neighbours:
            engine._start_again(engine._state_bytes)
        network = load_model(self.checkpoint, self._options)
        spare = memory.for_states(network)
        self._packed = self._packed and packing.can_pack(network)
        if self._packed:
            packing.pack(network, halve_vision=self.checkpoint.halve_vision)
        sharing = neighbours if network.config.is_encoder_decoder else [*neighbours, self]
        for engine in sharing:
            engine._start_again(int((engine._options.cache_gb or 0) * 1e9) or spare // len(sharing))
        if device.type == "cuda":
            _on_gpus.update(sharing)
        return LocalModel(network, self.prompter, self._options)

    def __call__(self, requests: list[Request]) -> list[Any]:
        """Return a reply or an error for some requests, and `Batcher.UNFINISHED` for the others."""
        _ = self.model
        started = time.perf_counter()
        try:
            with torch.inference_mode(), attention_for_any_shape(), quiet():
                replies = self._advance({id(request): request for request in requests})
        except BaseException as error:
            full = memory.ran_out(error)
            self._start_again(self._state_bytes // 2 if full else self._state_bytes)
            if full:
                raise MemoryError(
                    "The model ran out of memory. Try a smaller dtype, quantization or model."
                ) from None
            if not (self._packed and isinstance(error, RuntimeError)):
                raise
            # Some models read a layer's weight directly, which a packed one doesn't allow.
            self._packed, self._path, self.obstacles = False, None, {}
            del self.model
            return self(requests)
        if self._path:
            memory.release_freed()
        share = (time.perf_counter() - started) / len(requests)
        seconds = {id(request): self._seconds.get(id(request), 0) + share for request in requests}
        self._seconds = {key: seconds[key] for key in self._prompts}
        return [
            self._completed(request, reply, seconds[id(request)])
            if isinstance(reply := replies.get(id(request), Batcher.UNFINISHED), Reply)
            else reply
            for request in requests
        ]

    def _advance(self, requests: dict[int, Request]) -> dict[int, Reply | Exception]:
        replies: dict[int, Reply | Exception] = {}
        prompts = {key: prompt for key, prompt in self._prompts.items() if key in requests}
        calls: list[Call] = []
        new = [request for key, request in requests.items() if key not in prompts]
        self._see_images(new)
        for request in new:
            try:
                prompt = path.prepare(request) if (path := self._path_for(request)) else None
                ids = prompt.ids if prompt else self.model.prompter.whole_ids(request)
                self.model.check_length(len(ids))
            except ItemError as error:
                replies[id(request)] = error
            except ValueError as error:
                # A processor refuses some images, and that is no fault of the others in the batch.
                replies[id(request)] = ItemError(f"The model can't take this item: {error}")
            else:
                # A prompt of one token has no start to read ahead of its last.
                if prompt and len(ids) > 1:
                    prompts[id(request)] = prompt
                else:
                    calls.append((request, ids))
        replies |= {id(request): reply for request, reply in answer_by_generate(self.model, calls)}
        if self._path:
            finished = self._path.advance(list(prompts.values()))
            replies |= {id(prompt.request): reply for prompt, reply in finished.items()}
        self._prompts = {key: prompt for key, prompt in prompts.items() if key not in replies}
        return replies

    def _see_images(self, requests: list[Request]) -> None:
        """Run the vision tower on all new images at once. A faulty request fails later, alone."""
        sources = []
        for request in requests:
            with suppress(ItemError, ValueError):
                if request.images and (path := self._path_for(request)):
                    sources.append(path.source(request)[0])
        if self._path:
            self._path.openings.get_ahead(sources)

    def _path_for(self, request: Request) -> SharedPath | None:
        pictured = bool(request.images)
        if self.model.encoder_decoder:
            self.obstacles[pictured] = "it is an encoder-decoder model"
        if pictured not in self.obstacles:
            self.obstacles[pictured] = self._find_obstacle(request.images)
        return None if self.obstacles[pictured] else self._path

    def _find_obstacle(self, images: list[Image]) -> str | None:
        """Try the shared path, whose arguments a model may reject in any way."""
        # An image that the processor refuses raises here, and isn't held against the model.
        inputs = self.prompter.inputs(trial_request(images))
        try:
            self._path = self._path or SharedPath(self.model, self.batch_size, self._state_bytes)
            check_against_generate(self.model, self._path, images, inputs)
        except Unsupported as error:
            return str(error)
        except Exception as error:
            if isinstance(error, DebateError) or memory.ran_out(error):
                raise
            return f"a trial raised {error!r:.200}"
        return None

    def _start_again(self, state_bytes: int) -> None:
        self._state_bytes, self._prompts = state_bytes, {}
        if self._path:
            self._path.reset(state_bytes)

    def _completed(self, request: Request, reply: Reply, seconds: float) -> Reply:
        facts: dict[str, Any] = {"seconds": seconds}
        if misses_words(self.prompter.tokenizer, " ".join(m.text for m in request.messages)):
            facts |= {"note": UNKNOWN_SCRIPT, "unseen": True}
        return reply.model_copy(update=facts)
