import asyncio
from pathlib import Path

import PIL.Image
import pytest

import debate
from debate import Submission
from tests.debate.harness import FOR_HARMFUL, TASK, Model, config, prompt
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.reviewing.helpers import SPAM, judged, picture, settings, triage


def served(work, config=None, **options):
    async def main():
        async with debate.open_service(config or settings(), out="served", **options) as service:
            return await work(service)

    return asyncio.run(main())


def judge_all(submissions, config=None):
    async def work(service):
        return [
            row for rows in await asyncio.gather(*map(service.judge, submissions)) for row in rows
        ]

    return served(work, config)


def test_it_gives_the_rows_that_a_run_would_and_keeps_them_over_a_restart():
    image, config = picture(), settings(model := Model(), task=[TASK, SPAM])
    rows = judge_all([Submission("0.9 a", image.read_bytes(), id="r0")], config)
    expected = judged([{"text": "0.9 a", "image": str(image)}], task=[TASK, SPAM])
    assert [row | {"image": str(image)} for row in rows] == list(expected)
    assert Path(rows[0]["image"]).read_bytes() == image.read_bytes()
    Path(rows[0]["image"]).unlink()
    rows += judge_all([Submission("0.1 b")], config)
    assert (list(debate.Run("served")), len(model.requests)) == (rows, 8)


@pytest.mark.parametrize("said", [True, False])
def test_the_config_can_say_that_a_posts_text_is_its_lettering(said):
    seen = []

    class Looking(debate.Enricher):
        async def enrich(self, case):
            seen.append(case.item.text_is_lettering)
            return case.item

    config = settings(enrichers=[Looking()], input={"text_is_lettering": said})
    judge_all([Submission("0.9 a", picture().read_bytes())], config)
    assert seen == [said]


def test_the_same_item_is_judged_once_and_a_failed_one_again():
    down = True

    def script(request):
        if down and "flaky" in prompt(request):
            raise debate.ItemError("Down.")

    config = settings(model := Model(script))
    first, twin, flaky = judge_all([*[Submission("0.9 a")] * 2, Submission("0.9 flaky")], config)
    assert (first, flaky["status"]) == (twin, "failed")
    down, model.requests = False, []
    again, mended = judge_all([Submission("0.9 a"), Submission("0.9 flaky")], config)
    assert (again, mended["status"], len(model.requests)) == (first, "decided", 2)
    assert len(debate.Run("served")) == 2


def test_concurrent_items_share_batches():
    sizes = []
    batcher = debate.Batcher(lambda batch: sizes.append(len(batch)) or ["So."] * len(batch), 16)

    async def work(service):
        jobs = await service.submit([Submission(f"0.9 {n}") for n in range(4)])
        await asyncio.gather(*(job.rows() for job in jobs))

    async def model(request):
        return await batcher(request)

    served(work, settings(model))
    assert sizes == [8]


def test_a_turn_arrives_before_the_debate_ends_and_a_full_queue_takes_nothing():
    release = asyncio.Event()

    async def model(request):
        if FOR_HARMFUL in prompt(request):
            await release.wait()
        return "So it is."

    async def work(service):
        job, _ = await service.submit([Submission("0.9 a"), Submission("0.9 b")])
        turns = job.turns()
        assert (await anext(turns))[1].stance == "harmless"
        with pytest.raises(debate.QueueFull):
            await service.submit([Submission("0.9 c"), Submission("0.9 d")])
        assert (service.load, service.capacity) == (2, 3)
        release.set()
        assert [turn.stance async for _, turn in turns] == ["harmful"]

    served(work, settings(debate.FunctionBackend(function=model, concurrency=2)), queue=1)


def test_triage_and_reposts_apply():
    texts = ["0.9 0.1", "0.9 0.5", "0.9 0.5"]
    submissions = [Submission(text, id=str(n)) for n, text in enumerate(texts)]
    rows = judge_all(submissions, settings(triage=triage(check=0)))
    outcomes = [(row["route"], row["label"]) for row in rows]
    assert outcomes == [("triaged", "harmless"), (None, "harmful"), ("repost", "harmful")]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (Submission(" "), "Item 1: There is nothing to judge"),
        (Submission(image=b"<svg/>"), "is not an image"),
        (Submission("x" * 200_001), "over the limit"),
        (Submission("a", id="a\nb"), "printable"),
        (Submission("other", id="taken"), "other content"),
    ],
)
def test_one_bad_item_refuses_its_batch_and_leaves_nothing(bad, message):
    async def work(service):
        with pytest.raises(debate.UsageError, match=message):
            await service.submit([Submission("0.9", picture().read_bytes(), id="taken"), bad])
        assert service.load == 0

    served(work)
    assert (len(debate.Run("served")), Path("served/uploads").exists()) == (0, False)


def test_a_spent_budget_stops_new_items_but_not_stored_ones():
    async def work(service):
        rows = await service.judge(Submission("0.9 a"))
        with pytest.raises(debate.ServiceError, match=r"budget\.calls"):
            await service.judge(Submission("0.9 b"))
        assert await service.judge(Submission("0.9 a")) == rows

    served(work, settings(budget={"calls": 2}))


def test_it_refuses_a_folder_with_another_run():
    judge_all([Submission("0.9")])
    with pytest.raises(debate.UsageError, match="seed was 0"):
        judge_all([], settings(seed=1))
    Path("served").rename("old")
    judged(["0.9"], "served")
    with pytest.raises(debate.UsageError, match="made from an input file"):
        judge_all([])


def test_a_served_run_moves_with_its_uploads(tmp_path):
    PIL.Image.new("RGB", (8, 8), "red").save(tmp_path / "a.png")
    post = debate.Submission(id="a", text="Hi.", images=[(tmp_path / "a.png").read_bytes()] * 2)

    async def judge(out):
        async with debate.open_service(config(Model()), out=out) as service:
            return await service.judge(post), service.spent.calls

    asyncio.run(judge(tmp_path / "old"))
    moved = (tmp_path / "old").rename(tmp_path / "new")
    [row] = debate.Run(moved)
    assert [Path(path).is_file() for path in row["images"]] == [True, True]
    assert asyncio.run(judge(moved)) == ([row], 0)


def test_a_full_disk_stops_it_taking_items_until_there_is_room(tmp_path, monkeypatch):
    monkeypatch.setattr("debate.serving.service.DISK_RETRY_SECONDS", 0)
    model = Model()

    async def serve():
        async with debate.open_service(config(model), out=tmp_path / "run") as service:
            sql = service._store.database.value
            sql(f"PRAGMA max_page_count = {sql('PRAGMA page_count')}")
            for number in range(10):
                with pytest.raises(debate.StorageError, match="disk is full"):
                    await service.judge(debate.Submission(text=f"{number} " * 5000))
            assert "No items are taken" in service.problem
            assert len(model.requests) <= 3
            sql("PRAGMA max_page_count = 100000")
            assert service.problem is None
            assert (await service.judge(debate.Submission(text="Hi.")))[0]["status"] == "decided"

    asyncio.run(serve())


def test_it_does_not_start_without_its_key(monkeypatch):
    monkeypatch.delenv("NO_SUCH_KEY", raising=False)
    backend = {"provider": "openai", "model": "m", "base_url": "http://127.0.0.1:9/v1"}
    with pytest.raises(debate.ServiceError, match="NO_SUCH_KEY"):
        judge_all([], {"backends": {"m": backend | {"api_key_env": "NO_SUCH_KEY"}}})
    assert not Path("served").exists()
