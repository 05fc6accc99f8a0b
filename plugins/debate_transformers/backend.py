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
from debate_transformers.installation import check_installation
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
        check_installation()
        with needs_extra("local"):
            from debate_transformers.engine import Engine
            from debate_transformers.loading import find_checkpoint

        checkpoint = find_checkpoint(self)
        engine = self._engine = Engine(checkpoint, self)
        self._batcher = Batcher(engine, engine.batch_size)
        return Capabilities(
            images=checkpoint.takes_images,
            scores=True,
            prefill=not checkpoint.config.is_encoder_decoder,
            revision=f"{checkpoint.revision} in {checkpoint.precision}",
            # Two debaters an item fill one batch, and no more prefixes than that need keeping.
            items_at_once=max(1, engine.batch_size // 2),
            max_images=engine.max_images,
            context=engine.prompt_tokens,
            quantization=(self.quantization or {}).get("quant_method"),
        )

    async def complete(self, request: Request) -> Reply:
        assert self._batcher is not None, "start() comes first"
        return await self._batcher(request)

    def report(self) -> str | None:
        obstacles = self._engine.obstacles if self._engine else {}
        if len(set(obstacles.values())) == 2:
            pictured, plain = _path(obstacles[True]), _path(obstacles[False])
            return f"With images, it took {pictured}. Without, it took {plain}."
        return next((f"It took {_path(obstacle)}." for obstacle in obstacles.values()), None)

    def list_price(self, input_tokens: int, output_tokens: int) -> float:
        return 0

    async def close(self) -> None:
        if self._batcher is not None:
            await self._batcher.close()
        self._engine = self._batcher = None


def _path(obstacle: str | None) -> str:
    if obstacle:
        return f"padded batches of `generate`, because {obstacle}"
    return "the shared path, which batches calls and reuses prefixes, because a trial of it passed"
