"""The service's drop box, also behind a real nginx with TLS."""

import asyncio
import threading

import pytest
from playwright.sync_api import expect

import debate
import debate_web
from tests.debate.harness import FOR_HARMFUL, prompt
from tests.debate.reviewing.helpers import picture, settings
from tests.plugins.web.browser.steps import MARKUP, TOKEN, click, drop, go, sign_in, visit
from tests.plugins.web.servers import behind_nginx, in_a_thread

pytestmark = pytest.mark.slow


@pytest.fixture
def release():
    """The side that argues for harmful waits for this."""
    yield (event := threading.Event())
    event.set()


@pytest.fixture
def slow_settings(release):
    async def model(request):
        while FOR_HARMFUL in prompt(request) and not release.is_set():
            await asyncio.sleep(0.01)
        return MARKUP

    return settings(model)


def sent(run="runs/serve"):
    return [(row.text, len(row.images)) for row, _ in debate.Run(run).records()]


def test_signing_in_and_a_live_debate_work_behind_nginx_with_tls(new_tab, slow_settings, release):
    serving = in_a_thread(debate_web.aserve, slow_settings, token=TOKEN)
    with serving as direct, behind_nginx(direct.base_url.port) as client:
        assert (client.get("/live").text, client.get("/health").status_code) == ("ok\n", 401)
        visit(tab := new_tab(ignore_https_errors=True), client, "/?sort=newest")
        sign_in(tab)
        assert tab.url == f"{client.base_url}/?sort=newest"
        assert [cookie["secure"] for cookie in tab.context.cookies()] == [True]
        tab.get_by_label("Its text").fill("0.9 dropped")
        drop(tab, first=picture().read_bytes(), second=picture(colour="blue").read_bytes())
        expect(tab.locator("#drop .turn p")).to_have_text([MARKUP])
        release.set()
        expect(tab.locator(".headline strong")).to_have_text("harmful")
        expect(tab.locator(".picture img").last).to_have_js_property("naturalWidth", 12)
        tab.get_by_label("Your name").fill("ana")
        go(tab, "Enter")
        go(tab, "o")
        visit(tab, client, "/docs")
        expect(tab.locator(".docs > pre")).to_contain_text(f"curl {client.base_url}/v1/judge")
        tab.locator("[action='/health'] button").click()
        expect(tab.locator("[action='/health'] pre")).to_contain_text('"status": "ok"')
    assert sent() == [("0.9 dropped", 2)]
    assert [review.reviewer for review in debate.read_reviews("runs/serve")] == ["ana"]


def test_after_back_a_text_is_sent_without_the_last_image(tab):
    with in_a_thread(debate_web.aserve, settings()) as client:
        visit(tab, client)
        tab.get_by_label("Its text").fill("0.9 a meme")
        tab.locator("[type=file]").set_input_files(picture())
        click(tab, "Judge it")
        tab.go_back()
        expect(tab.get_by_label("Its text")).to_have_value("")
        tab.get_by_label("Its text").fill("0.1 only words")
        click(tab, "Judge it")
    assert sent() == [("0.9 a meme", 1), ("0.1 only words", 0)]


def test_a_second_post_is_queued_and_a_bad_file_is_an_error_and_can_be_removed(
    tab, slow_settings, release
):
    with in_a_thread(debate_web.aserve, slow_settings) as client:
        visit(tab, client)
        for text in ("0.9 first", "0.9 second"):
            tab.get_by_label("Its text").fill(text)
            drop(tab, meme=picture().read_bytes())
        expect(tab.locator(".posts [role=status]")).to_have_text(["Judging…", "Queued"])
        release.set()
        expect(tab.locator(".posts a")).to_have_count(2)
        for data, cause in ((b"", "is empty"), (b"some notes", "is not an image")):
            tab.get_by_label("Its text").fill("0.1 third")
            drop(tab, wrong=data)
            expect(tab.locator(".posts .error[role=alert]")).to_contain_text(cause)
            tab.get_by_label("Remove wrong").click()
        click(tab, "Judge it")
    assert sent() == [("0.9 first", 1), ("0.9 second", 1), ("0.1 third", 0)]
