"""Reviewing by keyboard, from a run to a trained probe."""

import hashlib
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import debate
import debate_web
from tests.debate.harness import TASK, Model
from tests.debate.reviewing.helpers import SPAM, judged, picture
from tests.plugins.web.browser.steps import MARKUP, go, memes, visit
from tests.plugins.web.servers import as_a_command, in_a_thread

pytestmark = pytest.mark.slow


def test_ten_memes_are_reviewed_by_keyboard_outlast_a_restart_and_train_a_probe(tab, tmp_path):
    judged(memes(10))
    with as_a_command("view", "run", "--reviewer", "day shift") as (url, _):
        tab.goto(url)
        tab.keyboard.press("j")
        go(tab, "Enter")
        go(tab, "a")
        go(tab, "u")
        for n in range(10):
            expect(tab.locator("h1")).to_have_text(f"r{n}")
            if n == 3:
                tab.keyboard.type("ca joke, or so")
                tab.keyboard.press("Escape")
            go(tab, "a" if n % 2 else "o")
    with as_a_command("view", "run") as (url, _):
        tab.goto(url)
        expect(tab.locator(".queue .reviewed")).to_have_text(["→ harmless", "✓ agreed"] * 5)
        tab.keyboard.type("/joke")
        go(tab, "Enter")
        go(tab, "r")
        expect(tab.locator(".reviews")).to_contain_text("day shift")
        expect(tab.locator(".reviews p")).to_have_text("a joke, or so")
    assert [review.label for review in debate.read_reviews("run")] == ["harmless", "harmful"] * 5

    from tests.judges.trained.tiny import save_models

    probe = {"name": "probe", "encoders": [save_models(tmp_path / "models")["siglip"]]}
    debate.train("run", {"judge": probe}, out="probe")
    unseen = judged(memes(14)[10:], "later", judge={"name": "probe", "checkpoint": "probe"})
    assert [row["label"] for row in unseen] == ["harmless", "harmful"] * 2


def test_markup_stays_text_and_the_image_waits_to_be_asked_for(tab):
    id = f"../{MARKUP}&of=x#"
    row = {"id": id, "text": f"0.9 {MARKUP}", "caption": MARKUP, "image": str(picture())}
    run = judged([row], model=Model(lambda request: MARKUP))
    found = {"id": id, "task": "posts", "target": MARKUP, "words": [[MARKUP, 2], ["b", -1]]}
    Path("run/saliency").mkdir()
    name = hashlib.sha256(id.encode()).hexdigest()[:16]
    Path(f"run/saliency/{name}.json").write_text(json.dumps(found | {"regions": [[1, -1]] * 2}))
    with in_a_thread(debate_web.aview, run) as client:
        visit(tab, client)
        expect(tab.locator(".queue .text")).to_have_text(row["text"])
        go(tab, "r")
        expect(tab.locator(".picture img")).to_have_js_property("naturalWidth", 12)
        expect(tab.locator(".regions")).to_be_hidden()
        tab.keyboard.press("c")
        tab.keyboard.insert_text(MARKUP)
        go(tab, "Enter")
        tab.keyboard.type("isp")
        expect(tab.locator(".picture img")).to_have_js_property("naturalWidth", 64)
        expect(tab.locator(".regions")).to_be_visible()
        expect(tab.locator("h1")).to_have_text(id)
        for place in (
            ".words",
            ".context",
            ".turn",
            ".reviews",
            ".saliency .level-4",
            ".prompts pre",
        ):
            expect(tab.locator(place).last).to_contain_text(MARKUP)
        assert tab.locator("main :is(script, u), img[src=x]").count() == 0
        tab.set_viewport_size({"width": 360, "height": 700})
        assert tab.locator("html").evaluate("page => page.scrollWidth") == 360


def test_the_queue_follows_a_run_and_each_category_is_reviewed_apart(tab):
    run = judged(["0.9 a"], task=[TASK, SPAM])
    with in_a_thread(debate_web.aview, run) as client:
        visit(tab, client)
        tab.keyboard.type("jj")
        judged(["0.9 a", "0.1 b"], task=[TASK, SPAM])
        expect(tab.locator(".queue .chip")).to_have_text(["harmful", "spam", "harmless", "fine"])
        go(tab, "Enter")
        expect(tab.locator(".headline strong")).to_have_text("spam")
        go(tab, "t")
        go(tab, "1")
    assert debate.reviewed_labels(run.only("posts")) == {"r0": "harmless"}
    assert debate.reviewed_labels(run.only("spam")) == {}
