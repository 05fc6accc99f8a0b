import pytest

import debate
from tests.judges.trained import tiny


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return tiny.save_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def fusion(models):
    """Makes the config of a tiny fusion judge."""

    def config(epochs=1, *, model="t5", vision="siglip", training=None, **options):
        judge = {
            "name": "fusion",
            "model": models[model],
            "vision": vision and models[vision],
            "ranker": "stored",
            "training": tiny.schedule(epochs, **training or {}),
        }
        return {"task": tiny.TASK, "judge": judge | options}

    return config


@pytest.fixture
def judged():
    """Runs a checkpoint over rows that bring their debates, and gives export's rows."""

    def run(rows, checkpoint, out="judged", **options):
        judge = {"name": checkpoint.options["name"], "checkpoint": checkpoint.folder} | options
        config = {"task": tiny.TASK, "judge": judge, "backends": {"m": lambda request: "it is"}}
        return list(debate.run(rows, config, out=out, progress=False))

    return run
