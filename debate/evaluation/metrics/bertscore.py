"""BERTScore: how close in meaning explanations are to their references."""

from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from debate.errors import UsageError, needs_extra

SCORES = ("bertscore_precision", "bertscore_recall", "bertscore_f1")
BATCH_SIZE = 16


def bertscore(
    explanations: Sequence[str], references: Sequence[Sequence[str]], model: str
) -> NDArray[Any]:
    """A row of `SCORES` for each explanation, in lower case, against its closest reference.

    They are rescaled so that an unrelated sentence scores about 0, which an empty one is given.
    """
    scorer, scores = _scorer(model), np.zeros((len(explanations), len(SCORES)))
    if written := [n for n, text in enumerate(explanations) if text.strip()]:
        found = scorer.score(
            [explanations[n].lower() for n in written],
            [[reference.lower() for reference in references[n]] for n in written],
            batch_size=BATCH_SIZE,
        )
        scores[written] = np.column_stack([column.numpy() for column in found])
    return scores


def _scorer(model: str) -> Any:
    with needs_extra("bertscore"):
        import bert_score

    # Its layers and baselines are listed by the names that models had before they had owners.
    folder = Path(bert_score.__file__).parent / "rescale_baseline" / "en"
    known = {file.relative_to(folder).as_posix()[:-4]: file for file in folder.rglob("*.tsv")}
    name = model if model in known else PurePath(model).name
    if name not in known:
        raise UsageError(
            f"BERTScore has no baseline for '{model}'. Name one of these, or a folder of the same "
            f"name: {', '.join(sorted(known))}."
        )
    try:
        scorer = bert_score.BERTScorer(
            model_type=model,
            num_layers=bert_score.utils.model2layers[name],
            lang="en",
            rescale_with_baseline=True,
            baseline_path=str(known[name]),
        )
    except (OSError, ValueError) as error:
        raise UsageError(f"BERTScore can't load '{model}'. Check its name. ({error})") from error
    # The baselines assume a space before the first word. bert-score asks for it on each call,
    # where transformers 5 no longer listens.
    scorer._tokenizer = scorer._tokenizer.from_pretrained(model, add_prefix_space=True)
    return scorer
