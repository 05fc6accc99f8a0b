import json

import pytest

import debate
from tests.debate.harness import cli


@pytest.mark.slow
def test_a_run_says_its_models_path_and_starts_none_that_it_never_calls(tmp_path):
    from tests.plugins.transformers.models import save_tiny_llava

    models = {"unused": tmp_path / "absent", "judge": save_tiny_llava(tmp_path / "model")}
    config = {
        "backends": {n: {"provider": "transformers", "model": str(m)} for n, m in models.items()},
        "debaters": {"backend": "unused"},
        "protocol": "direct",
        "judge": {"backend": "judge"},
    }
    (tmp_path / "debate.yaml").write_text(json.dumps(config))
    (tmp_path / "posts.jsonl").write_text('{"text": "a"}')
    paths = [tmp_path / "posts.jsonl", "-c", tmp_path / "debate.yaml", "-o", tmp_path / "run"]
    done = cli("run", *map(str, paths))
    assert done.exit_code == 0
    assert "Backend 'judge': It took the shared path" in done.output
    assert "shared path" in debate.Run(tmp_path / "run").meta["reports"]["judge"]
