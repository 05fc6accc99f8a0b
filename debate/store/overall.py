"""A post's one outcome under a policy, from its outcome under each rule."""

from collections.abc import Iterable, Sequence

from debate.records.calls import Usage
from debate.records.result import Result
from debate.tasks.task import Task

# A post that breaks no rule is only as settled as its least settled rule.
_LEAST_SETTLED_FIRST = ("failed", "pending", "refused", "undecided", "decided")


def overall_label(policy: Task, labels: Iterable[str | None]) -> str | None:
    """A post is flagged if any rule is broken, and cleared only if every rule is kept."""
    found = set(labels)
    return policy.flagged if policy.flagged in found else found.pop() if len(found) == 1 else None


def overall_result(policy: Task, results: Sequence[Result]) -> Result:
    """Join the rules' results. The probability of harm is that of the likeliest rule."""
    flagged = str(policy.flagged)

    def harm(result: Result) -> float:
        return (result.probabilities or {}).get(flagged, 0)

    broken = [result for result in results if result.label == flagged]
    telling = min(
        broken or results,
        key=lambda r: (_LEAST_SETTLED_FIRST.index(r.status), r.route == "triaged", -harm(r)),
    )
    explanations = dict.fromkeys(result.explanation for result in broken or [telling])
    scored = all(result.probabilities for result in results)
    whole = {
        "probabilities": max(results, key=harm).probabilities if scored else None,
        "explanation": " ".join(filter(None, explanations)) or None,
        "turns": next((result.turns for result in results if result.turns is not None), None),
        "usage": sum((result.usage for result in results), Usage()),
    }
    if telling.route == "triaged" and whole["turns"] is not None:
        # Triage decided this rule, but the post was debated for another.
        whole |= {"route": None, "reason": None}
    return telling.model_copy(update=whole)
