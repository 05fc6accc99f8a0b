"""A loaded model, with what every path needs to know about it."""

from typing import Any

from debate import ItemError, Request
from debate_transformers.prompting import Prompter
from debate_transformers.writing import Style, Writer

# For models with relative positions, whose attention still grows with the square of the length.
CONTEXT_WITHOUT_LIMIT = 4096


class LocalModel:
    def __init__(
        self,
        network: Any,
        processor: Any,
        *,
        context: int | None = None,
        repetition_penalty: float | None = None,
    ) -> None:
        self.network = network
        self.encoder_decoder = bool(network.config.is_encoder_decoder)
        self.prompter = Prompter(processor, encoder_decoder=self.encoder_decoder)
        tokenizer, generation = self.prompter.tokenizer, network.generation_config
        ends = generation.eos_token_id
        ends = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
        own_limit = getattr(network.config.get_text_config(), "max_position_embeddings", None)
        self.style = Style(
            tokenizer=tokenizer,
            end_ids=frozenset(ends),
            repetition_penalty=repetition_penalty or generation.repetition_penalty or 1,
            context=context or own_limit or CONTEXT_WITHOUT_LIMIT,
        )
        self.pad_id: int = min(ends, default=0)

    def check_length(self, tokens: int) -> None:
        if tokens >= self.style.context:
            raise ItemError(
                f"The prompt has {tokens:,} tokens, over the model's context of "
                f"{self.style.context:,}. Shorten the item, or use fewer rounds or a larger model."
            )

    def writer(self, request: Request, prompt: list[int]) -> Writer:
        # An encoder's input is no part of the decoder's sequence.
        own = [] if self.encoder_decoder else prompt
        return Writer(request, own, self.style, self.style.context - len(own))
