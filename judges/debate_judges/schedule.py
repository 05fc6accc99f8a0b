"""The options of gradient training, which the fusion judge and the reason writer share."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from debate import Later, Options


class Schedule(Options):
    """AdamW, with a linear warm-up and decay. The epoch that validates best is kept."""

    epochs: PositiveInt = 5
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 3e-4
    warmup: float = Field(default=0.1, ge=0, lt=1)
    """A share of all the steps."""
    weight_decay: NonNegativeFloat = 0.01
    patience: PositiveInt = 3
    """It stops after this many epochs without a better validation score."""
    average: Later[float] = Field(default=0, ge=0, le=1)
    """Keep the mean weights of this last share of the steps, in place of the best epoch's."""
    dropout: bool = True
    train_embeddings: bool = True
    mixed_precision: bool = True
    """Bfloat16, on the GPUs and CPUs that have it."""
