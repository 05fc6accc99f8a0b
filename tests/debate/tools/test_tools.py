"""Debaters that call tools, and the built-in tools."""

import asyncio
import json
from typing import Annotated, Literal

import pytest
from pydantic import Field

import debate
from debate import FunctionBackend, Reply, ToolCall, UsageError
from debate.tools.calculator import calculator
from debate.tools.offered import MAX_RESULT_CHARACTERS
from debate.tools.search import Search
from tests.billing.anthropic import Anthropic
from tests.billing.openai import OpenAI


class Caller:
    """A model that makes the given calls at once, and then says what it was told to."""

    def __init__(self, *calls, says="Answer: 1", again=False):
        self.calls, self.says, self.again, self.requests = calls, says, again, []

    def __call__(self, request):
        self.requests.append(request)
        answered = request.messages[-1].role == "tool" and not self.again
        if answered or not (request.tools and request.may_call):
            return self.says
        calls = (
            ToolCall(
                id=str(n), name=name, arguments=given if type(given) is str else json.dumps(given)
            )
            for n, (name, given) in enumerate(self.calls)
        )
        return Reply(text="<think>SECRET</think>", tool_calls=tuple(calls))


def run(folder, model, tools, *, cache=None, native=True, **debater):
    config = {"task": "arithmetic", "protocol": "chain-of-thought", "judge": "majority"}
    config["backends"] = {"m": FunctionBackend(function=model, tools=native, prefill=True)}
    config["debaters"] = {"tools": tools, **debater}
    [row] = debate.run([{"text": "Hm"}], config, out=folder, cache=cache, progress=False)
    return row


def test_a_call_is_run_answered_stored_counted_and_cached(tmp_path):
    ran = []

    async def stock(json: Annotated[str, Field(description="A fruit")], unit: Literal["kg"] = "kg"):
        """Look up a fruit."""
        ran.append(json)
        return {"left": 3, "unit": unit}

    model = Caller(("stock", {"json": "figs"}), ("calculator", {"expression": "6 * 7"}))
    row = run(tmp_path / "a", model, [stock, "calculator"])
    results = ['{"left":3,"unit":"kg"}', "42"]
    assert [use["result"] for use in row["turns"][0]["tools"]] == results
    first, second = model.requests
    spec = first.tools[0]
    assert (spec.description, spec.parameters["required"]) == ("Look up a fruit.", ["json"])
    assert spec.parameters["properties"]["json"]["description"] == "A fruit"
    assert [message.text for message in second.messages[1:]] == ["", *results]
    assert (row["label"], row["usage"]["calls"]) == ("1", 2)
    assert run(tmp_path / "b", model, [stock, "calculator"], cache=tmp_path / "a") == row
    assert (ran, len(model.requests)) == (["figs"], 2)


def lookup(page: int) -> str:
    if page == 0:
        raise ConnectionError("No answer from https://me:pw@wiki.test/find?key=hunter2")
    if page == 1:
        raise debate.ServiceError("The wiki's key is wrong.")
    return "x" * page


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("lookup", {"page": 0}, "ConnectionError: No answer from https://wiki.test/find"),
        ("lookup", {"page": "two"}, "page: Input should be a valid integer"),
        ("lookup", {"pages": 2}, "page: Field required"),
        ("lookup", '{"page": ', "Invalid JSON"),
        ("look_up", {"page": 2}, "Did you mean 'lookup'?"),
    ],
)
def test_the_model_is_told_what_went_wrong(tmp_path, name, arguments, told):
    row = run(tmp_path, model := Caller((name, arguments)), lookup)
    assert told in model.requests[-1].messages[-1].text
    assert (row["label"], row["turns"][0]["tools"][0]["failed"]) == ("1", True)
    assert "hunter2" not in json.dumps(row)


def test_calls_and_results_are_bounded(tmp_path):
    model = Caller(("lookup", {"page": 10**6}), ("lookup", {"page": 5}), again=True)
    row = run(tmp_path, model, lookup, max_tool_calls=3)
    uses = row["turns"][0]["tools"]
    assert (len(uses), row["usage"]["calls"], row["label"]) == (3, 3, "1")
    assert len(uses[0]["result"]) < MAX_RESULT_CHARACTERS + 50
    assert "max_tool_calls" in row["notes"][0]


def test_a_tool_that_hangs_is_given_up_on(tmp_path):
    class Stuck(debate.Tool):
        timeout = 0

        async def run(self):
            await asyncio.Event().wait()

    row = run(tmp_path, Caller(("Stuck", "")), Stuck)
    assert row["turns"][0]["tools"][0]["result"] == "Error: The tool took too long."


def any_arguments(**arguments): ...
def odd_type(model: Caller): ...


@pytest.mark.parametrize(
    ("tools", "native", "message"),
    [
        ("calculater", True, "Did you mean 'calculator'"),
        (["calculator"] * 2, True, "same name"),
        (any_arguments, True, "Name each parameter"),
        (odd_type, True, "can't fill"),
        ("calculator", False, "can't call"),
        ("search", True, "documents"),
        ({"name": "search", "documents": "nowhere"}, True, "finds no .txt"),
        (lookup, True, "key is wrong"),
    ],
)
def test_a_mistake_stops_the_run(tmp_path, tools, native, message):
    with pytest.raises(debate.DebateError, match=message):
        run(tmp_path, Caller(("lookup", {"page": 1})), tools, native=native)


@pytest.fixture
def documents(tmp_path):
    folder = tmp_path / "documents"
    (folder / ".git").mkdir(parents=True)
    (folder / ".git" / "notes.txt").write_text("The café is secret.")
    filler = "Nothing happens here. " * 200
    (folder / "town.md").write_text(f"{filler}The café opens at nine. {filler}", "utf-16")
    (folder / "tokyo.txt").write_text("東京の喫茶店は十時に開きます。", "utf-8")
    (folder / "empty.txt").touch()
    return folder


def test_search_finds_the_passage_in_any_script(documents):
    search = Search(documents=documents, results=1)
    found = search.run("When does the CAFE open?")
    assert found.startswith("[town.md]")
    assert "opens at nine" in found
    assert search.run("喫茶店").startswith("[tokyo.txt]")
    assert search.run("zebra") == search.run("?") == "Nothing was found."


def test_quotes_are_checked_against_what_a_tool_found(tmp_path, documents):
    says = '<quote>The café opens at nine</quote>, "it shuts at ten" and "my own words". Answer: 9'
    model = Caller(("search", {"query": "cafe"}), ("search", {"my own words": 1}), says=says)
    tools = {"name": "search", "documents": documents}
    row = run(tmp_path / "run", model, tools)
    assert [quote["verified"] for quote in row["turns"][0]["quotes"]] == [True, False, False]
    (documents / "town.md").write_text("The café has closed.", "utf-8")
    with pytest.raises(UsageError, match="another run"):
        run(tmp_path / "run", model, tools)
    row = run(tmp_path / "again", model, tools, cache=tmp_path / "run")
    assert "has closed" in row["turns"][0]["tools"][0]["result"]


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("12 * (3 + 4)", "84"),
        ("0.1 + 0.2", "0.3"),
        (" 2^70 ", str(2**70)),
        ("sqrt(16) × −2", "-8"),
        ("comb(5, 2) + factorial(3)", "16"),
    ],
)
def test_the_calculator_does_arithmetic(expression, result):
    assert calculator(expression) == result


@pytest.mark.parametrize(
    "expression",
    [
        *("9**9**9", "factorial(10**9)", "comb(10**9, 10**8)", "round(1, -10**9)", "1 << 10**9"),
        *("'a' * 3", "open('x')", "pi.real", "sqrt", "1,000", "1 / 0", "(-1) ** .5", "1+" * 999),
    ],
)
def test_the_calculator_does_nothing_else(expression):
    with pytest.raises(Exception, match=r"\w"):
        calculator(expression)


def test_the_tools_are_listed():
    listed = {entry["name"]: entry["options"] for entry in debate.plugins()["tools"]}
    assert (listed["calculator"], listed["search"]["results"]) == ({}, 3)


@pytest.mark.slow
@pytest.mark.parametrize("service", [OpenAI, Anthropic])
def test_the_calls_counted_are_those_that_a_server_saw(tmp_path, service):
    with service() as server:
        config = {"backends": {"m": server.config()}, "protocol": {"rounds": 2}}
        config["debaters"] = {"tools": ["calculator"]}
        [row] = debate.run([{"text": "Hm"}], config, out=tmp_path, progress=False)
    assert all(turn["tools"] for turn in row["turns"][:2])
    assert row["usage"]["calls"] == server.live_calls
