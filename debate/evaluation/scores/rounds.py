"""How answers changed from round to round."""

from pydantic import BaseModel

from debate.evaluation.systems.entries import Answer, Entry


class RoundScore(BaseModel):
    """The answers after one round. The changes are counts of items, since the round before."""

    round: int
    accuracy: float | None
    coverage: float
    right_to_wrong: int
    right_to_undecided: int
    wrong_to_right: int


def score_rounds(entries: list[Entry]) -> tuple[list[RoundScore], float | None]:
    """Each round's score, and the share of once-right items that end on a wrong answer."""
    numbers = sorted({number for entry in entries for number in entry.rounds or ()})
    if len(numbers) < 2:
        return [], None
    before = [Answer(correct=False)] * len(entries)
    once_right = [False] * len(entries)
    scores = []
    for number in numbers:
        # A debate that ended early keeps its last answer.
        now = [(e.rounds or {}).get(number, last) for e, last in zip(entries, before, strict=True)]
        pairs = list(zip(before, now, strict=True))
        graded = [answer.correct for answer in now if answer.correct is not None]
        scores.append(
            RoundScore(
                round=number,
                accuracy=sum(graded) / len(graded) if graded else None,
                coverage=sum(answer.label is not None for answer in now) / len(now),
                right_to_wrong=sum(bool(old.correct) and _wrong(new) for old, new in pairs),
                right_to_undecided=sum(bool(a.correct) and b.label is None for a, b in pairs),
                wrong_to_right=sum(_wrong(old) and bool(new.correct) for old, new in pairs),
            )
        )
        once_right = [was or bool(a.correct) for was, a in zip(once_right, before, strict=True)]
        before = now
    lost = [_wrong(answer) for was, answer in zip(once_right, before, strict=True) if was]
    return scores, sum(lost) / len(lost) if lost else None


def _wrong(answer: Answer) -> bool:
    return answer.label is not None and answer.correct is False
