"""The conformance suite fails a backend that breaks the contract."""

import pytest

from debate import Capabilities, FunctionBackend, Reply
from debate.testing import BackendConformance


class Able(FunctionBackend):
    async def start(self):
        return Capabilities(prefill=True, tools=True, max_images=2)


@pytest.mark.parametrize(
    ("check", "reply", "arguments"),
    [
        ("replies_with_text_and_honest_usage", Reply(text="Hi", input_tokens=0), []),
        ("keeps_to_max_tokens_and_says_so", Reply(text="one two three"), []),
        ("reads_the_whole_conversation", Reply(text="Hi", input_tokens=5), []),
        ("never_cuts_a_long_prompt_silently", Reply(text="Hi", input_tokens=5), []),
        ("continues_a_prefill_without_repeating_it", Reply(text="as far as I know"), []),
        ("takes_control_tokens_as_text", Reply(text="Hi", input_tokens=5), []),
        ("offers_tools_to_the_model", Reply(text="Hi", input_tokens=5), []),
        ("shows_a_tools_result_to_the_model", Reply(text="Hi", input_tokens=5), []),
        ("scores_every_label_or_none", Reply(scores={"yes": -1}), [("yes", "no")]),
    ],
)
def test_a_planted_fault_is_caught(check, reply, arguments):
    backend = Able(function=lambda request: reply)
    with pytest.raises(AssertionError):
        getattr(BackendConformance(), f"test_{check}")(backend, *arguments)


def test_a_dropped_second_image_is_caught(tmp_path):
    backend = Able(function=lambda asked: Reply(text="Red", input_tokens=1 + bool(asked.images)))
    BackendConformance().test_shows_the_image_to_the_model(backend, tmp_path, 1)
    with pytest.raises(AssertionError, match="an image was dropped"):
        BackendConformance().test_shows_the_image_to_the_model(backend, tmp_path, 2)


@pytest.mark.parametrize(
    "check",
    [
        "reads_the_whole_conversation",
        "continues_a_prefill_without_repeating_it",
        "takes_control_tokens_as_text",
        "never_cuts_a_long_prompt_silently",
        "offers_tools_to_the_model",
        "describes_itself_without_secrets",
    ],
)
def test_a_check_that_could_not_fail_is_skipped(check):
    with pytest.raises(pytest.skip.Exception, match=r"counts no tokens|lists no secrets"):
        getattr(BackendConformance(), f"test_{check}")(Able(function=lambda request: "Hi"))
