import pytest

from tests.plugins.web.browser.steps import launch
from tests.plugins.web.servers import program


@pytest.fixture(scope="package")
def chromium():
    from playwright.sync_api import sync_playwright

    program("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def new_tab(chromium):
    """Opens a tab in a browser profile of its own, as another person would.

    The test fails on a script's error, a dialog, a breach of the content policy, or another host.
    """
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    contexts, faults = [], []

    def watch(tab):
        tab.on("pageerror", faults.append)
        tab.on("dialog", lambda dialog: faults.append(dialog) or dialog.dismiss())
        tab.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        tab.on("request", lambda sent: "://127.0.0.1:" in sent.url or faults.append(sent.url))

    def open_tab(**options):
        contexts.append(context := chromium.new_context(**options))
        context.set_default_timeout(30_000)
        context.on("page", watch)
        return context.new_page()

    yield open_tab
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def tab(new_tab):
    return new_tab(viewport={"width": 1280, "height": 800})
