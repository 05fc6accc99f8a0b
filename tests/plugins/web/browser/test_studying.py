"""A blind study, as its participants and its researcher meet it."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import debate
import debate_web
from tests.debate.harness import FOR_HARMFUL, Model, cli, prompt
from tests.debate.reviewing.helpers import judged, picture, take
from tests.plugins.web.browser.steps import PHONE, click, go, join, memes, press_twice, visit
from tests.plugins.web.servers import in_a_thread

pytestmark = pytest.mark.slow


def labels(run):
    return [row["label"] for row in debate.review_rows(run, "study")]


def test_it_is_taken_by_keyboard_with_one_step_back_but_none_past_an_explanation(tab):
    run = judged([row | {"label": "harmful"} for row in memes(2)])
    with in_a_thread(debate_web.astudy, debate.Study(run, size=2, rated=1)) as client:
        join(tab, client, "p1")
        expect(tab.locator(".turn")).to_have_count(0)
        expect(tab.locator(".picture img")).to_have_js_property("naturalWidth", 12)
        go(tab, "2")
        go(tab, "u")
        expect(tab.locator(".heading")).to_contain_text("1 of 3")
        go(tab, "1")
        expect(tab.locator(".turn")).to_have_count(2)
        go(tab, "2")
        expect(tab.get_by_role("link", name="Back")).to_have_count(0)
        tab.keyboard.type("53421")
        go(tab, "Enter")
        expect(tab.locator("h1")).to_have_text("That was the last one")
    assert [row["score"] for row in debate.review_rows(run, "ratings")] == [5, 3, 4, 2, 1]
    assert [row.get("changed_from") for row in debate.review_rows(run, "study")] == [
        "harmful",
        None,
    ]
    with in_a_thread(debate_web.aview, run) as client:
        visit(tab, client, "/summary")
        expect(tab.locator("#study .total td")).to_have_text(["0 of 1 (0%)", "1 of 1 (100%)"])


def test_an_answer_that_is_pressed_twice_is_given_once(tab):
    with in_a_thread(debate_web.astudy, debate.Study(run := judged(memes(4)), rated=0)) as client:
        join(tab, client, "p1")
        for milliseconds in (120, 400):
            press_twice(tab, "1", milliseconds)
        expect(tab.locator(".heading")).to_contain_text("3 of 4")
    assert len(labels(run)) == 2


def test_only_assigned_sides_are_shown_and_a_protocol_without_them_does_not_start(tab):
    model = Model(lambda request: "It is plainly so. Answer: harmful")
    for protocol in ("society", "self-consistency", "chain-of-thought"):
        judged(["0.9 a", "0.9 b"], protocol, model, protocol=protocol)
        refused = cli("view", protocol, "--blind")
        assert (refused.exit_code, "give the verdict away" in refused.stderr) == (2, True)
    run = judged(["0.9 a", "0.9 b"], protocol={"name": "moderated", "rounds": 2})
    with in_a_thread(debate_web.astudy, debate.Study(run, rated=0)) as client:
        join(tab, client, "p1")
        go(tab, "1")
        headings = tab.locator(".turn h3").all_inner_texts()
        assert sorted(headings) == ["For harmful"] * 2 + ["For harmless"] * 2


def test_moved_images_give_a_neutral_message_and_no_answer_is_taken(tab):
    Path("harmful").mkdir()
    rows = [{"text": f"0.9 {n}", "image": str(picture(f"harmful/r{n}.png"))} for n in range(2)]
    with in_a_thread(debate_web.astudy, debate.Study(run := judged(rows))) as client:
        join(tab, client, "p1")
        Path("harmful").rename("elsewhere")
        tab.keyboard.press("i")
        expect(tab.locator(".cover")).to_have_text("This image can't be shown just now.")
        go(tab, "1")
        visit(tab, client, "/trial?name=p1")
        expect(tab.get_by_role("alert")).to_contain_text("can't be shown just now")
        assert "harmful" not in tab.content()
    assert labels(run) == []


def test_a_name_resumes_in_any_case_is_taken_once_finished_and_can_be_removed(tab):
    take(study := debate.Study(run := judged(memes(2)), rated=0), "Early")
    with in_a_thread(debate_web.astudy, study) as client:
        join(tab, client, "P1")
        go(tab, "1")
        join(tab, client, " p1")
        expect(tab.locator(".heading")).to_contain_text("2 of 2")
        join(tab, client, "early")
        expect(tab.get_by_role("alert")).to_contain_text("The name early is taken")
    with in_a_thread(debate_web.aview, run) as client:
        visit(tab, client, "/summary")
        expect(tab.locator("#study h2")).to_contain_text("answers that match the judge's")
        expect(tab.locator("#study .total td")).to_have_text(["1 of 2 (50%)", "1 of 1 (100%)"])
        click(tab, "Remove")
        click(tab, "Remove them")
        expect(tab.locator("#study th[scope=row]")).to_have_text(["P1", "Everyone"])


def test_a_second_tab_keeps_its_own_image_and_its_late_answer_is_not_taken(tab):
    sizes = {f"0.9 {width}": width for width in (40, 50)}
    rows = [{"text": t, "image": str(picture(f"{w}.png", size=(w, 30)))} for t, w in sizes.items()]
    with in_a_thread(debate_web.astudy, debate.Study(run := judged(rows), rated=0)) as client:
        join(tab, client, "p1")
        (second := tab.context.new_page()).goto(tab.url)
        go(second, "1")
        tab.bring_to_front()
        tab.keyboard.press("i")
        width = sizes[tab.locator(".words").inner_text()]
        expect(tab.locator(".picture img")).to_have_js_property("naturalWidth", width)
        go(tab, "2")
        expect(tab.get_by_role("alert")).to_contain_text("That answer was not taken")
    assert labels(run) == ["harmless"]


def test_on_a_phone_the_arguments_come_before_the_answers_and_a_scale_is_one_row(new_tab):
    run, phone = judged(memes(2), model=Model(lambda _: "So it is. " * 40)), new_tab(**PHONE)
    with in_a_thread(debate_web.astudy, debate.Study(run, rated=1)) as client:
        join(phone, client, "p1")
        click(phone, "harmful")
        expect(phone.locator(".turn h3").first).to_be_in_viewport(ratio=1)
        last, answers = (phone.locator(each).last.bounding_box() for each in (".turn", ".actions"))
        assert last["y"] + last["height"] <= answers["y"]
        click(phone, "harmful")
        for scale in phone.get_by_role("radiogroup").all():
            boxes = [label.bounding_box() for label in scale.locator("label").all()]
            assert len({box["y"] for box in boxes}) == 1
            assert min(box["height"] for box in boxes) >= 40
        assert phone.locator("html").evaluate("page => page.scrollWidth") == 360


def test_each_source_is_rated_on_the_same_items(tab):
    def declines_once(request):
        if "0.9 b" in prompt(request) and FOR_HARMFUL in prompt(request):
            raise debate.Refusal("No.")

    texts = ["0.9 a", "0.9 b", "0.9 c"]
    run, other = judged(texts), judged(texts, "other", Model(declines_once))
    study = debate.Study(run, against=other, criteria=["fluency"])
    with in_a_thread(debate_web.astudy, study) as client:
        join(tab, client, "p1")
        for _ in texts:
            go(tab, "1")
        while tab.locator(".ratings").count():
            tab.keyboard.press("4")
            go(tab, "Enter")
    rated = sorted((row["source"], row["id"]) for row in debate.review_rows(run, "ratings"))
    assert rated == [("other", "r0"), ("other", "r2"), ("run", "r0"), ("run", "r2")]
