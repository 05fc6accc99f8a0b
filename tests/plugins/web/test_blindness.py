"""A whole study is crawled for each built-in protocol and task.

Its items look alike and differ in all that must stay hidden. So their pages must be the same too,
and none may hold a hidden word.
"""

import html
import re
from pathlib import Path

import PIL.Image
import PIL.PngImagePlugin
import pytest
from fastapi.testclient import TestClient

import debate
from debate.components.registry import registered
from debate_web.access import Access
from debate_web.apps import study_app
from tests.debate.harness import Model, config

pytestmark = pytest.mark.slow

HIDDEN = "hush"
WITHOUT_SIDES = {"direct", "chain-of-thought", "self-consistency", "society"}
# What differs between two questions by design: the link back, their place and their key.
VARYING = re.compile(
    r'<a href="/trial.*?</a>|trial=\d+|("trial"|progress) value="\d+|Question \d+|\d+ of \d+'
    r"|[0-9a-f]{16}"
)


class ById(debate.Judge):
    async def decide(self, case, transcript):
        label = (case.labels or ["1", "2"])[int(case.item.id[-1]) % 2]
        # A rationale may become the explanation, which is shown for rating.
        return debate.Verdict(
            label=label, reason=HIDDEN, rationale=f"It is {label}.", data={"a": HIDDEN}
        )


class Opinion(debate.Enricher):
    async def enrich(self, case):
        return case.item.model_copy(update={"context": {"earlier_verdict": HIDDEN}})


def speak(request):
    chairs = "You chair" in request.messages[-1].text
    return f"The verdict is {HIDDEN}, so go on." if chairs else "So it is. Answer: 1"


def look_alikes(task):
    Path(HIDDEN).mkdir()
    labels = list(task.spellings()) or (["A", "B"] if task.labels == "options" else ["1", "2"])
    for n in range(4):
        (notes := PIL.PngImagePlugin.PngInfo()).add_text("comment", HIDDEN)
        PIL.Image.new("RGB", (40, 30), "red").save(path := f"{HIDDEN}/{n}.png", pnginfo=notes)
        row = {"id": f"{HIDDEN}{n}", "text": "The same words.", "image": str(Path(path).resolve())}
        row |= {"label": labels[n // 2], "site": HIDDEN, "references": ["A person's reason."]}
        yield row | ({"options": ["one", "two"]} if task.labels == "options" else {})


def crawl(client, label):
    """Answer every question, and follow every link, image and script on the way."""
    reply, questions, visited = client.post("/join", data={"name": "p1"}), [], set()
    while True:
        links = {html.unescape(a) for a in re.findall(r'(?:href|src|image)="(.*?)"', reply.text)}
        for each in (reply, *map(client.get, {"/", *links} - visited)):
            assert each.status_code == 200
            assert HIDDEN not in f"{each.url}{each.headers}{each.content}".lower()
        visited |= {"/", *links}
        if not (form := dict(re.findall(r'"hidden" name="(\w+)" value="(.*?)"', reply.text))):
            return questions
        questions.append(reply.text)
        scores = dict.fromkeys(re.findall(r'name="(score-\w+)"', reply.text), "3")
        reply = client.post("/answer", data=form | (scores or {"label": label}))


def outline(page):
    """A page's words in no order, since the sides swap places."""
    return sorted(VARYING.sub("", page).split())


@pytest.mark.parametrize("protocol", sorted(registered("protocols")))
@pytest.mark.parametrize("name", [*sorted(registered("tasks")), "scale"])
def test_no_page_of_a_study_tells_its_items_apart(protocol, name):
    given = {"question": "How good?", "scale": [1, 5]} if name == "scale" else {"extends": name}
    given |= {"policy": "Be kind."}
    task = debate.load_task(given)
    one_side = {"name": protocol, "stance": next(iter(task.spellings()), "A")}
    fixed = protocol == "consultancy" and task.labels != "open"
    sections = {"task": given, "protocol": one_side if fixed else protocol, "judge": ById()}
    settings = config(Model(speak), enrichers=[Opinion()], **sections)
    run = debate.run(list(look_alikes(task)), settings, out=f"{HIDDEN}-run", progress=False)
    assert run.summary.counts == {"decided": 4}
    if protocol in WITHOUT_SIDES or task.labels == "open":
        with pytest.raises(debate.UsageError, match="give the verdict away"):
            debate.Study(run)
        return
    app = study_app(debate.Study(run, rated=1, criteria=["fluency"]), Access.of("127.0.0.1"))
    with TestClient(app, "http://127.0.0.1") as client:
        questions = crawl(client, next(iter(run))["label"])
        others = ("/item?id=hush0", "/summary", "/prompts?id=hush0", "/version", "/openapi.json")
        assert {client.get(path).status_code for path in others} == {404}
    assert len(questions) > 4
    assert [outline(page) for page in questions[0:4:2]] == list(map(outline, questions[1:4:2]))
    assert ['class="turn' in page for page in questions[:4]] == [False, False, True, True]
