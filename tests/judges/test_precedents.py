"""The enricher `precedents`, through whole runs."""

import json
from pathlib import Path

import pytest
from PIL import Image

import debate

TASK = {
    "name": "posts",
    "question": "Is it harmful?",
    "labels": {"harmless": [], "harmful": ["bad"]},
    "flagged": "harmful",
}
KNOWN = [
    {"id": "k1", "text": "Zorblings are vermin and should leave", "label": "bad"},
    {"id": "k2", "text": "My cat should leave the box", "label": "harmless"},
    {"id": "k3", "text": "Tea for two", "label": "harmless"},
]
POST = {"id": "p", "text": "Those neighbours are vermin, they should go"}


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(KNOWN)


def save(rows):
    Path("known.jsonl").write_text("\n".join(map(json.dumps, rows)))


def parrot(request):
    """It repeats its prompt, as a speaker may repeat a precedent."""
    if request.questions:
        return json.dumps(dict.fromkeys(request.questions, request.choices[0]))
    return "harmful" if request.choices else request.messages[0].text


def run(rows, source="known.jsonl", out="run", task=TASK, **options):
    enricher = {"name": "precedents", "source": source} | options
    config = {"task": task, "backends": {"m": parrot}, "enrichers": [enricher] if source else []}
    return debate.run(rows, config, out=out, progress=False)


def shown(run):
    return {
        row.id: [each.id for each in next(iter(results.values())).precedents]
        for row, results in run.all_records()
    }


def prompts(run):
    (_, results), *_ = run.all_records()
    return [request.messages[0].text for request, _ in run.calls(next(iter(results.values())))]


def test_every_speaker_and_the_judge_see_the_nearest_with_the_tasks_labels():
    done = run([POST])
    assert shown(done) == {"p": ["k1", "k2"]}
    assert len(prompts(done)) == 4
    for prompt in prompts(done):
        assert '- "Zorblings are vermin and should leave" was labelled harmful.\n- "My' in prompt


def test_a_copy_of_the_item_is_never_shown_even_where_the_run_has_no_gold(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    long = " ".join(f"word{n}" for n in range(30))
    rows = [*KNOWN, {"id": "k4", "text": long}, {"id": "k5", "text": "a cat", "image": "a.png"}]
    first = run(rows, source=None, out="first")
    for row in rows:
        debate.add_review(first, row["id"], label="harmful", reviewer="ann")
    new = [
        {"id": "same", "text": "ZORBLINGS are\nvermin, and should leave!!"},
        {"id": "misread", "text": long.replace("word7", "w0rd7")},
        {"id": "picture", "text": "the cat", "image": "a.png"},
    ]
    assert shown(run(new, "first")) == {"same": ["k2"], "misread": [], "picture": ["k2"]}


def test_emoji_and_scripts_without_spaces_are_compared():
    texts = {"zh": "这些人都是害虫", "gun": "🔫🔫 🏫", "cat": "🐈"}
    save([{"id": id, "text": text, "label": "bad"} for id, text in texts.items()])
    rows = [{"id": "a", "text": "邻居是害虫吗"}, {"id": "b", "text": "🔫 👨"}]
    assert shown(run(rows)) == {"a": ["zh"], "b": ["gun"]}


def test_only_reviews_count_in_a_run():
    first = run(KNOWN, source=None, out="first")
    debate.add_review(first, "k2", label="harmful", reviewer="ann")
    done = run([POST], "first")
    assert shown(done) == {"p": ["k2"]}
    assert 'box" was labelled harmful.' in prompts(done)[0]


def test_the_gold_of_the_data_being_scored_is_withheld(caplog):
    assert shown(run([POST, {"id": "other", "text": KNOWN[0]["text"]}]))["p"] == ["k2"]
    assert "1 items of" in caplog.text
    with pytest.raises(debate.UsageError, match="give away its gold"):
        run("known.jsonl", out="itself")
    debate.add_review(run(KNOWN, None, "first"), "k1", label="harmful", reviewer="ann")
    with pytest.raises(debate.UsageError, match="give away its gold"):
        run(KNOWN, "first", "second")


def test_a_rerun_notices_a_changed_label():
    run([POST])
    assert run([POST]).summary.spent.calls == 0
    save([KNOWN[0] | {"label": "harmless"}, *KNOWN[1:]])
    with pytest.raises(debate.UsageError, match=r"enrichers.0.source"):
        run([POST])


def test_a_label_that_the_task_lacks_is_refused():
    save([KNOWN[0] | {"label": "harmfull"}])
    with pytest.raises(debate.UsageError, match="'k1' is labelled 'harmfull'"):
        run([POST])


def test_a_policy_is_shown_each_rules_label():
    save([{"text": KNOWN[0]["text"], "T1": "prohibited", "T2": "allowed"}])
    done = run([POST], task={"extends": "moderation", "rules": {"T1": "No hate.", "T2": "No ads."}})
    assert "was labelled prohibited under T1, allowed under T2." in prompts(done)[0]


def test_erasing_an_item_takes_it_out_of_the_debates_that_it_was_shown_to(tmp_path):
    def stored():
        return b"".join(f.read_bytes() for f in (tmp_path / "run").rglob("*") if f.is_file())

    rows = [{"id": "k1", "text": KNOWN[0]["text"]}, POST, {"id": "t", "text": "Two for tea time"}]
    debate.add_review(run(rows, None, "first"), "k1", label="harmful", reviewer="ann")
    assert shown(run(rows, "first"))["p"] == ["k1"]
    debate.erase("run", ids=["k1"])
    assert b"Zorblings" not in stored()
    done = run([*rows, {"id": "new", "text": "They are vermin"}], "first")
    assert b"Zorblings" not in stored()
    assert [(row["id"], row["label"], bool(row["turns"])) for row in done] == [
        ("p", "harmful", False),
        ("t", "harmful", True),
        ("new", "harmful", True),
    ]


@pytest.mark.slow
def test_an_encoder_finds_them_by_their_pictures(tmp_path):
    from tests.judges.trained import tiny

    encoder = tiny.save_models(tmp_path / "models")["siglip"]
    rows = tiny.posts(tmp_path / "pictures", 24)
    for number, row in enumerate(rows):
        del row["turns"], row["probabilities"]
        row["text"] += f" {number}"
    save(rows[4:])
    done = run(rows[:4], encoder=encoder, count=2)
    for row, result in done.records():
        assert [each.labels["posts"] for each in result.precedents] == [row.gold] * 2
