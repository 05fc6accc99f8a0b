from concurrent.futures import ThreadPoolExecutor, wait

import pytest

import debate
import debate_web
from tests.debate.reviewing.helpers import history, judged
from tests.plugins.web.moderators import clear_together, form_of, moderate
from tests.plugins.web.servers import in_a_thread
from tests.services.test_real_servers import real


@pytest.mark.slow
def test_eight_people_clear_a_queue_and_each_item_has_one_label_from_its_own_reviewer():
    run = judged([f"0.{n % 9 + 1} post {n}" for n in range(120)])
    with in_a_thread(debate_web.aview, run) as client:
        work = clear_together(client.base_url, 8)
    given = sorted((id, label, name) for name in work for id, label, _ in work[name])
    assert [id for id, _, _ in given] == sorted(row["id"] for row in run)
    assert sorted((r.id, r.label, r.reviewer) for r in debate.read_reviews(run)) == given


def test_a_form_counts_for_its_own_item_and_author_and_only_once():
    with in_a_thread(debate_web.aview, run := judged(["0.9 a", "0.9 b"]), reviewer="ana") as client:
        _, fields = form_of(client.get("/item?id=r0"))
        client.post("/reviewer", data={"name": "ben"})
        for _ in range(2):
            client.post("/review?id=r1", data=fields | {"label": "harmless"})
        misnamed = {"id": "r1", "reviewer": "ana", "number": 1}
        assert client.post("/withdraw", data=misnamed).status_code == 404
        nameless = fields | {"label": "harmful", "reviewer": ""}
        assert client.post("/review", data=nameless).status_code == 422
    assert history(run) == ["ana review r0"]


@pytest.mark.services
def test_a_person_reviews_while_a_real_llama_server_is_still_debating():
    rows = [{"id": f"r{n}", "text": f"Day {n} of waiting for the bus."} for n in range(6)]
    settings = {"backends": {"served": real("openai")}, "debaters": {"max_tokens": 24}}
    settings |= {"judge": {"name": "llm", "max_tokens": 32}, "enrichers": []}
    debate.run(rows, settings, out="run", limit=1, progress=False)
    with ThreadPoolExecutor(1) as pool, in_a_thread(debate_web.aview, "run") as client:
        running = pool.submit(debate.run, rows, settings, out="run", progress=False)
        given, meanwhile, finished = [], 0, False
        while not finished:
            finished = bool(wait([running], timeout=0.2).done)
            for status in ("decided", "undecided"):
                given += moderate(client.base_url, "ana", f"status={status}&review=no")
            meanwhile = meanwhile if running.done() else len(given)
    assert running.result().summary.complete
    assert 1 < meanwhile <= len(given) == len(rows)
    assert debate.reviewed_labels("run") == {id: label for id, label, _ in given}
