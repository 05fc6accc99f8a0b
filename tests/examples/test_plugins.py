import json
import signal
import subprocess
import sys

import pytest

import debate
from tests.debate.scripted import Script, prompt
from tests.examples.pages import EXAMPLES

PROGRAM = EXAMPLES / "backend" / "debate_program.py"


def run(folder, text, **config):
    [row] = debate.run([{"text": text}], config, out=folder, progress=False)
    return row


def test_the_critic_is_heard_by_the_agent_and_not_by_the_judge(tmp_path):
    script, plugin = Script(), EXAMPLES / "protocol" / "debate_second_thoughts.py"
    [row] = script.run(tmp_path, plugins=plugin, protocol={"name": "second-thoughts", "rounds": 2})
    assert script.sight(row["turns"]) == [[], [0], [0, 1]]
    assert script.seen(row["turns"], script.judged[0]) == [0, 2]


@pytest.mark.parametrize(("quote", "label"), [("you loser", "harmful"), ("I hate you", "harmless")])
def test_the_judge_rewards_true_quotes_and_punishes_false_ones(tmp_path, quote, label):
    task = {"extends": "harmful-meme", "templates": {"argue": "SIDE {{ stance }}"}}
    backends = {"f": lambda request: f'"{quote}"' if "SIDE harmful" in prompt(request) else "No."}
    plugin = EXAMPLES / "judge" / "debate_best_quoted.py"
    config = {"plugins": plugin, "task": task, "backends": backends, "judge": "best-quoted"}
    assert run(tmp_path, "Go home, you loser", **config)["label"] == label


@pytest.mark.parametrize(
    ("code", "status", "said"),
    [
        ("print('harmful' if 'très' in open(0, encoding='utf-8').read() else '?')", "decided", ""),
        ("exit('out of memory')", "failed", "out of memory"),
        ("import time; time.sleep(600)", "failed", "timeout"),
    ],
)
def test_the_backend_runs_a_program(tmp_path, code, status, said):
    backend = {
        "provider": "program",
        "command": [sys.executable, "-Sc", f"from sys import *;{code}"],
    }
    backend |= {"retries": 0, "timeout": 0.2 if said == "timeout" else 60}
    row = run(tmp_path, "très", plugins=PROGRAM, backends={"mine": backend}, protocol="direct")
    assert row["status"] == status
    assert said in (row["reason"] or "")


def test_a_missing_program_stops_the_run(tmp_path):
    backends = {"mine": {"provider": "program", "command": [str(tmp_path / "missing")]}}
    with pytest.raises(debate.ServiceError, match="can't be run"):
        run(tmp_path / "run", "Hm", plugins=PROGRAM, backends=backends)


def test_the_tool_takes_dates(tmp_path):
    def model(request):
        if (last := request.messages[-1]).role == "tool":
            return f"Answer: {last.text}"
        arguments = '{"first": "2024-02-01", "last": "2024-03-01"}'
        call = debate.ToolCall(id="1", name="days-between", arguments=arguments)
        return debate.Reply(tool_calls=[call])

    config = {"plugins": EXAMPLES / "tool" / "debate_dates.py", "task": "arithmetic"}
    config |= {"protocol": "chain-of-thought", "judge": "majority"}
    config |= {"backends": {"f": debate.FunctionBackend(function=model, tools=True)}}
    assert (
        run(tmp_path, "How long?", debaters={"tools": ["days-between"]}, **config)["label"] == "29"
    )


def test_a_person_is_asked_one_thing_at_a_time_and_never_twice(tmp_path):
    config = {
        "plugins": [str(EXAMPLES / "human-debater" / "debate_person.py"), str(PROGRAM)],
        "backends": {"mine": {"provider": "program", "command": ["echo", "harmless"]}},
        "debaters": "person",
    }
    (tmp_path / "debate.yaml").write_text(json.dumps(config))
    (tmp_path / "in.jsonl").write_text('{"text": "First \\u001b[2J"}\n{"text": "Second"}\n')
    command = [sys.executable, "-c", "from debate.cli import main; main()", "run", "in.jsonl"]
    pipes = {"cwd": tmp_path, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    # Three turns are typed, and Ctrl-C comes while the fourth is awaited.
    with subprocess.Popen(command, stdin=subprocess.PIPE, **pipes) as first:
        first.stdin.write("one\n\ntwo\nthree\n")
        first.stdin.flush()
        shown = ""
        while shown.count("Your turn") < 5 and (character := first.stderr.read(1)):
            shown += character
        first.send_signal(signal.SIGINT)
        first.wait(timeout=60)
        assert "Fatal" not in first.stderr.read()
    assert all(part.count("Your turn") for part in shown.split("--- Item")[1:])
    assert (shown.count("--- Item"), "\x1b" in shown) == (4, False)

    second = subprocess.run(command, input="four\n", timeout=60, **pipes)
    assert (second.returncode, second.stderr.count("--- Item")) == (0, 1), second.stderr
    turns = [turn["text"] for row in debate.Run(tmp_path / "runs/in") for turn in row["turns"]]
    assert turns == ["one", "two", "three", "four"]
