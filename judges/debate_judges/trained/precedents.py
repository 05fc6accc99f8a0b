"""The training items that are most like an item, with their reasons."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from pydantic import BaseModel

from debate import Example, Item
from debate_judges.trained.retrieval import WordIndex, nearest

PRECEDENTS_FILE = "precedents.json"


class Precedents(BaseModel):
    """An item is looked up by its own words alone, so no gold field can steer the search."""

    descriptions: list[str]
    reasons: list[str]
    ids: list[str]
    texts: list[str]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Precedents":
        return cls(
            descriptions=[_description(example.item) for example in examples],
            reasons=[example.references[0] for example in examples],
            ids=[example.item.id for example in examples],
            texts=[example.item.text for example in examples],
        )

    def similar(self, item: Item, count: int) -> list[str]:
        """The nearest reasons, leaving out the item itself and any copy of it."""
        description = _description(item)
        others = (
            self.reasons[n]
            for n in nearest(self._index.likeness([description])[0])
            if (self.ids[n], self.texts[n]) != (item.id, item.text)
            and self.descriptions[n] != description
        )
        return list(islice(others, count))

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex(self.descriptions)


def _description(item: Item) -> str:
    return " ".join([item.text, item.context.get("caption", ""), *item.evidence.values()]).strip()
