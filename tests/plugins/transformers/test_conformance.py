import pytest

from debate.testing import BackendConformance
from debate_transformers.backend import TransformersBackend


class TestTinyLlava(BackendConformance):
    @pytest.fixture
    def backend(self, tiny_llava):
        return TransformersBackend(model=str(tiny_llava))
