"""A loaded model, with what both paths need to know about it."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from debate import ItemError, Request
from debate_transformers.options import ModelOptions
from debate_transformers.prompting import Prompter
from debate_transformers.writing import Style, Writer

# For models with relative positions, whose attention still grows with the square of the length.
CONTEXT_WITHOUT_LIMIT = 4096


def context_of(config: Any, options: ModelOptions) -> int:
    own_limit = getattr(config.get_text_config(), "max_position_embeddings", None)
    return options.context or own_limit or CONTEXT_WITHOUT_LIMIT


def map_tensors(value: Any, change: Any) -> Any:
    """Change each tensor in nested lists, dicts and model outputs."""
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, dict):
        return type(value)(**{name: map_tensors(part, change) for name, part in value.items()})
    if type(value) in (list, tuple):
        return [map_tensors(part, change) for part in value]
    return value


class LocalModel:
    def __init__(self, network: Any, prompter: Prompter, options: ModelOptions) -> None:
        self.network = network
        self.prompter = prompter
        self.encoder_decoder = bool(network.config.is_encoder_decoder)
        tokenizer, generation = prompter.tokenizer, network.generation_config
        ends = generation.eos_token_id
        ends = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
        penalty = options.repetition_penalty or generation.repetition_penalty or 1
        self.style = Style(tokenizer, ends, penalty, context_of(network.config, options))
        self.pad_id: int = min(ends, default=0)
        self._device, self._dtype = network.device, network.dtype

    def on_device(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Move a pass's inputs to the model's device, and give real numbers its precision."""

        def move(tensor: Tensor) -> Tensor:
            return tensor.to(self._device, self._dtype if tensor.is_floating_point() else None)

        return dict(map_tensors(dict(inputs), move))

    def check_length(self, tokens: int) -> None:
        if tokens >= self.style.context:
            raise ItemError(
                f"The prompt has {tokens:,} tokens, over the model's context of "
                f"{self.style.context:,}. Shorten the item, or use fewer rounds or a larger model."
            )

    def writer(self, request: Request, prompt: list[int]) -> Writer:
        if self.encoder_decoder:
            # An encoder's input is no part of the decoder's sequence.
            prompt = [self.network.generation_config.decoder_start_token_id or 0]
        return Writer(request, prompt, self.style)
