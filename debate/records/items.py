"""What is debated, and what an input file says about it."""

import json
from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from debate.errors import UsageError
from debate.records.calls import Usage, digest
from debate.records.images import Image, spread_images
from debate.records.precedent import Precedent
from debate.records.result import Result
from debate.records.transcript import Turn

GOLD_PREFIX = "gold_"
"""A column whose name starts with this is exported, and never reaches a model."""


class Item(BaseModel):
    """What is debated. It has no gold label, so no prompt can leak one."""

    model_config = ConfigDict(frozen=True)

    id: str
    text: str = ""
    image: Image | None = None
    more_images: tuple[Image, ...] = ()
    context: dict[str, str] = Field(default_factory=dict)
    """What every speaker may read: a `caption`, and the columns that the task names."""
    options: dict[str, str] = Field(default_factory=dict)
    """For multiple choice: each label (A, B, ...) with its text."""
    evidence: dict[str, str] = Field(default_factory=dict)
    """Columns that only the agents that name them may read."""
    precedents: tuple[Precedent, ...] = ()
    """Other items that people have labelled, which every speaker is shown."""
    text_is_lettering: bool = False
    """Whether `text` is what its pictures say, so that their lettering need not be read."""

    _spread_images = model_validator(mode="before")(staticmethod(spread_images))

    @property
    def images(self) -> tuple[Image, ...]:
        """All of its pictures, in order. `image` is the first."""
        return (self.image, *self.more_images) if self.image else ()

    def with_images(self, images: Iterable[Image]) -> Self:
        """A copy with these pictures in place of its own."""
        return self.model_copy(update=spread_images({"images": images}))

    @property
    def media_digest(self) -> str | None:
        """One hash for all of its pictures. For a single one, it is that picture's."""
        hashes = [image.sha256 for image in self.images]
        return digest(hashes) if self.more_images else next(iter(hashes), None)


class Example(BaseModel):
    """An item with its gold label. Only training and evaluation see one."""

    model_config = ConfigDict(frozen=True)

    item: Item
    gold: str | None = None
    references: tuple[str, ...] = ()
    """Reasons that people wrote for the gold label."""
    targets: tuple[str, ...] = ()
    turns: tuple[Turn, ...] = ()
    """What a judge may see of its stored debate."""
    probabilities: dict[str, float] | None = None
    """An earlier judge's verdict on `turns`."""


class Row(BaseModel):
    """One row of input, whatever its file format and column names were."""

    model_config = ConfigDict(frozen=True)

    id: str
    text: str = ""
    image: str | None = None
    """An absolute path. The file may be missing, which fails this item alone."""
    more_images: tuple[str, ...] = ()
    gold: str | None = None
    """The input's label, as the input spells it."""
    references: tuple[str, ...] = ()
    """Gold reasons, for training and scoring explanations."""
    targets: tuple[str, ...] = ()
    """The gold names of the groups that it attacks."""
    context: dict[str, str] = Field(default_factory=dict)
    options: dict[str, str] = Field(default_factory=dict)
    turns: tuple[Turn, ...] | None = None
    """A finished debate, which is judged and not held again."""
    probabilities: dict[str, float] | None = None
    """An earlier judge's verdict on `turns`."""
    usage: Usage | None = None
    """What `turns` cost."""
    columns: dict[str, Any] = Field(default_factory=dict)
    """The other columns, which pass through to export."""
    problem: str | None = None
    """Why this row can't be debated, if its reader knows."""
    problem_field: str | None = None
    """The field that `problem` is about."""
    text_is_lettering: bool = False
    """Whether `text` is what its pictures say, so that their lettering need not be read."""
    earlier: dict[str, Result] = Field(default_factory=dict)
    """What another run made of it, by the name of the task. Such a row is never debated."""
    numbered: bool = Field(default=False, exclude=True)
    """Whether its id is only its row number. A rerun then finds it by its content."""
    verdict: Result | None = Field(default=None, exclude=True)
    """What an export says that its run decided. It is for scoring, and is never stored."""
    task: str | None = Field(default=None, exclude=True)
    """The name of the task that `verdict` answers."""

    _spread_images = model_validator(mode="before")(staticmethod(spread_images))

    @property
    def images(self) -> tuple[str, ...]:
        """All of its pictures, in order. `image` is the first."""
        return (self.image, *self.more_images) if self.image else ()

    def with_images(self, images: Iterable[str]) -> Self:
        """A copy with these pictures in place of its own."""
        return self.model_copy(update=spread_images({"images": images}))

    def with_earlier(self, earlier: dict[str, Result]) -> Self:
        """A copy that brings these results, in place of any debate of its own."""
        # Erasing looks for precedents in results, so a row must hold none.
        bare = {name: each.model_copy(update={"precedents": ()}) for name, each in earlier.items()}
        return self.model_copy(update={"turns": None, "earlier": bare})

    def enriched(self, result: Result) -> Self:
        """The row with the text and context that its run's enrichers gave it."""
        text = self.text if result.text is None else result.text
        return self.model_copy(update={"text": text, "context": self.context | result.context})

    def values(self, names: Iterable[str], *, keep_empty: bool = False) -> dict[str, str]:
        """Some of the other columns as text for a model to read. Gold ones are refused."""
        found = {}
        for name in names:
            if name.casefold().startswith(GOLD_PREFIX):
                raise UsageError(
                    f"The config names the column '{name}', but no model may see one that starts "
                    f"with {GOLD_PREFIX}. Leave it out, or rename it if it holds no answers."
                )
            if (text := self.value(name, keep_empty=keep_empty)) is not None:
                found[name] = text
        return found

    def value(self, name: str, *, keep_empty: bool = False) -> str | None:
        """One of the other columns as text, whatever its letter case."""
        for column, value in self.columns.items():
            if column.casefold() == name.casefold() and (keep_empty or value not in (None, "")):
                return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return None
