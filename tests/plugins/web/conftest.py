import pytest

from tests.debate.harness import in_an_empty_folder as in_an_empty_folder


@pytest.fixture(autouse=True)
def _no_token(monkeypatch):
    monkeypatch.delenv("DEBATE_TOKEN", raising=False)
