"""A loaded model, with what every path needs to know about it."""

from collections.abc import Iterator
from typing import Any, TypeVar

from debate import ItemError, Request
from debate_transformers.prompting import Prompter
from debate_transformers.writing import Style, Writer

T = TypeVar("T")

# For models with relative positions, whose attention still grows with the square of the length.
CONTEXT_WITHOUT_LIMIT = 4096
TOKENS_A_PASS = 1536
MAX_PADDING = 0.1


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


def by_length(rows: list[tuple[int, T]], most_tokens: int = TOKENS_A_PASS) -> Iterator[list[T]]:
    """Groups for one forward pass each: of a bounded size, and with little padding."""
    group: list[T] = []
    tokens = 0
    for length, row in sorted(rows, key=lambda pair: pair[0]):
        padded = length * (len(group) + 1)
        # Some padding is cheaper than another pass over the weights.
        wasteful = padded - tokens - length > max(48, MAX_PADDING * padded)
        if group and (padded > most_tokens or wasteful):
            yield group
            group, tokens = [], 0
        group.append(row)
        tokens += length
    if group:
        yield group
