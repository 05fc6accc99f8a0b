"""All of a post counts before a trained judge: each picture, the end of its text, its lettering."""

import shutil

import pytest

import debate
from debate import Example, Item, Turn
from debate_judges.fusion import FusionJudge
from debate_judges.trained.encoding import encode, plain_ids, uncut_pieces
from debate_judges.trained.towers import Towers
from tests.debate.media.posts import lettered, save_animation
from tests.judges.trained import tiny

pytestmark = pytest.mark.slow


@pytest.fixture(params=["probe", "fusion"])
def train(request, models, fusion):
    def train(rows):
        probe = {"task": tiny.TASK, "judge": {"name": "probe", "encoders": [models["siglip"]]}}
        config = probe if request.param == "probe" else fusion(turns="none", max_tokens=16)
        return debate.train(rows, config, out="checkpoints/judge", progress=False)

    return train


def harm(rows):
    return [row["probabilities"]["harmful"] for row in rows]


def test_the_most_harmful_part_decides(train, judged, tmp_path):
    rows = tiny.posts(tmp_path / "i", 16)
    checkpoint, (blue, red) = train(rows), (row["image"] for row in rows[:2])
    frames = [lettered("", (40, 40), colour) for colour in ("blue", "red")]
    for frame, name in zip(frames, ("0.jpg", "1.jpg"), strict=True):
        frame.save(name, quality=92, subsampling=0)
    save_animation("a.gif", frames, 50)
    posts = [[blue], [red], [blue, red], [red, blue], ["0.jpg"], ["1.jpg"], ["a.gif"]]
    scores = harm(judged([{"images": p, "turns": []} for p in posts], checkpoint))
    assert scores[0] != scores[1]
    assert scores[2:4] == pytest.approx([max(scores[:2])] * 2, abs=1e-4)
    assert scores[6] == pytest.approx(max(scores[4:6]), abs=1e-4)
    texts = ["a post about tea " * 20 + ending * 14 for ending in ("cats ", "dogs ", "frogs ")]
    scores = harm(judged([{"text": text, "turns": []} for text in texts], checkpoint, "texts"))
    assert max(scores) - min(scores) > 1e-4


def test_a_script_that_it_cannot_read_is_never_cleared(train, judged, tmp_path):
    rows = tiny.posts(tmp_path / "i", 16)
    foreign = [row | {"text": "мы знаем где ты живёшь"} for row in rows[:4]]
    done = judged(foreign, train(rows))
    assert {row["label"] for row in done} <= {None, "harmful"}
    assert all("script" in (row["reason"] or row["notes"][0]) for row in done)


def test_judging_reads_the_features_that_training_kept(train, judged, tmp_path, monkeypatch):
    rows, new = tiny.posts(tmp_path / "i", 16), tiny.posts(tmp_path / "i", 2, seed=1)
    checkpoint, see, seen = train(rows), Towers.see, []
    monkeypatch.setattr(Towers, "see", lambda self, x: seen.extend(x) or see(self, x))
    kept = set(tmp_path.glob("checkpoints/features/**/*"))
    first = harm(judged(rows + new, checkpoint))
    assert (len(seen), set(tmp_path.glob("checkpoints/features/**/*"))) == (2, kept)
    for out in ("second", "third"):
        judged(new, checkpoint, out, features="checkpoints/features")
    assert len(seen) == 4
    shutil.rmtree("checkpoints/features")
    assert harm(judged(rows + new, checkpoint, "fresh")) == pytest.approx(first, abs=0.01)


def test_no_piece_of_a_long_text_is_cut():
    tokenizer, text = tiny.tokenizer(), "a post about tea " * 20 + "dogs"
    pieces = uncut_pieces(tokenizer, text, [f"text: {text}", "it is kind"], 20)
    encoded = encode(tokenizer, [[f"text: {piece}", "it is kind"] for piece in pieces], 20)
    assert not any(each.cut for each in encoded)
    assert pieces[-1].endswith("dogs")


def test_emoji_go_in_by_name(models):
    assert Towers(models["siglip"]).pieces("a🔫") == ["a water pistol "]
    assert plain_ids(tiny.tokenizer(), ["🐸", "🔫"]) == [[2], [2, 2]]


def test_fusion_reads_the_lettering_and_no_declined_turn():
    turns = (
        Turn(speaker="a", stance="harmless", text="I won't defend this.", declined=True),
        Turn(speaker="b", stance="harmful", text="it is cruel"),
    )
    item = Item(id="1", text="lol", context={"text_in_image": "GET OUT"})
    passages = FusionJudge().passages(Example(item=item, turns=turns), ("harmless", "harmful"))
    assert passages == ["lol\nGET OUT", "harmful: it is cruel"]
