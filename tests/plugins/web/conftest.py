import os
import shutil

import pytest

from tests.debate.harness import in_an_empty_folder as in_an_empty_folder

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(autouse=True)
def _no_token(monkeypatch):
    monkeypatch.delenv("DEBATE_TOKEN", raising=False)


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(name="tab")
def browser_tab(chromium):
    """Fails on a script's error, a dialog, a breach of the content policy, or another host."""
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    context, faults = chromium.new_context(), []
    context.set_default_timeout(60_000)
    tab = context.new_page()
    tab.on("pageerror", faults.append)
    tab.on("dialog", lambda dialog: faults.append(dialog) or dialog.dismiss())
    tab.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    tab.on("request", lambda sent: "://127.0.0.1:" in sent.url or faults.append(sent.url))
    yield tab
    context.close()
    assert faults == []
