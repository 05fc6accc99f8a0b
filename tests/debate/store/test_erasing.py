"""Erasing leaves no byte of an item, and changes nothing else."""

import asyncio
import random
import shutil
from pathlib import Path

import PIL.Image
import pytest
from click.testing import CliRunner

import debate
from debate.cli import main
from tests.debate.harness import Model, cli, config, prompt, run
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.formats.stored import HERE

SECRET = "Quixotic-Zebra"


def noise(seed, size=(24, 24)):
    PIL.Image.frombytes("L", size, random.Random(seed).randbytes(size[0] * size[1])).save("n.png")
    return Path("n.png").read_bytes()


def holders(folder, *needles):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return [file for file in files if any(needle in file.read_bytes() for needle in needles)]


def quoting():
    return Model(lambda request: None if request.choices else f"It says {prompt(request)}")


@pytest.mark.parametrize("ids", [True, False], ids=["ids", "no ids"])
@pytest.mark.slow
def test_nothing_of_it_is_left_and_a_rerun_leaves_it_out(ids):
    source = [{"text": f"post {n} " * 40, "image": noise(n), "author": "u1"} for n in range(30)]
    source[7] = {"text": f"{SECRET} lives here", "image": noise(7, (40, 3000)), "author": "u7"}
    source = [row | {"id": str(n)} for n, row in enumerate(source, 1)] if ids else source
    run(source, quoting())
    debate.add_review("run", "8", "harmful", comment=f"{SECRET} again")
    debate.add_review("run", "2", "harmful")
    debate.audit("run", config(quoting()), checks=["position"], progress=False)
    (study := debate.Study("run", size=30)).join("someone")
    study.answer("someone", 0, "harmful")
    others = [row for row in debate.Run("run") if row["id"] != "8"]
    traces = (SECRET.encode(), source[7]["image"][60:120])
    assert all(holders("run", trace) for trace in traces)
    assert list(Path("run/media").iterdir()), "the long picture was cut into tiles"

    outcome = cli("erase", "run", "--where", "Author=u7", "--yes")
    assert "Erased 1 items" in outcome.stderr
    assert "checkpoints" in outcome.stderr
    assert not holders("run", *traces)
    assert not list(Path("run/media").iterdir())
    assert list(debate.Run("run")) == others

    assert list(run(source[::-1], model := quoting())) == others[::-1]
    assert not model.requests
    assert not holders("run", *traces)


def test_a_twin_keeps_the_calls_and_the_picture_that_they_share():
    source = [{"text": "the same", "image": noise(0)}] * 2
    run(source, Model())
    assert debate.erase("run", "1") == ["1"]
    [(row, result)] = (left := run(source, Model())).records()
    assert (row.id, len(left.calls(result)), Path(row.image).is_file()) == ("2", 3, True)


def test_it_asks_first_and_refuses_what_it_cannot_find():
    run([{"id": "a", "text": "one", "site": "x"}, {"id": "b", "text": "two", "site": "y"}], Model())
    assert CliRunner().invoke(main, ["erase", "run", "--id", "a"], input="n\n").exit_code == 1
    for words, cause in [
        (["--id", "a", "--id", "c"], "no item 'c'"),
        (["--where", "sight=x"], "Did you mean 'site'"),
        (["--where", "site"], "COLUMN=VALUE"),
        ([], "Say what to erase"),
    ]:
        outcome = cli("erase", "run", "--yes", *words)
        assert (outcome.exit_code, cause in outcome.stderr) == (2, True)
    assert debate.erase("run", where=[("site", "x"), ("text", "two")]) == []
    assert debate.erase("run", where=[("site", "x"), ("site", "y")]) == ["a", "b"]
    assert debate.erase("run", "a") == []


def test_a_run_of_format_1_is_erased_as_thoroughly():
    shutil.copytree(HERE / "run-1/run", "run")
    others = [row for row in debate.Run("run") if row["id"] != "007"]
    traces = (b"Hello, you", b"rude.")
    assert all(holders("run", trace) for trace in traces)
    debate.erase("run", "007")
    assert not holders("run", *traces)
    assert list(debate.Run("run")) == others


def test_a_service_erases_on_request_and_by_age():
    async def serve():
        async with debate.open_service(config(quoting()), out="run", erase_after=0.5) as service:
            await service.judge(debate.Submission(id="a", text=SECRET, image=noise(1)))
            assert await service.erase(["a", "unknown"]) == ["a"]
            assert not holders("run", SECRET.encode(), noise(1))
            await service.judge(debate.Submission(id="b", text="later"))
            assert service.stored("b")
            async with asyncio.timeout(60):
                while service.stored("b"):
                    await asyncio.sleep(0.05)

    asyncio.run(serve())
