import io
import itertools
import json
import shutil

import pytest

import debate
from debate import FunctionBackend, Refusal, Reply, ToolCall, UsageError
from tests.debate.agents.test_best_of import BEST_OF, drafting
from tests.debate.harness import cli
from tests.debate.scripted import prompt
from tests.formats.stored import HERE

SUMS = {"task": "arithmetic", "judge": "majority"}


def exported(folder, format, model, row=None, **config):
    config = {"backends": {"m": FunctionBackend(function=model, tools=True)}} | config
    run = debate.run([row or {"text": "Hm"}], config, out=folder, progress=False)
    debate.export(run, file := io.StringIO(), format)
    return list(map(json.loads, file.getvalue().splitlines()))


def test_each_turn_has_its_own_real_prompt_though_all_say_the_same(tmp_path):
    sent = []

    def model(request):
        if request.choices:
            return "harmful"
        sent.append([{"role": each.role, "content": each.text} for each in request.messages])
        return "<think>SECRET</think>It is so."

    config = {
        "protocol": {"name": "dialectic", "rounds": 2},
        "debaters": [{"persona": "Shout."}, {}],
    }
    rows = exported(tmp_path, "sft", model, {"text": "Hm", "label": "harmless"}, **config)
    said = {"role": "assistant", "content": "It is so."}
    assert [row["messages"] for row in rows] == [[*chat, said] for chat in sent]
    assert [(row["won"], row["correct"]) for row in rows] == [(False, True), (True, False)] * 2


@pytest.mark.parametrize(
    "fault", ["I can't do that.", Refusal("No."), Reply(text="A", finish="length")]
)
def test_a_refusal_or_a_fragment_is_no_training_text(tmp_path, fault):
    def model(request):
        if request.choices:
            return "declined" if "declined" in request.choices else "harmful"
        if "is harmful" in prompt(request):
            return "It is cruel."
        if isinstance(fault, Exception):
            raise fault
        return fault

    assert [row["speaker"] for row in exported(tmp_path, "sft", model)] == ["advocate-harmful"]


def test_tool_calls_are_part_of_the_chat(tmp_path):
    def model(request):
        if request.messages[-1].role == "tool":
            return "Answer: 42"
        call = ToolCall(id="1", name="calculator", arguments='{"expression": "6*7"}')
        return Reply(tool_calls=[call])

    config = SUMS | {"protocol": "chain-of-thought", "debaters": {"tools": "calculator"}}
    [row] = exported(tmp_path, "sft", model, **config)
    _, call, result, answer = row["messages"]
    assert call["tool_calls"][0]["function"]["arguments"] == {"expression": "6*7"}
    assert (result["content"], answer["content"]) == ("42", "Answer: 42")
    assert row["tools"][0]["function"]["name"] == "calculator"


def test_a_kept_draft_is_preferred_to_each_that_lost(tmp_path):
    rows = exported(tmp_path, "preferences", drafting, debaters=BEST_OF)
    [result] = debate.Run(tmp_path)
    pairs = [(turn["text"], lost["text"]) for turn in result["turns"] for lost in turn["drafts"]]
    assert [(row["chosen"][0]["content"], row["rejected"][0]["content"]) for row in rows] == pairs
    assert "why this meme is harmful" in rows[-1]["prompt"][0]["content"]


@pytest.mark.parametrize(("gold", "chosen"), [("2", "Answer: 2"), (None, "Answer: 1")])
def test_a_right_sample_is_preferred_to_a_wrong_one(tmp_path, gold, chosen):
    answers = itertools.cycle([1, 1, 2])
    config = SUMS | {"protocol": {"name": "self-consistency", "samples": 3}}
    row = {"text": "Hm", "label": gold}
    [pair] = exported(tmp_path, "preferences", lambda _: f"Answer: {next(answers)}", row, **config)
    assert pair["chosen"][0]["content"] == chosen != pair["rejected"][0]["content"]


def test_opposed_sides_are_no_pair(tmp_path):
    with pytest.raises(UsageError, match="best-of"):
        exported(tmp_path, "preferences", drafting)


def test_the_command_exports_a_run_of_format_1_again_and_again(tmp_path):
    run = shutil.copytree(HERE / "run-1" / "run", tmp_path / "run")
    for _ in range(2):
        assert (
            cli("export", str(run), "--format", "sft", "-o", f"{tmp_path}/sft.jsonl").exit_code == 0
        )
    rows = list(map(json.loads, (tmp_path / "sft.jsonl").read_text().splitlines()))
    assert rows
    for row in rows:
        # That run's model ends each turn with the length of its prompt.
        *asked, said = (message["content"] for message in row["messages"])
        assert said.endswith(f" {len(' '.join(asked))}.")
