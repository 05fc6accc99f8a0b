import random

import pytest

import debate
from debate import QueueFilter, ReviewQueue
from tests.debate.harness import TASK, Model
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.reviewing.helpers import SPAM, judged, second_opinion, triage

ROWS = [
    {"text": "0.9 Große Straße", "label": "harmful"},
    {"text": "0.2 100% a_b", "label": "1"},
    {"text": "0.7 猫が好き", "label": "harmless"},
    {"text": "0.55 unsure", "label": "harmful"},
    {"text": "broken"},
    {"text": "0.01 it's fine", "label": "harmless"},
]


def found(queue, number=1, **filter):
    items, _ = queue.page(QueueFilter(**filter), number)
    return " ".join(item.row.id for item in items)


def test_filters_searches_and_sorts():
    with ReviewQueue(run := judged(ROWS)) as queue:
        assert found(queue, sort="doubt") == "r3 r2 r1 r0 r5 r4"
        assert found(queue, sort="newest", label="harmless") == "r5 r1"
        assert found(queue, status="undecided") == "r3"
        errors = {kind: found(queue, error=kind) for kind in ("wrong", "missed", "false-flag")}
        assert errors == {"wrong": "r1 r2", "missed": "r1", "false-flag": "r2"}
        assert found(queue, error="failed") == found(queue, q="judge DOWN") == "r4"
        searches = {"STRASSE gro": "r0", "%": "r1", "_": "r1", "好": "r2", "'": "r5", "R3": "r3"}
        assert {q: found(queue, q=q) for q in searches} == searches
        assert found(queue, review="needed") == "r3 r4"
        debate.add_review(run, "r2", "harmful", comment="Sarcasm")
        debate.add_review(run, "r3", "harmful")
        last = debate.add_review(run, "r0", "harmless")
        assert (found(queue, review="needed"), found(queue, q="sarcasm")) == ("r4", "r2")
        assert found(queue, error="false-flag") == found(queue, review="overruled") == "r0"
        debate.withdraw_review(run, last.number)
        assert found(queue, review="yes") == "r2 r3"


@pytest.mark.parametrize("sort", ["input", "doubt", "newest", "random"])
def test_pages_and_neighbours_visit_every_entry_once_in_the_same_order(sort):
    draw = random.Random(0)
    run = judged([f"{draw.choice([0.1, 0.3, 0.9])} {n}" for n in range(20)], task=[TASK, SPAM])
    with ReviewQueue(run) as queue:
        queue.page_size, filter = 7, QueueFilter(sort=sort)
        items = [item for number in range(1, 9) for item in queue.page(filter, number)[0]]
        keys = [None, *((item.row.id, item.task.name) for item in items), None]
        assert len(set(keys)) == 41
        numbers = [int(item.row.id[1:]) for item in items]
        assert (numbers == sorted(numbers)) == (sort == "input")
        for n, item in enumerate(items):
            around = queue.neighbours(filter, item)
            assert (around.previous, around.before, around.next) == (keys[n], n, keys[n + 2])


def test_it_follows_new_results_and_edited_rows():
    run = judged(["0.9 a", "broken"])
    debate.add_review(run, "r0", "harmless")
    with ReviewQueue(run) as queue:
        seen = []

        def look(request):
            seen.append(queue.counts()["pending"])

        judged(["0.9 edited", "0.1 b", *(f"0.1 {n}" for n in range(60))], model=Model(look))
        assert seen[0] == 62 > seen[-1]
        assert queue.counts()["pending"] == 0
        assert found(queue, review="older") == found(queue, q="edited") == "r0"
        assert found(queue, review="yes") == ""


def test_two_runs_are_compared_as_either_grows():
    first, second = judged(texts := ["0.9 0.1", "0.9 0.9", "0.1 0.5"]), second_opinion(texts[:2])
    with ReviewQueue(first, second) as queue:
        assert found(queue, error="disputed") == "r0"
        second_opinion(texts)
        assert found(queue, error="disputed") == "r0 r2"
        assert queue.item("r0")["posts"].other.label == "harmless"
        assert queue.tally().versus["harmless", None] == 1
    with pytest.raises(debate.UsageError, match="different tasks"):
        ReviewQueue(first, judged(["0.9"], "spam", task=SPAM))


def test_the_tally_agrees_with_eval():
    draw = random.Random(1)
    labels = TASK["labels"]
    run = judged(
        [{"text": f"{draw.random():.2} {n}", "label": draw.choice(labels)} for n in range(40)]
    )
    debate.add_review(run, "r0", "harmful")
    debate.add_review(run, "r1", "harmless")
    with ReviewQueue(run) as queue:
        tally, only = queue.tally(), queue.tally(reviews_only=True)
    cells = debate.evaluate(run).confusion
    assert {(gold, label or "(no verdict)"): n for (gold, label), n in tally.confusion.items()} == {
        (gold, label): n for gold, row in cells.items() for label, n in row.items()
    }
    right = sum(each.n * each.right for each in tally.calibration) / 40
    assert right == pytest.approx(debate.evaluate(run, forced=True).accuracy)
    assert (only.confusion.total(), tally.usage.calls, tally.usage.cost) == (2, 80, None)


def test_spot_checks_are_queued_and_show_drift():
    # Triage clears them all. In the second half, the debate finds every other one harmful.
    texts = [f"{0.9 if n >= 100 and n % 2 else 0.1} 0.1 {n}" for n in range(200)]
    run = judged([*texts, *(f"0.9 0.5 {n}" for n in range(50))], triage=triage(check=0.4))
    with ReviewQueue(run) as queue:
        checked = [row["id"] for row in run if row["route"] == "checked"]
        assert found(queue, review="needed").split() == checked[:50]
        tally = queue.tally()
        assert sum(period.cleared for period in tally.drift) == len(checked)
        assert tally.drift[0].missed == 0 < tally.drift[-1].missed
        missed = 200 * sum(texts[int(id[1:])].startswith("0.9") for id in checked) / len(checked)
        assert tally.missed_harm == pytest.approx(missed / (missed + 50))
        assert tally.false_flags is None
        debate.add_review(run, checked[0], "harmful")
        assert queue.tally().drift[0][1:4:2] == (1, 1)


def test_two_runs_are_joined_by_content_or_refused():
    first = judged(["0.9 a", "0.1 b", "0.9 c"])
    with ReviewQueue(first, judged(["0.1 b", "0.9 a", "0.1 another"], "sorted")) as queue:
        assert queue.tally().versus == {("harmful", "harmful"): 1, ("harmless", "harmless"): 1}
        assert queue.item("r2")["posts"].other is None
    with pytest.raises(debate.UsageError, match="same text and images"):
        ReviewQueue(first, judged(["0.9 x", "0.1 y", "0.9 z"], "unrelated"))


def test_an_index_that_followed_random_acts_equals_a_fresh_one():
    draw = random.Random(2)
    run = judged([f"{draw.choice([0.1, 0.55, 0.9])} {n % 5}" for n in range(14)])
    with ReviewQueue(run) as queue:
        for _ in range(50):
            review = queue.review(draw.randint(1, 60))
            if review and review.act == "review":
                (debate.withdraw_review if review.stands else debate.restore_review)(
                    run, review.number
                )
            else:
                who = {"reviewer": draw.choice("abc"), "settles": draw.random() < 0.2}
                debate.add_review(run, f"r{draw.randrange(14)}", draw.choice("01"), **who)
        with ReviewQueue(run) as fresh:
            assert queue.counts() == fresh.counts()
            followed, built = (vars(each.tally()) for each in (queue, fresh))
        for name in ("confusion", "reviews", "reviewers", "agreements", "disagreed"):
            assert followed[name] == built[name]
        assert found(queue, review="yes").split() == [r["id"] for r in run if "reviewed_label" in r]


def test_an_erased_item_leaves_the_index():
    with ReviewQueue(run := judged(["0.9 secret", "0.9 b"])) as queue:
        debate.add_review(run, "r0", "harmful", comment="A secret too.")
        assert queue.take(QueueFilter(review="yes"), "ana") == ("r0", "posts")
        debate.erase(run, ["r0"])
        assert (found(queue, q="secret"), queue.counts()["all"], queue.team.holders()) == (
            "",
            1,
            {},
        )
