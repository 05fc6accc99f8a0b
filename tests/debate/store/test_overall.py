import pytest

import debate
from debate.records.result import Result
from debate.store.overall import overall_result


@pytest.mark.parametrize(("label", "explanation"), [("allowed", "Fine."), ("prohibited", None)])
def test_a_post_that_was_debated_for_one_rule_is_not_called_triaged(label, explanation):
    triaged = Result(
        status="decided",
        label=label,
        probabilities={"allowed": 0.5, "prohibited": 0.5},
        route="triaged",
        reason="Triage decided it, with no debate.",
    )
    debated = Result(status="decided", label="allowed", turns=(), explanation="Fine.")
    whole = overall_result(
        debate.load_task({"extends": "moderation", "policy": "Be kind."}), [triaged, debated]
    )
    assert (whole.label, whole.explanation) == (label, explanation)
    assert (whole.route, whole.reason) == (None, None)
