"""What the queue, an item and the summary show."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import PIL.Image
import pytest
from playwright.sync_api import expect

import debate
import debate_web
from tests.debate.harness import TASK, Model, config, prompt, wait_until
from tests.debate.reviewing.helpers import SPAM, judged, picture
from tests.plugins.web.browser.steps import PHONE, click, comment, go, visit
from tests.plugins.web.servers import in_a_thread

pytestmark = pytest.mark.slow


def test_an_overruled_categorys_tab_has_its_new_label_and_one_key_agrees_with_the_rest(tab):
    run = judged(["0.9 a", "0.9 b"], task=[TASK, SPAM, SPAM | {"name": "scam"}])
    with in_a_thread(debate_web.aview, run) as client:
        visit(tab, client, "/item?id=r0")
        go(tab, "o")
        tabs = tab.get_by_label("Categories").get_by_role("link")
        expect(tabs).to_have_text(["posts harmlessoverruled", "spam spam", "scam spam"])
        go(tab, "A")
        expect(tab.locator("h1")).to_have_text("r1")
        assert [row["scam"] for row in debate.review_rows(run)] == ["spam"]
        go(tab, "u")
    assert [(row["posts"], row["spam"]) for row in debate.review_rows(run)] == [("harmless", None)]


def test_after_back_the_controls_match_the_list(tab):
    with in_a_thread(debate_web.aview, judged(["0.9 a", "0.1 b", "0.7 c"])) as client:
        visit(tab, client)
        for name, value in (("label", "harmful"), ("sort", "doubt")):
            tab.get_by_label(name, exact=True).select_option(value)
            click(tab, "Apply")
        for label, ids in (("harmful", ["r0", "r2"]), ("", ["r0", "r1", "r2"])):
            tab.go_back()
            expect(tab.locator(".queue .id")).to_have_text(ids)
            expect(tab.get_by_label("label", exact=True)).to_have_value(label)
            expect(tab.get_by_label("sort")).to_have_value("input")


def test_a_pending_item_can_be_overruled_once_it_is_decided(tab):
    asked, release = threading.Event(), threading.Event()

    async def model(request):
        asked.set()
        while not release.is_set():
            await asyncio.sleep(0.01)
        return "So it is."

    with ThreadPoolExecutor(1) as pool:
        pool.submit(judged, ["0.9 a"], model=model)
        try:
            wait_until(asked.is_set)
            with in_a_thread(debate_web.aview, "run") as client:
                visit(tab, client, "/item?id=r0")
                comment(tab, "Typed while it waited.")
                release.set()
                expect(tab.locator(".choice").first).to_contain_text("Agree: harmful")
                go(tab, "o")
        finally:
            release.set()
    [review] = debate.read_reviews("run")
    assert (review.label, review.comment) == ("harmless", "Typed while it waited.")


def test_a_review_and_the_end_of_a_long_page_with_many_labels_are_in_view(tab, new_tab):
    labels = [f"a rather long label {n}" for n in range(14)]
    model = Model(lambda request: labels[3] if request.choices else "On and on it goes. " * 60)
    task = {"question": "Which?", "labels": labels}
    run = debate.run([{"id": "a", "text": "a"}], config(model, task=task), out="run")
    debate.add_review(run, "a", labels[5], reviewer="ben")
    with in_a_thread(debate_web.aview, run) as client:
        for each in (tab, new_tab(**PHONE)):
            visit(each, client, "/item?id=a")
            expect(each.locator(".notice.reviewed")).to_contain_text(f"{labels[5]} ben")
            expect(each.locator(".notice.reviewed")).to_be_in_viewport(ratio=1)
            each.evaluate("scrollTo(0, document.body.scrollHeight)")
            end = each.get_by_text("Prompts and cost").first.bounding_box()
            assert 0 < end["y"] < each.locator("#review").bounding_box()["y"] - end["height"]


def test_a_search_finds_what_a_person_would_type(tab):
    texts = ["0.9 I don't", "0.9 the café", "0.9 we will deport\nyou", "0.9 you deport nobody"]
    with in_a_thread(debate_web.aview, judged(texts)) as client:
        visit(tab, client)
        for typed, id in (("don’t", "r0"), ("cafe", "r1"), ('"deport you"', "r2")):
            tab.get_by_label("Search", exact=True).fill(typed)
            go(tab, "Enter")
            expect(tab.locator(".queue .id")).to_have_text([id])


def test_a_number_is_compared_by_value_and_a_word_is_refused(tab):
    settings = config(Model(lambda _: "Answer: 4"), task="arithmetic", protocol="society")
    run = debate.run([{"id": "q", "text": "2 + 2?"}], settings | {"judge": "majority"}, out="run")
    with in_a_thread(debate_web.aview, run) as client:
        visit(tab, client, "/item?id=q")
        comment(tab, "Checked by hand.")
        tab.get_by_label("Another answer").fill("banana")
        go(tab, "Enter")
        expect(tab.get_by_role("alert")).to_contain_text("'banana' is not an answer")
        click(tab, "Go back", "link")
        expect(tab.get_by_label("Comment")).to_have_value("Checked by hand.")
        tab.get_by_label("Another answer").fill("4.0")
        go(tab, "Enter")
        expect(tab.locator(".queue .reviewed")).to_have_text("✓ agreed")
        visit(tab, client, "/?error=wrong")
        expect(tab.locator(".queue .id")).to_have_count(0)


def test_the_summary_has_the_figures_of_eval_and_lists_as_many_misses(tab):
    def model(request):
        if "later" in prompt(request):
            raise debate.ServiceError("The service is down.")

    texts = ["0.9 a", "0.1 b", "0.1 c", "0.1 d"]
    rows = [{"text": text, "label": "harmful"} for text in (*texts, "0.9 later")]
    judged(rows[:4])
    with pytest.raises(debate.ServiceError):
        judged(rows, model=Model(model))
    debate.add_review("run", "r1", "harmful")
    assert debate.evaluate("run").accuracy == pytest.approx(0.2)
    with in_a_thread(debate_web.aview, "run") as client:
        visit(tab, client, "/summary")
        expect(tab.locator("#confusion")).to_contain_text("20% right, of 5")
        click(tab, "Reviews only", "link")
        expect(tab.locator("#confusion .differs")).to_have_text(["1"])
        click(tab, "See the misses", "link")
        expect(tab.locator(".queue .id")).to_have_text(["r1"])


def test_two_runs_in_folders_of_one_name_can_be_told_apart(tab):
    runs = judged(["0.9"], "small/run"), judged(["0.9"], "large/run")
    with in_a_thread(debate_web.aview, runs[0], against=runs[1]) as client:
        visit(tab, client, "/item?id=r0")
        expect(tab.locator(".verdict h2")).to_have_text(["small/run", "large/run"])


def test_every_picture_and_judged_frame_is_shown_with_one_key(tab):
    first, *rest = (PIL.Image.new("RGB", (80, 40), colour) for colour in ("white", "black"))
    first.save("moving.gif", save_all=True, append_images=rest, duration=500)
    row = {"text": "0.9", "images": [str(picture()), str(Path("moving.gif").resolve())]}
    with in_a_thread(debate_web.aview, judged([row])) as client:
        visit(tab, client, "/item?id=r0")
        names = ["Picture 1", "Picture 2, at 0:00.00", "Picture 2, at 0:00.50"]
        expect(tab.locator("figcaption")).to_have_text(names)
        expect(tab.locator(".picture img").last).to_have_js_property("naturalWidth", 12)
        tab.keyboard.press("i")
        for image, width in zip(tab.locator(".picture img").all(), (64, 80, 80), strict=True):
            expect(image).to_have_js_property("naturalWidth", width)
