import json
import shutil

import pytest
import transformers
from safetensors.torch import load_file, save_file

import debate
from debate_transformers import installation
from debate_transformers.weights import read_weights
from tests.debate.harness import cli

pytestmark = pytest.mark.slow


def lose_weights(folder):
    first, *_ = load_file(folder / "model.safetensors").items()
    save_file(dict([first]), folder / "model.safetensors", {"format": "pt"})


def edit_config(**changes):
    def edit(folder):
        config = json.loads((folder / "config.json").read_text())
        config["text_config"] |= changes
        (folder / "config.json").write_text(json.dumps(config))

    return edit


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lose_weights, "are missing"),
        (edit_config(num_hidden_layers=3), "are missing"),
        (edit_config(num_hidden_layers=1), "are left over"),
        (edit_config(intermediate_size=48), "have another shape"),
    ],
)
def test_weights_of_another_model_stop_the_run(tiny_llava, tmp_path, damage, fault):
    damage(folder := shutil.copytree(tiny_llava, tmp_path / "model"))
    config = {"backends": {"mine": {"provider": "transformers", "model": str(folder)}}}
    (tmp_path / "debate.yaml").write_text(json.dumps(config))
    (tmp_path / "posts.jsonl").write_text('{"text": "a"}')
    paths = [tmp_path / "posts.jsonl", "-c", tmp_path / "debate.yaml", "-o", tmp_path / "run"]
    done = cli("run", *map(str, paths))
    assert done.exit_code == 2
    assert fault in " ".join(done.output.split())


def test_only_a_model_that_will_be_trained_may_lack_its_head(tmp_path):
    config = transformers.BertConfig(
        vocab_size=9, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8
    )
    transformers.BertForMaskedLM(config).save_pretrained(tmp_path)
    classifier = transformers.AutoModelForSequenceClassification
    assert read_weights(classifier, tmp_path, to_train=True, num_labels=3).num_labels == 3
    with pytest.raises(ValueError, match="4 are missing"):
        read_weights(classifier, tmp_path)
    lose_weights(tmp_path)
    with pytest.raises(ValueError, match="are missing"):
        read_weights(classifier, tmp_path, to_train=True)


def test_a_torchvision_for_another_torch_names_the_remedy(tiny_llava, tmp_path, monkeypatch):
    def broken(name):
        raise RuntimeError("operator torchvision::nms does not exist")

    monkeypatch.setattr(installation, "import_module", broken)
    config = {"backends": {"mine": {"provider": "transformers", "model": str(tiny_llava)}}}
    with pytest.raises(debate.UsageError, match="in one command from one index"):
        debate.run([{"text": "a"}], config, out=tmp_path, progress=False)
