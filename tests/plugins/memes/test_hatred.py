import json
import pickle
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import debate
from debate import InputOptions, UsageError, read_rows
from debate_memes.plain_pickle import read_strings

REASONS = [
    {"id": 1235, "img": "01235.png", "target": ["the elves", None], "reasonings": ["a.", "b."]},
    {"id": 40319, "img": "40319.png", "target": ["the orcs"], "reasonings": ["c."]},
]
MEMES = [
    {"id": "01235", "img": "img/01235.png", "text": "one", "gold_hate": ["hateful"]},
    {"id": 40319, "img": "img/40319.png", "text": "two", "gold_hate": ["hateful"]},
]


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(json.dumps, records)))
    return path


@pytest.fixture
def release(tmp_path):
    root = tmp_path / "data" / "hatred"
    write(
        root / "auxiliary/fhm_train_entity.jsonl",
        [{"id": 1235, "img": "01235.png", "entity": "Forest"}, {"id": 40319, "entity": "unk"}],
    )
    write(root / "auxiliary/fhm_train_race.jsonl", [{"id": 40319, "race": "Green Male"}])
    (root / "captions").mkdir()
    (root / "captions/fhm_clean_captions.pkl").write_bytes(pickle.dumps({"01235": "a tree."}))
    return write(root / "annotations/fhm_train_reasonings.jsonl", REASONS)


@pytest.mark.parametrize("fhm", ["fhm-finegrained/train.json", "hateful_memes/dev_seen.jsonl"])
def test_the_release_is_joined_to_the_text_beside_it(release, fhm, caplog):
    write(release.parents[2] / fhm, MEMES)
    first, second = read_rows(release, to_debate=True)
    assert (first.id, first.text, first.gold, first.image) == ("1235", "one", "hateful", None)
    assert (first.references, first.targets) == (("a.", "b."), ("the elves",))
    assert (first.context, second.context) == ({"caption": "a tree."}, {})
    assert first.values(["entities", "tags", "target", "reasonings"]) == {"entities": "Forest"}
    assert second.values(["entities", "tags"]) == {"tags": "Green Male"}
    assert "gold_hate" not in first.columns
    assert (first.problem, second.problem) == (None, None)
    assert "images were not found" in caplog.text


def test_text_elsewhere_is_named_in_config(release, tmp_path):
    write(tmp_path / "elsewhere/train.jsonl", MEMES)
    with pytest.raises(UsageError, match=r"input\.text_from"):
        list(read_rows(release))
    (tmp_path / "debate.yaml").write_text("input: {text_from: elsewhere}")
    options = debate.load_config(tmp_path / "debate.yaml").input
    assert [row.text for row in read_rows(release, options)] == ["one", "two"]


def test_scoring_needs_no_text(release):
    rows = read_rows(release, as_is=True)
    assert [(row.gold, row.references) for row in rows][1] == ("hateful", ("c.",))


def test_memes_without_text_are_counted_and_listed(release, tmp_path):
    options = InputOptions(text_from=write(tmp_path / "some.jsonl", MEMES[:1]))
    with pytest.raises(UsageError, match=r"1 of the memes .* such as 40319"):
        list(read_rows(release, options))


def test_images_are_found_with_the_text_or_under_the_root(release, tmp_path):
    fhm = write(release.parents[2] / "fhm/train.jsonl", MEMES).parent
    for folder, root in [("img", None), ("img", "."), ("img", "img")]:
        (fhm / folder).mkdir(exist_ok=True)
        row = next(read_rows(release, InputOptions(image_root=root and fhm / root)))
        assert row.image == str(fhm / "img/01235.png")
    assert next(read_rows(release, InputOptions(images=False))).image is None


def test_a_pickle_that_names_a_function_is_refused_unrun(release, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    write(release.parents[2] / "fhm/train.jsonl", MEMES)
    captions = release.parents[1] / "captions/fhm_clean_captions.pkl"
    captions.write_bytes(pickle.dumps({"01235": Touch()}))
    with pytest.raises(UsageError, match="could run code"):
        list(read_rows(release))
    assert not (tmp_path / "ran").exists()


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.dictionaries(st.text(), st.text()), st.integers(1, 30))
def test_a_pickle_is_read_whole_or_not_at_all(tmp_path_factory, captions, cut):
    path = tmp_path_factory.mktemp("pickle") / "captions.pkl"
    path.write_bytes(data := pickle.dumps(captions))
    assert read_strings(path) == captions
    path.write_bytes(data[:-cut])
    with pytest.raises(UsageError, match="Download it again"):
        read_strings(path)
