"""What a person does in a tab."""

import shutil

from playwright.sync_api import expect

from tests.debate.reviewing.helpers import picture

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
MARKUP = '</p></textarea>"><script>alert(1)</script><img src=x onerror=alert(2)><u>{{ 7*7 }}</u>'
TOKEN = "a token of some length"


def launch(playwright):
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    return playwright.chromium.launch(executable_path=path, args=QUIET)


def visit(tab, client, path="/"):
    tab.goto(str(client.base_url.join(path)))


def go(tab, key):
    """Press a key that leads to another page, as if after reading this one."""
    _skip_pause(tab)
    with tab.expect_navigation():
        tab.keyboard.press(key)


def click(tab, name, role="button"):
    _skip_pause(tab)
    with tab.expect_navigation():
        tab.get_by_role(role, name=name).first.click()


def _skip_pause(tab):
    tab.evaluate(
        "for (const kind of ['label', 'undo']) sessionStorage.removeItem(`paused ${kind}`)"
    )


def comment(tab, text):
    tab.get_by_label("Comment").fill(text)
    tab.keyboard.press("Escape")


def set_name(tab, name, limit=""):
    tab.locator("#who").click()
    tab.get_by_label("Reviewing as").fill(name)
    tab.get_by_label("Flagged images a day").fill(limit)
    click(tab, "Change")
    expect(tab.locator("#who bdi")).to_have_text(name)


def arrive(tab, client, name, path="/"):
    visit(tab, client, path)
    set_name(tab, name)
    return tab


def sign_in(tab):
    tab.get_by_label("Token").fill(TOKEN)
    go(tab, "Enter")


def join(tab, client, name):
    visit(tab, client)
    tab.get_by_label("Your name or code").fill(name)
    go(tab, "Enter")


def drop(tab, **files):
    """Drop files, given by name with their bytes."""
    transfer = tab.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, bytes] of Object.entries(files)) {
                transfer.items.add(new File([Uint8Array.from(bytes)], name));
            }
            return transfer;
        }""",
        {name: list(data) for name, data in files.items()},
    )
    tab.dispatch_event("#drop", "drop", {"dataTransfer": transfer})


def press_twice(tab, key, milliseconds):
    """Press a label, and again on the next page, that long after by the pages' own clock."""
    start = 1_800_000_000 + tab.evaluate("history.length") * 10
    tab.clock.set_fixed_time(start)
    with tab.expect_navigation():
        tab.keyboard.press(key)
    tab.clock.set_fixed_time(start + milliseconds / 1000)
    tab.keyboard.press(key)
    assert not tab.evaluate("leaving")


def memes(count):
    """The judge flags them all, and is wrong about the blue ones."""
    colours = ((200 + n, 0, 0) if n % 2 else (0, 0, 200 + n) for n in range(count))
    return [
        {"text": f"0.9 meme {n}", "image": str(picture(f"{n}.png", colour))}
        for n, colour in enumerate(colours)
    ]
