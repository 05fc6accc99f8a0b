"""The `transformers` backend. Importing this loads no torch."""

from typing import TYPE_CHECKING

from pydantic import Field, PositiveFloat, PositiveInt, PrivateAttr

from debate import (
    Backend,
    Batcher,
    Capabilities,
    Operational,
    Pretrained,
    Reply,
    Request,
    needs_extra,
)
from debate_transformers.options import ModelOptions

if TYPE_CHECKING:
    from debate_transformers.engine import Engine


class TransformersBackend(ModelOptions, Backend):
    """An image-text, chat or sequence-to-sequence model in this process."""

    model: Pretrained[str] = Field(min_length=1)
    # The batcher does the limiting, and a call may wait long for its batch.
    concurrency: Operational[PositiveInt] = 4096
    timeout: Operational[PositiveFloat | None] = None

    _engine: "Engine | None" = PrivateAttr(None)
    _batcher: Batcher[Request, Reply] | None = PrivateAttr(None)

    async def start(self) -> Capabilities:
        with needs_extra("local"):
            from debate_transformers.engine import Engine
            from debate_transformers.loading import find_checkpoint

        checkpoint = find_checkpoint(self)
        self._engine = Engine(checkpoint, self)
        # A small model's decoding step takes a GPU no longer for 256 rows than for one.
        batch_size = self.batch_size or (256 if checkpoint.device.type == "cuda" else 64)
        self._batcher = Batcher(self._engine, batch_size)
        return Capabilities(
            images=checkpoint.takes_images,
            scores=True,
            prefill=not checkpoint.config.is_encoder_decoder,
            revision=f"{checkpoint.revision} in {checkpoint.precision}",
            # Two debaters an item fill one batch, and no more prefixes than that need keeping.
            items_at_once=max(1, batch_size // 2),
        )

    async def complete(self, request: Request) -> Reply:
        assert self._batcher is not None, "start() comes first"
        return await self._batcher(request)

    def list_price(self, input_tokens: int, output_tokens: int) -> float:
        return 0

    async def close(self) -> None:
        if self._batcher is not None:
            await self._batcher.close()
        self._engine = self._batcher = None
