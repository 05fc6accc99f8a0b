"""The conformance suite fails a backend that breaks the contract."""

import pytest

from debate import FunctionBackend, Reply
from debate.testing import BackendConformance


@pytest.mark.parametrize(
    ("check", "reply", "arguments"),
    [
        ("replies_with_text_and_honest_usage", Reply(text="Hi", input_tokens=0), []),
        ("keeps_to_max_tokens_and_says_so", Reply(text="one two three"), []),
        ("reads_the_whole_conversation", Reply(text="Hi", input_tokens=5), []),
        ("never_cuts_a_long_prompt_silently", Reply(text="Hi", input_tokens=5), []),
        ("continues_a_prefill_without_repeating_it", Reply(text="as far as I know"), []),
        ("scores_every_label_or_none", Reply(scores={"yes": -1}), [("yes", "no")]),
    ],
)
def test_a_planted_fault_is_caught(check, reply, arguments):
    backend = FunctionBackend(function=lambda request: reply, prefill=True)
    with pytest.raises(AssertionError):
        getattr(BackendConformance(), f"test_{check}")(backend, *arguments)
