"""How a local model is loaded and run."""

from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from debate import Operational, Options


class ModelOptions(Options):
    """The `transformers` backend's own options."""

    model: str = Field(min_length=1)
    """A name on the Hugging Face hub, or a folder."""
    revision: str | None = None
    device: Operational[str | None] = None
    """Such as `cpu`, `cuda:1` or `mps`. None is the best one here."""
    device_map: Operational[str | dict[str, str | int] | None] = None
    dtype: Literal["auto", "float32", "float16", "bfloat16"] | None = None
    """None is `auto` on a GPU. On a CPU it is float32, with a bfloat16 vision tower if native."""
    quantization: dict[str, Any] | None = None
    """A transformers quantisation config, with its `quant_method`."""
    processor: dict[str, Any] = {}
    """Settings of the image processor, such as `do_image_splitting`."""
    repetition_penalty: PositiveFloat | None = None
    """None is the model's own."""
    context: PositiveInt | None = None
    """The most tokens in a prompt and its reply. None is the model's own limit."""
    batch_size: Operational[PositiveInt | None] = None
    """Calls in a batch. None is 64, or 256 on CUDA."""
    cache_gb: Operational[PositiveFloat | None] = None
    """Memory for running calls' states and for prefixes. None is 1.5, or most of a GPU's spare."""
