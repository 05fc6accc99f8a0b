"""Slips that users make, each of which could cost them results or give wrong ones."""

import sys

import pytest

import debate
from debate import UsageError

ROWS = [{"text": "one", "label": "harmful"}, {"text": "two", "label": "harmful"}]


class Says:
    def __init__(self, answer):
        self.answer = answer
        self.calls = 0

    def __call__(self, request):
        self.calls += 1
        return self.answer if isinstance(self.answer, str) else self.answer[0]


def run(rows, out, **config):
    return debate.run(rows, {"backends": {"b": Says("harmful")}} | config, out=out, progress=False)


def sweep(models, out, rows=ROWS):
    variants = {f"v{n}": {"backends": {"m": model}} for n, model in enumerate(models)}
    return debate.sweep({"variants": variants}, input=rows, out=out, progress=False)


def test_two_objects_of_one_class_never_share_replies(tmp_path):
    sweep([Says("harmless"), Says("harmful")], tmp_path / "a")
    labels = [next(iter(debate.Run(tmp_path / "a" / name)))["label"] for name in ("v0", "v1")]
    assert labels == ["harmless", "harmful"]
    with pytest.raises(UsageError, match="its own name"):
        sweep([Says(["harmless"]), Says(["harmful"])], tmp_path / "b")


def test_a_sweep_checks_gold_labels_before_any_call(tmp_path):
    model = Says("harmful")
    with pytest.raises(UsageError, match="spam"):
        sweep([model], tmp_path, [{"text": "one", "label": "spam"}])
    assert model.calls == 0


def test_a_queue_with_a_status_column_is_no_export(tmp_path):
    (tmp_path / "q.csv").write_text(
        "id,text,label,status,task\n1,hi,harmless,pending,review\n2,ho,,pending,review\n"
    )
    first, second = run(tmp_path / "q.csv", tmp_path / "run")
    assert (first["gold"], first["input_status"]) == ("harmless", "pending")
    assert second["input_task"] == "review"


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_export_replaces_only_an_export(tmp_path, suffix):
    done = run(ROWS, tmp_path / "run")
    for _ in range(2):
        debate.export(done, tmp_path / f"out{suffix}")
    mine = tmp_path / f"mine{suffix}"
    mine.write_text("text\nhello\n")
    for precious in (mine, done.path / "run.sqlite"):
        with pytest.raises(UsageError, match="not replaced"):
            debate.export(done, precious)
    assert (mine.read_text(), len(done)) == ("text\nhello\n", 2)


def test_another_file_without_ids_does_not_replace_a_run(tmp_path, caplog):
    run(ROWS, tmp_path)
    with pytest.raises(UsageError, match="other posts in place of 2"):
        run([{"text": text} for text in "abc"], tmp_path)
    assert [row["text"] for row in run([{"text": "zero"}, *ROWS], tmp_path)] == [
        "zero",
        "one",
        "two",
    ]
    assert "have changed" not in caplog.text


def test_an_image_column_that_no_model_sees_is_pointed_out(tmp_path, caplog):
    run([{"text": "hi", "Exhibit": "cat.png"}], tmp_path)
    assert "input.columns.image=Exhibit" in caplog.text


def test_a_plugin_files_neighbour_is_part_of_its_source(tmp_path):
    (tmp_path / "shouting_words.py").write_text("WORDS = 'Shout.'\n")
    (tmp_path / "shouting.py").write_text(
        "import debate\nfrom shouting_words import WORDS\n"
        "async def shout(floor):\n    await floor.say(floor.advocates()[0], WORDS)\n"
        "@debate.hookimpl\ndef debate_protocols():\n    return {'shout': shout}\n"
    )
    config = {"plugins": [tmp_path / "shouting.py"], "protocol": "shout"}
    try:
        run(ROWS, tmp_path / "run", **config)
        (tmp_path / "shouting_words.py").write_text("WORDS = 'Shout louder.'\n")
        with pytest.raises(UsageError, match="has changed"):
            run(ROWS, tmp_path / "run", **config)
    finally:
        debate.unregister(sys.modules["debate_plugin_file_shouting"])


def test_a_policy_may_be_a_file_or_have_colons(tmp_path):
    (tmp_path / "rules.txt").write_text("No ads.\n")
    task = {"extends": "moderation"}
    assert debate.load_task(task | {"policy": "rules.txt"}, tmp_path).policy == "No ads."
    assert debate.load_task(task | {"policy": [{"Spam": "no ads"}]}).policy == "- Spam: no ads"


def test_a_nested_picture_that_no_model_sees_is_pointed_out(tmp_path, caplog):
    row = {"text": "hi", "entities": {"files": [{"path": "cat.png"}]}}
    run([row], tmp_path / "first")
    assert "input.columns.image=entities.files.0.path" in caplog.text
    options = debate.InputOptions(columns={"image": "entities.files.0.path"})
    assert [each.image[-7:] for each in debate.read_rows([row], options)] == ["cat.png"]


def test_a_gold_column_is_never_offered_as_the_text(tmp_path, caplog):
    run([{"image": "cat.png", "gold_reasons": ["It mocks a group."]}], tmp_path)
    assert "gold_reasons" not in caplog.text
