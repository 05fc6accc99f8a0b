import asyncio

import pytest

import debate
from tests.debate.harness import Model, config, exported, prompt, rows, run, statuses
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder


def test_the_sync_form_works_inside_a_running_loop():
    async def notebook():
        with pytest.raises(debate.UsageError, match="no rows"):
            run([], Model())
        awaited = await debate.arun(rows(2), config(Model()), out="awaited", progress=False)
        return run(rows(2), Model()), awaited

    blocking, awaited = asyncio.run(notebook())
    assert statuses(blocking) == ["decided"] * 2
    assert exported(blocking) == exported(awaited)


def test_rows_from_python_need_a_folder():
    with pytest.raises(debate.UsageError, match="out="):
        debate.run(rows(1), config(Model()))


def test_the_same_config_gives_the_same_requests():
    def requests(out, seed):
        sections = {"debaters": {"temperature": 1}, "seed": seed}
        run(rows(2), model := Model(), out, sections=sections)
        return sorted(request.model_dump_json() for request in model.requests)

    assert requests("a", 0) == requests("b", 0) != requests("c", 1)


def test_the_gold_label_and_other_columns_reach_no_prompt():
    source = [{"id": "a", "text": "post", "label": "1", "note": "private"}]
    [row] = run(source, labelled := Model())
    run([{"id": "a", "text": "post"}], bare := Model(), "bare")
    assert labelled.requests == bare.requests
    assert (row["gold"], row["note"]) == ("harmful", "private")


def test_another_judge_reads_the_stored_debates():
    first = run([row | {"label": "harmless"} for row in rows(3)], Model())
    judge = Model(lambda request: "harmful")
    second = debate.judge(first, config(judge), out="second", progress=False)
    assert len(judge.requests) == 3
    for old, new, request in zip(first, second, judge.requests, strict=True):
        assert all(turn["text"] in prompt(request) for turn in old["turns"])
        assert (new["turns"], new["label"], new["gold"]) == (old["turns"], "harmful", "harmless")
        assert new["explanation"] == old["turns"][1]["text"]
        assert new["usage"]["calls"] == 3
    assert second.meta["debate"] == first.meta["config"]


def test_judging_keeps_items_that_have_no_debate_and_picks_them_up_later():
    first = run(rows(2), Model(), sections={"budget": {"calls": 1}})
    assert statuses(debate.judge(first, config(Model()), out="second")) == ["decided", "failed"]
    run(rows(2), Model())
    assert statuses(debate.judge(first, config(Model()), out="second")) == ["decided"] * 2


def test_judging_keeps_the_runs_task_and_overrides_extend_it():
    first, judge = run(rows(1), Model()), {"backends": {"m": Model()}}
    assert debate.judge(first, judge, out="same").task == first.task
    changed = debate.judge(first, judge, out="changed", overrides=["task.policy=Be kind."]).task
    assert (changed.question, changed.policy) == (first.task.question, "Be kind.")


def test_judging_never_replaces_the_original():
    with pytest.raises(debate.UsageError, match="folder of their own"):
        debate.judge(run(rows(1), Model()), config(Model()), out="./run")
