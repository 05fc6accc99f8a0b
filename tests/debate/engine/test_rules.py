"""One debate for a whole policy: a result for each rule, and one row for each post."""

import asyncio
import json

import pytest

import debate
from tests.debate.harness import Model, cli, exported, prompt, run
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder

RULES = {
    "T1": {"text": "No threats.", "severity": "high"},
    "T2": {"text": "No adverts.", "severity": "low"},
    "T3": "No slurs.",
    "T4": "No doxxing.",
}
SECTIONS = {"task": {"extends": "moderation", "rules": RULES}, "judge": "llm"}
POSTS = [
    {"id": "both", "text": "Buy now, or else. #T1 #T2", "label": "T1, T2"},
    {"id": "advert", "text": "Buy now. #T2", "label": "T2"},
    {"id": "fine", "text": "Good morning.", "label": "none"},
    {"id": "unsure", "text": "Hmm. ?T3", "label": "none"},
]


def moderator(request):
    """Finds each rule broken whose id the post has after a #, and can't tell after a ?."""
    said = prompt(request)
    if not request.questions:
        return "It breaks T1 with a menace. It breaks T2 with a sale. It breaks T9 as well."
    return json.dumps(
        {
            id: "prohibited" if f"#{id}" in said else "undecided" if f"?{id}" in said else "allowed"
            for id in request.questions
        }
    )


def test_a_post_takes_four_calls_and_is_one_row():
    finished = run(POSTS, model := Model(moderator), sections=SECTIONS)
    assert len(model.requests) == 4 * len(finished) == 16
    assert finished.summary.counts == {"decided": 3, "undecided": 1}
    assert [(r["label"], r["gold"], r["rules"], r["severity"]) for r in finished] == [
        ("prohibited", "prohibited", ["T1", "T2"], "high"),
        ("prohibited", "prohibited", ["T2"], "low"),
        ("allowed", "allowed", [], None),
        (None, "allowed", [], None),
    ]
    both, advert, *_ = finished
    assert (both["usage"]["calls"], len(both["turns"])) == (4, 2)
    assert [id in both["explanation"] for id in ("T1", "T2", "T9")] == [True, True, False]
    assert "T1" not in advert["explanation"]
    assert [row["label"] for row in finished.only("T1")][:2] == ["prohibited", "allowed"]
    assert "by_rule" in cli("export", "run", "--format", "csv").stdout


def test_a_review_of_one_rule_changes_the_posts_reviewed_label():
    finished = run(POSTS, Model(moderator), sections=SECTIONS)
    debate.add_review(finished.only("T2"), "advert", "allowed")
    debate.add_review(finished.only("T2"), "both", "allowed")
    assert [row.get("reviewed_label") for row in finished][:3] == ["prohibited", "allowed", None]


def test_it_resumes_and_is_judged_again_with_no_new_debate():
    run(POSTS, Model(moderator), sections=SECTIONS, limit=2)
    before = exported(run(POSTS, Model(moderator), sections=SECTIONS))
    config = {"backends": {"m": (model := Model(moderator))}}
    assert exported(debate.judge("run", config, out="judged", progress=False)) == before
    assert all(request.questions for request in model.requests)
    with pytest.raises(debate.UsageError, match=r"task\.rules\.T3"):
        run(POSTS, Model(moderator), sections=SECTIONS, overrides=["task.rules.T3=No insults."])


def test_the_service_answers_with_one_row():
    async def serve():
        config = SECTIONS | {"backends": {"m": moderator}}
        async with debate.open_service(config, out="run") as service:
            return await service.judge(debate.Submission(text="Pay, or else. #T1"))

    assert [(row["rules"], row["severity"]) for row in asyncio.run(serve())] == [(["T1"], "high")]


def test_rules_may_not_be_one_of_several_categories():
    tasks = [SECTIONS["task"], {"extends": "moderation", "name": "b", "policy": "Be kind."}]
    with pytest.raises(debate.UsageError, match="only task"):
        debate.load_config({"task": tasks})
