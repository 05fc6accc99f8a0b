import PIL.Image
import pytest

from debate import Image
from tests.plugins.transformers.models import save_tiny_llava


@pytest.fixture(scope="session")
def tiny_llava(tmp_path_factory):
    return save_tiny_llava(tmp_path_factory.mktemp("llava"))


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for colour in ("red", "blue"):
        PIL.Image.new("RGB", (96, 64), colour).save(folder / f"{colour}.png")
    return {colour: Image.from_path(folder / f"{colour}.png") for colour in ("red", "blue")}
