"""The presets for open models, with a tiny model or a loopback server in the real one's place."""

import pytest

import debate
from tests.debate.harness import loopback_server as loopback_server
from tests.plugins.transformers.families import save_family


def run_preset(preset, overrides, images, folder):
    file = debate.init(preset, folder / "debate.yaml")
    post = {"text": "Hi", "images": [image.path for image in images.values()]}
    run = debate.run([post], file, overrides=overrides, out=folder / "run", progress=False)
    [(_, result)] = run.records()
    assert result.status == "decided", result.reason
    assert {len(request.images) for request, _ in run.calls(result)} == {2}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "name", "family"), [("qwen-vl", "qwen", "qwen3_vl"), ("gemma", "gemma", "gemma3")]
)
def test_an_embedded_preset_judges_a_post_of_two_pictures(preset, name, family, images, tmp_path):
    model = save_family(family, tmp_path / "model", written="ab!")
    overrides = {f"backends.{name}.model": str(model), "debaters.max_tokens": 8}
    run_preset(preset, overrides, images, tmp_path)


def test_the_vllm_preset_judges_a_post_of_two_pictures(server, images, tmp_path):
    overrides = {"backends.vllm.base_url": server.url, "judge.order": "fixed"}
    run_preset("vllm", overrides, images, tmp_path)
