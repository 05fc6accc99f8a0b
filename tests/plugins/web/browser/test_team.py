"""Several people on one queue."""

import pytest
from playwright.sync_api import expect

import debate
import debate_web
from tests.debate.harness import wait_until
from tests.debate.reviewing.helpers import history, judged
from tests.plugins.web.browser.steps import (
    PHONE,
    TOKEN,
    arrive,
    click,
    go,
    memes,
    set_name,
    sign_in,
    visit,
)
from tests.plugins.web.servers import in_a_thread

pytestmark = pytest.mark.slow

POSTS = [f"0.9 post {n}" for n in range(5)]


def test_each_server_credits_the_right_name_and_keeps_it_in_view(new_tab):
    run, phone = judged(POSTS), new_tab(**PHONE)
    with in_a_thread(debate_web.aview, run, reviewer="day shift") as client:
        click(arrive(phone, client, "ana", "/item?id=r0"), "Agree")
    with in_a_thread(debate_web.aview, run, reviewer="night shift") as client:
        visit(phone, client, "/item?id=r2")
        expect(phone.locator("#who bdi")).to_have_text("night shift")
        expect(phone.locator("#who bdi")).to_be_in_viewport(ratio=1)
        click(phone, "Agree")
    assert history(run) == ["ana review r0", "night shift review r2"]


def test_a_shared_server_asks_for_a_name_keeps_the_link_and_signs_out(tab):
    with in_a_thread(debate_web.aview, run := judged(POSTS), token=TOKEN) as client:
        visit(tab, client, link := "/item?id=r3&label=harmful&sort=doubt")
        sign_in(tab)
        expect(tab.locator(".choice")).to_have_count(0)
        tab.get_by_label("Your name").fill("Ana Núñez")
        go(tab, "Enter")
        assert tab.url.endswith(link)
        set_name(tab, "ana")
        assert tab.url.endswith(link)
        go(tab, "a")
        go(tab, "m")
        go(tab, "q")
        assert tab.url.endswith("/?label=harmful&sort=doubt")
        tab.locator("#who").click()
        click(tab, "Sign out")
        visit(tab, client, "/summary")
        sign_in(tab)
        expect(tab.locator("#who bdi")).to_have_text("No name yet")
    assert history(run) == ["ana review r3"]


def test_two_people_get_different_items_and_one_that_is_left_goes_back(tab, new_tab):
    with in_a_thread(debate_web.aview, run := judged(POSTS)) as client:
        ana, ben = arrive(tab, client, "ana"), arrive(new_tab(), client, "ben")
        go(ana, "r")
        go(ben, "r")
        go(ben, "a")
        go(ana, "a")
        assert [each.locator("h1").inner_text() for each in (ana, ben)] == ["r3", "r2"]
        go(ben, "q")
        expect(ben.locator(".queue li:has(.held)")).to_contain_text("r3")
        with debate.ReviewQueue(run) as queue:
            wait_until(lambda: queue.team.holders() == {"r3": "ana"})
        go(ana, "a")
        go(ana, "a")
        expect(ana.locator("h1")).to_have_text("r2")
    assert history(run) == ["ben review r1", "ana review r0", "ana review r3", "ana review r4"]


def test_a_clash_is_shown_to_both_and_can_be_filtered_for_and_settled(tab, new_tab):
    with in_a_thread(debate_web.aview, run := judged(POSTS)) as client:
        ana, ben = arrive(tab, client, "ana"), arrive(new_tab(), client, "ben")
        visit(ana, client, "/item?id=r0")
        visit(ben, client, "/item?id=r0")
        expect(ben.locator("#held")).to_contain_text("ana has this item open.")
        go(ana, "a")
        go(ben, "o")
        expect(ben.locator(".clash")).to_contain_text("ana says harmful ben says harmless")
        ana.reload()
        click(ana, "1 to settle", "link")
        expect(ana.locator(".queue .id")).to_have_text(["r0"])
        click(ana, "r0", "link")
        click(ana, "Settle: harmful")
        expect(ana.locator(".empty")).to_be_visible()
        go(ana, "m")
        expect(ana.locator("#reviewers")).to_contain_text("they agreed on 0 of 1")
    assert debate.reviewed_labels(run) == {"r0": "harmful"}


def test_past_the_daily_limit_flagged_images_stay_blurred_and_are_not_handed_out(tab):
    rows = memes(4)
    rows[3]["text"] = "0.1 a kind one"
    with in_a_thread(debate_web.aview, judged(rows)) as client:
        visit(tab, client)
        set_name(tab, "ana", limit="1")
        go(tab, "r")
        tab.keyboard.press("I")
        expect(tab.locator(".picture img")).to_have_js_property("naturalWidth", 64)
        go(tab, "a")
        expect(tab.locator("h1")).to_have_text("r3")
        expect(tab.locator(".picture img")).to_have_js_property("naturalWidth", 64)
        go(tab, "k")
        expect(tab.locator(".cover")).to_contain_text("daily limit")
        expect(tab.locator(".picture img")).to_have_js_property("naturalWidth", 12)
