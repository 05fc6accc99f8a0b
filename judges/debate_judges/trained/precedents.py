"""The training items that are most like an item, with their reasons."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from pydantic import BaseModel

from debate import Example, Item
from debate_judges.trained.retrieval import WordIndex, nearest

PRECEDENTS_FILE = "precedents.json"
SPELLING_WEIGHT = 2


class Precedents(BaseModel):
    """An item is looked up by its own words alone, so no gold field can steer the search."""

    descriptions: list[str]
    reasons: list[str]
    ids: list[str]
    texts: list[str]
    spelling_weight: float = 0
    """How much shared runs of letters in the texts count, beside shared words in the whole."""

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Precedents":
        texts = [example.item.text for example in examples]
        return cls(
            descriptions=[_description(example.item) for example in examples],
            reasons=[example.references[0] for example in examples],
            ids=[example.item.id for example in examples],
            texts=texts,
            spelling_weight=SPELLING_WEIGHT * any(map(str.strip, texts)),
        )

    def similar(self, item: Item, count: int) -> list[str]:
        """The nearest reasons, leaving out the item itself and any copy of it."""
        description = _description(item)
        likeness = self._words.likeness([description])[0]
        if self.spelling_weight:
            likeness += self.spelling_weight * self._spellings.likeness([item.text])[0]
        others = (
            self.reasons[n]
            for n in nearest(likeness)
            if (self.ids[n], self.texts[n]) != (item.id, item.text)
            and self.descriptions[n] != description
        )
        return list(islice(others, count))

    @cached_property
    def _words(self) -> WordIndex:
        return WordIndex(self.descriptions, token_pattern=r"\w+|^$")

    @cached_property
    def _spellings(self) -> WordIndex:
        return WordIndex(self.texts, analyzer="char_wb", ngram_range=(3, 5))


def _description(item: Item) -> str:
    return " ".join([item.text, item.context.get("caption", ""), *item.evidence.values()]).strip()
