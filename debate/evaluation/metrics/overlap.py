"""How far explanations share their words with reference reasons: BLEU and ROUGE-L."""

import re
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from debate.errors import UsageError, needs_extra

ORDERS = (1, 2, 3, 4)
# WMT's "13a" tokens, which HatReD's figures use: punctuation stands alone, except an apostrophe,
# a hyphen that follows no digit, and a point or comma inside a number.
_TOKEN = re.compile(r"(?:[^\s!-&(-/:-@\[-`{-~]|(?<![0-9])-|(?<=[0-9])[.,](?=[0-9]))+|\S")


def overlap_scores(
    explanations: Sequence[str], references: Sequence[Sequence[str]]
) -> dict[str, float]:
    """`bleu`, `rouge_l` and `harmonic_mean`, given each explanation's references.

    A missing explanation is an empty string.
    """
    return Overlap(explanations, references).scores()


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


class Overlap:
    """Explanations, each matched with its references."""

    def __init__(self, explanations: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        with needs_extra("text-metrics"):
            from rouge_score.rouge_scorer import RougeScorer

        if len(explanations) != len(references) or not len(references):
            raise UsageError(
                f"There are {len(explanations):,} explanations and {len(references):,} lists of "
                "references. Give at least one explanation, and a list for each."
            )
        if any(isinstance(each, str) or not len(each) for each in references):
            raise UsageError("Give each explanation a list of at least one reference.")
        self._texts = list(map(tokens, explanations))
        self._references = [list(map(tokens, each)) for each in references]
        scorer = RougeScorer(["rougeL"])
        pairs = zip(references, explanations, strict=True)
        self._rouge = np.array([scorer.score_multi(*pair)["rougeL"].fmeasure for pair in pairs])

    def scores(self) -> dict[str, float]:
        from nltk.translate.bleu_score import corpus_bleu

        # Where no 4-gram matches, NLTK warns and gives a tiny number in place of 0.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            bleu = round(corpus_bleu(self._references, self._texts), 15)
        return {name: float(value) for name, value in _named(bleu, self._rouge.mean()).items()}

    def resampled(self, counts: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """The scores for each row of `counts`, which says how often each item was drawn."""
        matched, total, lengths = np.split(counts @ self._tallies, [len(ORDERS), -2], axis=1)
        brevity = np.exp(np.minimum(0, 1 - lengths[:, 1] / np.maximum(lengths[:, 0], 1)))
        bleu = brevity * (matched / total).prod(axis=1) ** (1 / len(ORDERS))
        return _named(bleu, counts @ self._rouge / len(self._rouge))

    @cached_property
    def _tallies(self) -> NDArray[Any]:
        """What corpus BLEU sums over items. Calling NLTK for each draw would take minutes."""
        from nltk.translate.bleu_score import closest_ref_length, modified_precision

        rows = []
        for references, text in zip(self._references, self._texts, strict=True):
            shares = [modified_precision(references, text, order) for order in ORDERS]
            counts = [share.numerator for share in shares] + [share.denominator for share in shares]
            rows.append([*counts, len(text), closest_ref_length(references, len(text))])
        return np.array(rows)


def _named(bleu: Any, rouge: Any) -> dict[str, Any]:
    harmonic = 2 * bleu * rouge / np.maximum(bleu + rouge, np.finfo(float).tiny)
    return {"bleu": bleu, "rouge_l": rouge, "harmonic_mean": harmonic}
