"""From what a model answered in each order, or its probabilities, to a verdict."""

from statistics import fmean

from debate import Answered, Case, UsageError, Verdict, most_probable, softmax, suggest

Threshold = float | dict[str, float] | None

MAX_SCORE_GAP = 0.25
"""The share of a scale by which two orders' scores may differ, and still be averaged."""


def agreed_verdict(case: Case, answers: list[Answered], threshold: Threshold) -> Verdict:
    """Decide for the label that every order states, with probabilities if the service gave them."""
    probabilities = _mean_probabilities(case.labels, answers)
    known = Verdict(probabilities=probabilities, rationale=answers[0].rationale)

    def verdict(**fields: object) -> Verdict:
        return known.model_copy(update=fields)

    if missing := next((answer for answer in answers if answer.label is None), None):
        return verdict(doubt=missing.doubt, reason=_why_no_label(missing))
    stated = [str(answer.label) for answer in answers]
    if not _agree(case, stated):
        return verdict(
            doubt="order", reason="The judge's answer changed with the order of the sides."
        )
    label = max(stated, key=lambda each: (probabilities or {}).get(each, 0))
    if needed := _needed(threshold, label, case.labels):
        if probabilities is None:
            reason = f"It says {label}, with no probability to set against the threshold."
            return verdict(doubt="unscored", reason=reason)
        if probabilities[label] < needed:
            reason = (
                f"It leans {label} at {probabilities[label]:.0%}, and deciding takes {needed:.0%}."
            )
            return verdict(doubt="close", reason=reason)
    unweighted = case.task.scale and probabilities is None
    return verdict(label=label, score=fmean(map(float, stated)) if unweighted else None)


def likeliest(probabilities: dict[str, float], threshold: Threshold) -> Verdict:
    """Decide for the most probable label, if it reaches its threshold."""
    needed = _needed(threshold, most_probable(probabilities) or "", tuple(probabilities))
    return Verdict.from_probabilities(probabilities, needed)


def _agree(case: Case, stated: list[str]) -> bool:
    if case.task.scale:
        (low, high), scores = case.task.scale, list(map(float, stated))
        return max(scores) - min(scores) <= MAX_SCORE_GAP * (high - low)
    first = stated[0]
    return all(other == first or case.task.same_answer(other, first, case.item) for other in stated)


def _mean_probabilities(
    labels: tuple[str, ...], answers: list[Answered]
) -> dict[str, float] | None:
    given = [answer.reply.scores or {} for answer in answers]
    if not labels or any(set(labels) - scores.keys() for scores in given):
        return None
    each = [softmax({label: max(scores[label], -700) for label in labels}) for scores in given]
    return {label: fmean(probabilities[label] for probabilities in each) for label in labels}


def _why_no_label(answer: Answered) -> str:
    if answer.doubt == "unsure":
        return "The judge can't tell."
    if answer.doubt == "cut":
        return "The judge reached its token cap before it gave a label. Raise judge.max_tokens."
    said = " ".join(answer.reply.text.split())[:200]
    return f"The judge gave no label, even when it was asked again: {said}"


def _needed(threshold: Threshold, label: str, labels: tuple[str, ...]) -> float:
    if not isinstance(threshold, dict):
        return threshold or 0
    for name in threshold.keys() - set(labels):
        raise UsageError(
            f"judge.threshold names '{name}', which is no label. {suggest(name, labels)}"
        )
    return threshold.get(label, 0)
