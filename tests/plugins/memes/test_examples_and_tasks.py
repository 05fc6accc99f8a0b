from collections import Counter

import pytest

import debate
from debate_memes import debate_examples


def test_the_examples_run_and_are_half_harmful(tmp_path):
    config = {"backends": {"f": lambda request: "harmless"}}
    rows = list(debate.run(debate_examples()["demo"], config, out=tmp_path, progress=False))
    assert {row["status"] for row in rows} == {"decided"}
    assert Counter(row["gold"] for row in rows) == {"harmless": 4, "harmful": 4}
    assert {debate.Image.from_path(row["image"]).load().size for row in rows} == {(512, 512)}


@pytest.mark.parametrize(
    ("word", "negative"),
    [("hateful", "not_hateful"), ("offensive", "Non-offensiv"), ("misogynous", "non-misogynous")],
)
def test_a_meme_task_reads_its_data_sets_labels_and_asks_its_own_question(tmp_path, word, negative):
    prompts = []

    def model(request):
        prompts.append(f"{request.messages[0].text} {request.prefill}")
        return f" It is not {word}."

    rows = [{"text": "Hm", "label": label} for label in (negative, "0", word, "1")]
    config = {"backends": {"f": debate.FunctionBackend(function=model, prefill=True)}}
    run = debate.run(rows, config | {"task": f"{word}-meme"}, out=tmp_path, progress=False)
    assert [row["gold"] for row in run] == [f"not {word}"] * 2 + [word] * 2
    assert {row["label"] for row in run} == {f"not {word}"}
    assert (list(run.task.labels), run.task.flagged) == ([f"not {word}", word], word)
    assert all(run.task.policy in prompt and "harmful" not in prompt for prompt in prompts)
