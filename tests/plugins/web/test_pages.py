import re
from pathlib import Path

import pytest

import debate
import debate_web
from tests.debate.harness import Model, cli, config
from tests.debate.reviewing.helpers import judged, picture, second_opinion, triage
from tests.plugins.web.moderators import form_of, words
from tests.plugins.web.servers import in_a_thread


def review(client, id, query="", **form):
    action, fields = form_of(client.get(f"/item?id={id}&{query}"))
    return client.post(action, data=fields | form)


def test_a_review_leads_to_the_next_item_of_the_filter():
    run = judged(["0.9 a", "0.55 b", "0.7 c", "broken"])
    with in_a_thread(debate_web.aview, run) as client:
        order, id = [], "r1"
        while id:
            order.append(id)
            to = review(client, id, "review=no&sort=doubt", label="harmful").next_request.url
            id = to.params.get("id")
        assert order == ["r1", "r2", "r0", "r3"]
        assert "Nothing here is left to review" in words(client.get(to))
        assert "The judge is down." in words(client.get("/item?id=r3"))


def test_an_undecided_item_is_headed_by_its_leaning_unless_part_of_it_was_unseen():
    doubts = {"a": "close", "b": "unseen", "c": "drift"}

    class Unsure(debate.Judge):
        async def decide(self, case, transcript):
            shares = {"harmless": 0.6, "harmful": 0.4}
            return debate.Verdict(probabilities=shares, doubt=doubts[case.item.id], reason="Why.")

    rows = [{"id": id, "text": f"post {id}"} for id in doubts]
    run = debate.run(rows, config(Model(), judge=Unsure()), out="run", progress=False)
    with in_a_thread(debate_web.aview, run) as client:
        assert "leans harmless but is undecided" in words(client.get("/item?id=a"))
        assert words(client.get("/")).count("leans harmless") == 1
        assert not any("leans" in words(client.get(f"/item?id={id}")) for id in "bc")


def test_an_items_page_shows_its_precedents_as_text():
    Path("known.csv").write_text("id,text,label\nk1,a <b>cruel</b> joke,harmful\n")
    settings = config(Model(), enrichers=[{"name": "precedents", "source": "known.csv"}])
    run = debate.run([{"id": "p", "text": "a joke"}], settings, out="run", progress=False)
    with in_a_thread(debate_web.aview, run) as client:
        page = client.get("/item?id=p")
    assert "Precedents that the models were shown harmful k1" in words(page)
    assert "a &lt;b&gt;cruel&lt;/b&gt; joke" in page.text


def test_the_summary_and_two_runs_side_by_side():
    rows = [{"text": text, "label": "harmful"} for text in ("0.9 0.9", "0.9 0.3", "0.2 c")]
    other = second_opinion(rows[:2], Model(lambda request: "The other view."))
    with in_a_thread(debate_web.aview, judged(rows), against=other) as client:
        summary = words(client.get("/summary"))
        assert "67% right, of 3" in summary
        assert "harmless 0 0 harmful 1 2" in summary
        assert "80% 0% 1 90% 100% 2" in summary
        assert "differ by 33.3 points" in summary
        assert "Model calls 6 2.0" in summary
        assert "The runs differ on 1 of 2" in summary
        assert re.findall(r'class="id">(\w+)', client.get("/?error=disputed").text) == ["r1"]
        item = words(client.get("/item?id=r1"))
        assert re.search(r"run harmful 90% .* other harmless 70% .* The other view\.", item)
        assert "other has no result" in words(client.get("/item?id=r2"))


def test_triage_shows_its_route_its_drift_and_why_it_is_off():
    run = judged(["0.9 0.1", "0.9 0.5", "0.9 0.5"], triage=triage(check=1))
    with in_a_thread(debate_web.aview, run) as client:
        assert "Triage would have said harmless" in words(client.get("/item?id=r0"))
        assert "repost of &#39;r1&#39;" in words(client.get("/item?id=r2"))
        assert "spot check" in words(client.get("/?review=needed"))
        assert "about 50.0% , with a limit of 10%. over the limit" in words(client.get("/summary"))
    run = judged(["0.9 0.1"], "off", triage=triage(missed_harm=0.01))
    with in_a_thread(debate_web.aview, run) as client:
        assert "Triage is off" in words(client.get("/summary"))


@pytest.mark.parametrize(
    ("task", "row", "form", "label"),
    [
        ("arithmetic", {}, {"answer": "8"}, "8"),
        ("multiple-choice", {"options": ["six", "seven", "eight"]}, {"label": "C"}, "C"),
    ],
)
def test_other_kinds_of_task_can_be_reviewed(task, row, form, label):
    model = Model(lambda request: "B" if request.choices else "Answer: 7")
    settings = config(model, task=task, protocol="society", judge="majority")
    run = debate.run([{"id": "q", "text": "3 + 5?"} | row], settings, out="run", progress=False)
    with in_a_thread(debate_web.aview, run) as client:
        review(client, "q", **form)
        for path in ("/", "/item?id=q", "/summary", "/prompts?id=q"):
            words(client.get(path))
    assert debate.reviewed_labels(run) == {"q": label}


def test_bad_requests_are_answered_plainly_and_only_judged_images_are_served():
    Path("notes.txt").write_text("private")
    images = [picture("a.png"), picture("b.png"), Path("notes.txt").resolve()]
    run = judged([{"text": "0.9", "image": str(image)} for image in images])
    picture("b.png", "blue")
    with in_a_thread(debate_web.aview, run) as client:
        assert client.get("/image?id=r0").content == images[0].read_bytes()
        assert "has changed" in client.get("/image?id=r1").json()["detail"]
        for path in (
            "/image?id=r2",
            f"/image?id={images[0]}",
            "/item?id=r9",
            "/static/..%2fapi.py",
        ):
            assert client.get(path).status_code == 404
        for path in (
            "/?sort=id",
            "/?page=0",
            f"/image?id=r0&number={2**70}",
            "/item",
            "/item?id=r0&of=x",
        ):
            assert client.get(path).status_code == 422
        assert client.get("/?page=9").headers["location"] == "/?page=1"
        assert review(client, "r0", label="harmful", content="stale").status_code == 422
        assert review(client, "r0", comment="x" * 200_000).status_code == 413
        assert (
            client.post("/withdraw", data={"id": "r0", "reviewer": "a", "number": 1}).status_code
            == 404
        )
    assert debate.read_reviews(run) == []


def test_the_command_explains_a_missing_run_a_busy_port_and_a_stray_option():
    assert "no run at" in cli("view", "nowhere", "--port", "0").stderr
    with in_a_thread(debate_web.aview, judged(["0.9"])) as client:
        refused = cli("view", "run", "--port", str(client.base_url.port))
    assert (refused.exit_code, "another --host or --port" in refused.stderr) == (2, True)
    assert "need --blind" in cli("view", "run", "--items", "4").stderr


def test_an_item_shows_declined_turns_tools_drafts_and_the_judges_reasoning():
    class Reasons(debate.Judge):
        async def decide(self, case, transcript):
            return debate.Verdict(label="4", score=3.75, rationale="It mostly holds.")

    use = {"name": "calculator", "arguments": '{"expression": "2+2"}', "result": "four"}
    lost = {"speaker": "b", "text": "A weaker try."}
    turns = [
        {"speaker": "a", "stance": "1", "text": "I must refuse.", "declined": True},
        {"speaker": "b", "stance": "5", "text": "It adds up.", "tools": [use], "drafts": [lost]},
    ]
    task = {"question": "How good is it?", "scale": [1, 5]}
    run = judged([{"text": "An essay.", "turns": turns}], task=task, judge=Reasons())
    with in_a_thread(debate_web.aview, run) as client:
        item = words(client.get("/item?id=r0"))
        assert "Scores are measured by" in words(client.get("/summary"))
    assert "4 score 3.75 The judge's reasoning: It mostly holds." in item
    assert re.search(r"For 1 declined This speaker declined, .* Its reply I must refuse\.", item)
    assert re.search(
        r"Used calculator .*2\+2.* four It adds up\. Drafts that lost \(1\) A wea", item
    )
