"""Every act names its item and its author, whatever the address or the browser's history."""

import pytest
from playwright.sync_api import expect

import debate
import debate_web
from tests.debate.reviewing.helpers import history, judged
from tests.plugins.web.browser.steps import arrive, click, comment, go, press_twice, visit
from tests.plugins.web.servers import in_a_thread

pytestmark = pytest.mark.slow

POSTS = [f"0.9 post {n}" for n in range(5)]


def test_after_back_undo_takes_the_last_label_and_can_itself_be_undone(tab):
    with in_a_thread(debate_web.aview, run := judged(POSTS), reviewer="ana") as client:
        visit(tab, client, "/next")
        comment(tab, "Sure of this one.")
        go(tab, "a")
        go(tab, "o")
        tab.go_back()
        tab.reload()
        go(tab, "u")
        assert [(r.id, r.comment) for r in debate.read_reviews(run)] == [
            ("r0", "Sure of this one.")
        ]
        expect(tab.locator("h1")).to_have_text("r1")
        go(tab, "U")
    assert debate.reviewed_labels(run) == {"r0": "harmful", "r1": "harmless"}
    assert history(run)[1:] == ["ana review r1", "ana withdrawal r1", "ana restoration r1"]


def test_a_colleagues_review_goes_only_after_a_question_and_leaves_a_trace(tab, new_tab):
    with in_a_thread(debate_web.aview, run := judged(POSTS)) as client:
        go(arrive(tab, client, "ana", "/item?id=r0"), "a")
        ben = arrive(new_tab(), client, "ben")
        for address in (tab.url, str(client.base_url.join("/item?id=r0"))):
            ben.goto(address)
            ben.keyboard.press("u")
            assert not ben.evaluate("leaving")
        click(ben, "Withdraw")
        expect(ben.locator("h1")).to_have_text("Withdraw another person's review?")
        assert debate.reviewed_labels(run) == {"r0": "harmful"}
        click(ben, "Withdraw it")
        expect(ben.locator(".reviews .withdrawn")).to_contain_text("Withdrawn by ben")
        tab.reload()
        expect(tab.locator(".toast")).to_have_count(0)
    assert debate.reviewed_labels(run) == {}
    assert history(run) == ["ana review r0", "ben withdrawal r0"]


def test_undo_brings_the_comment_back_and_a_second_undo_takes_nothing(tab):
    debate.add_review(run := judged(POSTS), "r0", "harmful", reviewer="ana")
    with in_a_thread(debate_web.aview, run, reviewer="ana") as client:
        visit(tab, client, "/item?id=r0")
        comment(tab, "A slur,\nin the second line.")
        go(tab, "o")
        go(tab, "u")
        expect(tab.get_by_label("Comment")).to_have_value("A slur,\nin the second line.")
        tab.keyboard.press("u")
        assert not tab.evaluate("leaving")
    assert [review.number for review in debate.read_reviews(run)] == [1]


def test_a_label_that_is_pressed_twice_is_given_once(tab):
    with in_a_thread(debate_web.aview, run := judged(POSTS)) as client:
        visit(tab, client, "/next")
        for milliseconds in (120, 400):
            press_twice(tab, "a", milliseconds)
        expect(tab.locator("h1")).to_have_text("r2")
    assert list(debate.reviewed_labels(run)) == ["r0", "r1"]


def test_a_draft_stays_with_its_item_until_it_is_stored(tab):
    run = judged(["0.9 the same words"] * 2)
    with in_a_thread(debate_web.aview, run) as client:
        visit(tab, client, "/item?id=r0")
        comment(tab, "About the first.")
        go(tab, "j")
        expect(tab.get_by_label("Comment")).to_have_value("")
        go(tab, "k")
        tab.reload()
        expect(tab.get_by_label("Comment")).to_have_value("About the first.")
        go(tab, "a")
        visit(tab, client, "/item?id=r0")
        expect(tab.get_by_label("Comment")).to_have_value("")
    assert [(r.id, r.comment) for r in debate.read_reviews(run)] == [("r0", "About the first.")]
