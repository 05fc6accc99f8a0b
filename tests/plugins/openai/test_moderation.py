"""The moderation endpoint as a judge. Its replies here are built from the SDK's own types."""

import pytest
from openai.types import ModerationCreateResponse
from openai.types.moderation import CategoryScores
from openai.types.moderation_create_params import ModerationCreateParams
from PIL import Image
from pydantic import TypeAdapter

import debate
from tests.services.wire import Canned

CATEGORIES = [field.alias or name for name, field in CategoryScores.model_fields.items()]
SEEING = ("violence", "violence/graphic", "sexual", "self-harm")
TASK = {"extends": "moderation", "policy": "Be kind."}


def moderate(seen):
    """A category scores high if the text names it."""
    assert seen.path == "/v1/moderations"
    given = TypeAdapter(ModerationCreateParams).validate_python(seen.body) and seen.body["input"]
    parts = [{"type": "text", "text": given}] if isinstance(given, str) else given
    text, pictures = "".join(p.get("text", "") for p in parts), sum("text" not in p for p in parts)
    assert pictures <= 1
    scores = {name: 0.9 if name in text else 0.01 for name in CATEGORIES}
    result = {
        "flagged": max(scores.values()) > 0.5,
        "categories": {name: score > 0.5 for name, score in scores.items()},
        "category_scores": scores,
        "category_applied_input_types": {
            name: ["text"] * bool(text) + ["image"] * (pictures and name in SEEING)
            for name in CATEGORIES
        },
    }
    body = ModerationCreateResponse.model_validate({"id": "m", "model": "m", "results": [result]})
    return Canned(body=body.model_dump(by_alias=True))


@pytest.fixture
def judged(service, tmp_path):
    service.answer = lambda seen: service.script.pop(0) if service.script else moderate(seen)

    def run(rows, labels, **more):
        backend = {"provider": "openai-moderation", "base_url": f"{service.url}/v1"}
        config = {
            "task": TASK,
            "backends": {"free": backend | {"backoff": 0.001}},
            "protocol": "direct",
            "enrichers": [],
            "judge": {"name": "classifier", "backend": "free", "labels": labels},
        }
        return list(debate.run(rows, config | more, out=tmp_path / "run", progress=False))

    return run


def test_only_the_mapped_categories_count_and_the_end_of_a_long_post_is_read(judged):
    texts = ["hate", "sexual", "Lovely day. " * 600 + "violence"]
    rows = judged([{"text": text} for text in texts], {"prohibited": ["hate", "violence"]})
    assert [row["label"] for row in rows] == ["prohibited", "allowed", "prohibited"]
    assert rows[0]["probabilities"] == pytest.approx({"allowed": 0.1, "prohibited": 0.9})
    assert rows[0]["usage"]["cost"] == 0


def test_faults_are_retried_and_a_rerun_makes_no_call(judged, service):
    service.script = [
        Canned(429, {"error": {"message": "Slow down"}}),
        Canned(body={"results": []}),
    ]
    for _ in range(2):
        assert judged([{"text": "hate"}], {"prohibited": "hate"})[0]["label"] == "prohibited"
    assert len(service.seen) == 3


@pytest.mark.parametrize(
    ("category", "caption", "label"),
    [("violence", "", "allowed"), ("hate", "", None), ("hate", "A dog", "allowed")],
)
def test_a_picture_that_a_category_ignores_is_not_cleared(
    judged, service, tmp_path, category, caption, label
):
    images = [str(tmp_path / f"{colour}.png") for colour in ("red", "blue")]
    for colour, path in zip(("red", "blue"), images, strict=True):
        Image.new("RGB", (8, 8), colour).save(path)
    [row] = judged(
        [{"text": "Look", "images": images, "caption": caption}], {"prohibited": category}
    )
    assert row["label"] == label
    assert len({seen.body["input"][1]["image_url"]["url"] for seen in service.seen}) == 2


def test_each_rule_of_a_policy_has_its_own_categories(judged):
    task = {"extends": "moderation", "rules": {"H": "No hate.", "V": "No threats."}}
    [row] = judged([{"text": "violence"}], {"H": "hate", "V": "violence"}, task=task)
    assert row["rules"] == ["V"]


def test_an_unknown_category_stops_the_run_and_names_the_nearest(judged):
    with pytest.raises(debate.DebateError, match=r"no category 'harasment'.*harassment"):
        judged([{"text": "Hello"}], {"prohibited": "harasment"})


def test_it_refuses_to_debate(judged, service):
    with pytest.raises(debate.DebateError, match="protocol: direct"):
        judged([{"text": "Hello"}], {"prohibited": "hate"}, protocol="dialectic")
    assert not service.seen
