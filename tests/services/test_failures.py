import time
from email.utils import formatdate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from debate import DebateError, status_error
from debate.util.retries import retry_after


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after": "2.5"}, 2.5),
        ({"retry-after": "-3"}, 0),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "soon"}, None),
        ({}, None),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers) == seconds


def test_retry_after_may_be_a_date(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1e9)
    assert retry_after({"retry-after": formatdate(1e9 + 30, usegmt=True)}) == 30


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.integers(300, 599),
    st.text() | st.sampled_from(["[]", '{"error": 1}', '{"error": {"message": 1}}', "[" * 9999]),
    st.text(),
)
def test_any_error_body_gives_an_error_that_names_the_status(status, body, wait):
    error = status_error(status, body, {"retry-after": wait})
    assert isinstance(error, DebateError)
    assert f"HTTP {status}" in str(error)
