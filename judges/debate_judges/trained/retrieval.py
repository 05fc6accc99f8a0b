"""Finding the known items that are most like another, by their words or their frozen features."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np


class WordIndex:
    """Compares texts by the cosine of their TF-IDF vectors. `settings` go to scikit-learn."""

    def __init__(self, texts: Sequence[str], **settings: Any) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._vectorizer = TfidfVectorizer(sublinear_tf=True, **settings)
        self._by_word = self._vectorizer.fit_transform(texts).T.tocsr()

    def likeness(self, texts: Sequence[str]) -> Any:
        """Return a matrix with a row for each of these texts, and a column for each known one."""
        return (self._vectorizer.transform(texts) @ self._by_word).toarray()


def nearest(likeness: Any) -> Iterator[int]:
    """Yield the numbers of the known items from the most alike, and none that shares nothing."""
    alike = np.flatnonzero(likeness > 0)
    return map(int, alike[np.argsort(-likeness[alike], kind="stable")])
