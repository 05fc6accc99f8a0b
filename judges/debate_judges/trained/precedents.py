"""The training items that are most like an item, with their reasons."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel

from debate import Example, Item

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
        vectorizer, index = self._index
        description = _description(item)
        likeness = index @ vectorizer.transform([description]).toarray()[0]
        found: list[str] = []
        for n in np.argsort(-likeness, kind="stable"):
            if len(found) == count or not likeness[n]:
                break
            itself = (self.ids[n], self.texts[n]) == (item.id, item.text)
            if not itself and self.descriptions[n] != description:
                found.append(self.reasons[n])
        return found

    @cached_property
    def _index(self) -> tuple[Any, Any]:
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectorizer = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+|^$")
        return vectorizer, vectorizer.fit_transform(self.descriptions)


def _description(item: Item) -> str:
    return " ".join([item.text, item.context.get("caption", ""), *item.evidence.values()]).strip()
