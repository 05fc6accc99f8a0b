import sys

import pytest

import debate


@pytest.fixture(autouse=True)
def _forget_plugin_files():
    yield
    for name in [name for name in sys.modules if name.startswith("debate_plugin_file_")]:
        debate.unregister(sys.modules.pop(name))
