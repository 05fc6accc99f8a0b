"""What reaches a model and an export, from real files."""

import json

import PIL.Image
import pytest

import debate

TASK = {"name": "spam", "question": "Is it spam?", "labels": ["ham", "spam"], "flagged": "spam"}


class Model:
    """Finds everything to be spam, and keeps what it was asked."""

    def __init__(self):
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        return "spam" if request.choices else "It looks that way to me."


@pytest.fixture
def run(tmp_path):
    def run(source, out="run"):
        model = Model()
        config = {"task": TASK, "backends": {"f": model}}
        return debate.run(source, config, out=tmp_path / out, progress=False), model.requests

    return run


def test_neither_the_same_text_nor_the_same_image_shares_a_call(run, tmp_path):
    for colour in ("red", "blue"):
        PIL.Image.new("RGB", (8, 8), colour).save(tmp_path / f"{colour}.png")
    (tmp_path / "a.csv").write_text("image,text\nred.png,one\nblue.png,one\nblue.png,two\n")
    finished, _ = run(tmp_path / "a.csv")
    results = [result for _, result in finished.records()]
    assert len({key for r in results for key in r.calls}) == 3 * len(results[0].calls) > 0
    shown = [finished.calls(result)[0][0].images[0].load().getpixel((0, 0)) for result in results]
    assert shown == [(255, 0, 0), (0, 0, 255), (0, 0, 255)]


def test_a_missing_image_fails_its_item_alone(run, tmp_path):
    (tmp_path / "a.csv").write_text("image,text\n,one\ngone.png,two\n,three\n")
    rows = list(run(tmp_path / "a.csv")[0])
    assert [row["status"] for row in rows] == ["decided", "failed", "decided"]
    assert str(tmp_path / "gone.png") in rows[1]["reason"]


def test_a_csv_from_excel_with_numbers_for_labels(run, tmp_path):
    content = "id;text;label;why\r\n007;très não niño;1;giveaway\r\n8;NA;0;\r\n9;none;;\r\n"
    (tmp_path / "a.csv").write_bytes(content.encode("cp1252"))
    finished, requests = run(tmp_path / "a.csv")
    assert [(row["id"], row["text"], row["gold"]) for row in finished] == [
        ("007", "très não niño", "spam"),
        ("8", "NA", "ham"),
        ("9", "none", None),
    ]
    prompts = "".join(message.text for request in requests for message in request.messages)
    assert "très não niño" in prompts
    assert "giveaway" not in prompts


@pytest.mark.parametrize("name", ["export.jsonl", "export.csv"])
def test_an_export_reads_back_as_its_input(run, tmp_path, name):
    texts = ["=1+1", "'quoted", " -5", "two\r\nlines", '{"a": 1}', "\tNA"]
    more = {"caption": "[1]", "status": "open", "tags": ["a", 1], "=sum": "@me"}
    records = [{"id": f"-{n}", "text": text, "label": "ham"} | more for n, text in enumerate(texts)]
    records += [{"id": "007", "text": "unlabelled"}, {"id": "gone", "image": "gone.png"}]
    first, requests = run(records)
    debate.export(first, tmp_path / name)

    back = list(debate.read_rows(tmp_path / name))
    for row, (original, result) in zip(back, first.records(), strict=True):
        assert row.model_dump(exclude={"turns"}) == original.model_dump(exclude={"turns"})
        assert (row.task, row.turns) == ("spam", result.turns)
        assert (row.verdict.status, row.verdict.label) == (result.status, result.label)
        assert row.verdict.usage.calls == result.usage.calls
    assert [row.gold for row in back[-3:]] == ["ham", None, None]

    second, later_requests = run(tmp_path / name, "again")
    assert [row | {"usage": 0} for row in second] == [row | {"usage": 0} for row in first]
    assert 0 < len(later_requests) < len(requests)


def test_a_trimmed_export_still_gives_no_verdict_as_gold():
    rounds = {"1": {"label": "ham"}}
    record = {"text": "t", "status": "decided", "label": "spam", "task": "spam", "rounds": rounds}
    (row,) = debate.read_rows([record])
    assert (row.gold, row.verdict.label, row.verdict.rounds[1].label) == (None, "spam", "ham")
    assert "verdict" not in json.loads(row.model_dump_json())


def test_a_queue_with_its_own_status_is_not_an_export():
    (row,) = debate.read_rows([{"text": "t", "status": "pending", "label": "spam"}])
    assert (row.gold, row.verdict, row.columns) == ("spam", None, {"status": "pending"})


def test_an_export_with_retyped_headers_gives_no_verdict_as_gold(read):
    (row,) = read("a.csv", "ID,Text,Gold,Status,Label,Note\n1,t,ham,decided,spam,n\n")
    assert (row.gold, row.verdict.label, row.columns) == ("ham", "spam", {"Note": "n"})


class Thorough(debate.Judge):
    async def decide(self, case, transcript):
        return debate.Verdict(doubt="close", rationale='["a"]', score=0.5, data={"k": [1]})


@pytest.mark.parametrize("name", ["export.jsonl", "export.csv"])
def test_a_verdicts_rarer_fields_and_every_picture_are_read_back(tmp_path, name):
    pictures = [PIL.Image.new("RGB", (4, 4), colour) for colour in ("red", "blue")]
    rows = [{"images": pictures, "score": "12"}, {"text": "t", "images": "3"}]
    config = {"task": {"question": "?", "labels": ["a", "b"]}, "protocol": "direct"}
    run = debate.run(rows, config | {"judge": Thorough()}, out=tmp_path / "run", progress=False)
    debate.export(run, tmp_path / name)
    kept = {"doubt", "rationale", "score", "data"}
    for back, (row, result) in zip(debate.read_rows(tmp_path / name), run.records(), strict=True):
        assert (back.images, back.columns) == (row.images, row.columns)
        assert back.verdict.model_dump(include=kept) == result.model_dump(include=kept)
