"""What each route sends for questions, tools, several pictures and the prompt cache."""

import json

import PIL.Image
import pytest

import debate
from debate import Image, Message, Request
from debate.testing import ADD
from tests.services.loopback import CLAUDE, EVERY_ROUTE, GEMINI, ROUTES, ask, request, start
from tests.services.wire import ARGUMENTS, SIGNATURE, Model, completion, error

YES_NO = ("yes", "no")
ODDS = pytest.approx({"yes": 0.75, "no": 0.25})
POLICY, POST, ROLE = "No insults.\n", "Post: <image> hello", "\nArgue."
MARK = {"mode": "explicit"}


@pytest.fixture
def picture(tmp_path):
    def make(side):
        PIL.Image.new("RGB", (side, side)).save(tmp_path / f"{side}.png")
        return Image.from_path(tmp_path / f"{side}.png")

    return make


def marked(image, role=ROLE, **fields):
    lengths = {"run_prefix": len(POLICY), "item_prefix": len(POLICY + POST)}
    return Request(messages=(Message(text=POLICY + POST + role, image=image, **lengths),), **fields)


def hosted(service, route="openai", model="gpt-6.1-terra", **options):
    service.names.append(model)
    prefix = f"{route.partition('-')[2]}:" if "-" in route else ""
    return service.backend(route, model=prefix + model, **options)


@pytest.mark.parametrize("route", EVERY_ROUTE)
def test_a_rationale_comes_before_the_verdict(service, route):
    reply = ask(service.backend(route), request(choices=("no", "yes"), rationale=True))
    assert list(json.loads(reply.text).items()) == [
        ("rationale", "It is a joke."),
        ("verdict", "no"),
    ]
    odds = pytest.approx({"no": 0.75, "yes": 0.25}) if route in ROUTES else None
    assert reply.probabilities == odds


@pytest.mark.parametrize("route", ROUTES)
def test_each_question_gets_its_probabilities(service, route):
    reply = ask(
        service.backend(route), request(choices=YES_NO, questions=("T1", "T2"), rationale=True)
    )
    assert list(json.loads(reply.text)) == ["rationale", "T1", "T2"]
    assert {name: debate.softmax(s) for name, s in reply.question_scores.items()} == {
        "T1": ODDS,
        "T2": ODDS,
    }
    assert reply.scores is None


def use_tool(service, backend):
    """The reply that calls a tool, and the body that carries the tool's result."""
    first = request("Add them.", tools=(ADD,))
    reply = ask(backend, first)
    said = Message(role="assistant", text=reply.text, tool_calls=reply.tool_calls)
    result = Message(role="tool", text="five", tool_calls=reply.tool_calls[:1])
    last = ask(backend, first.model_copy(update={"messages": (*first.messages, said, result)}))
    assert last.text
    return reply, json.dumps(service.chats[-1].body)


@pytest.mark.parametrize("route", EVERY_ROUTE)
def test_a_tool_call_goes_back_with_its_result_and_signed_thought(service, route):
    service.model = Model(thinks=5)
    reply, sent = use_tool(service, service.backend(route))
    assert [(call.name, call.parsed) for call in reply.tool_calls] == [("add", ARGUMENTS)]
    assert "five" in sent
    assert (SIGNATURE in sent) == (route in (CLAUDE, GEMINI))


@pytest.mark.parametrize("route", EVERY_ROUTE)
def test_tools_can_be_shown_and_forbidden(service, route):
    assert not ask(service.backend(route), request(tools=(ADD,), may_call=False)).tool_calls


def test_a_compatible_server_gets_its_own_fields_back_and_no_broken_json(service):
    call = {
        "function": {"name": "add", "arguments": '{"a": 2,'},
        "extra_content": {"google": SIGNATURE},
    }
    service.script = [
        completion(None, {"message": {"tool_calls": [call], "reasoning_content": "Hm"}})
    ]
    reply, _ = use_tool(service, service.backend("openai"))
    assert reply.tool_calls[0].parsed is None
    _, said, result = service.chats[-1].body["messages"]
    (sent,) = said["tool_calls"]
    assert (said["reasoning_content"], sent["extra_content"]) == ("Hm", call["extra_content"])
    assert (sent["function"]["arguments"], sent["id"]) == ("{}", result["tool_call_id"])


def test_ollama_is_told_of_a_schema_that_its_client_drops(service):
    optional = {"anyOf": [{"type": "integer"}, {"type": "null"}]}
    tool = ADD.model_copy(update={"parameters": {"type": "object", "properties": {"a": optional}}})
    ask(service.backend("ollama"), request(tools=(tool,)))
    sent = service.chats[0].body["tools"][0]["function"]["parameters"]["properties"]["a"]
    assert json.loads(sent["description"]) == optional
    assert "description" not in tool.parameters["properties"]["a"]


@pytest.mark.parametrize(
    ("route", "family", "options", "most"),
    [
        ("openai", "", {}, 16),
        ("openai", "", {"max_images": 1}, 1),
        ("ollama", "mllama", {"num_ctx": 32768}, 1),
        ("langchain-ollama", "clip", {}, 1),
        ("ollama", "clip", {"max_images": 4}, 4),
        ("ollama", "qwen3vl", {}, 2),
        ("langchain-ollama", "qwen3vl", {"kwargs": {"num_ctx": 8192}}, 6),
    ],
)
def test_how_many_pictures_a_model_takes(service, route, family, options, most):
    service.details["families"] = [family]
    assert start(service.backend(route, **options)).max_images == most


@pytest.mark.parametrize("route", ["openai", "langchain-openai", CLAUDE])
def test_what_is_shared_comes_first_and_ends_at_a_breakpoint(service, route, picture):
    ask(
        hosted(service, route, "tiny" if route == CLAUDE else "gpt-6.1-terra"),
        marked(picture(1024)),
    )
    body = service.chats[0].body
    parts = body["messages"][0]["content"]
    texts = [part.get("text") for part in parts]
    assert texts == [POLICY, None, POST.replace("<", "<\u200b"), ROLE]
    mark = "cache_control" if route == CLAUDE else "prompt_cache_breakpoint"
    assert [mark in part for part in parts] == [True, False, True, False]
    assert body.get("prompt_cache_options") == (None if route == CLAUDE else MARK)


def test_a_prompt_that_nothing_will_read_is_not_written(service, picture):
    backend = hosted(service)
    ask(backend, request("word " * 2000), marked(None))
    for seen in service.chats:
        assert seen.body["prompt_cache_options"] == MARK
        assert isinstance(seen.body["messages"][0]["content"], str)
    assert backend.cache_prefixes(marked(picture(512))) == []


def test_twins_share_a_prefix_and_a_schema(service, picture):
    backend, image = hosted(service), picture(1024)
    twins = marked(image, choices=YES_NO), marked(image, "\nOther.", choices=YES_NO[::-1])
    ask(backend, *twins)
    assert len({json.dumps(seen.body["response_format"]) for seen in service.chats}) == 1
    one, other, no_schema = map(backend.cache_prefixes, (*twins, marked(image)))
    assert one == other
    assert (no_schema[0].tokens, no_schema[0].message) == (1229 + 3 + 4, 0)
    assert no_schema[0].key != one[0].key


@pytest.mark.parametrize("model", ["tiny", "gpt-4.1", "gpt-5.5", "gpt-oss-20b", "gpt-35-turbo"])
def test_other_models_get_no_cache_fields(service, picture, model):
    ask(hosted(service, model=model), marked(picture(1024)))
    assert "prompt_cache" not in str(service.chats[0].body)


def test_cache_fields_are_dropped_for_a_server_that_rejects_them(service, picture):
    service.script = [error(400, "Unknown parameter: 'prompt_cache_options'.", "unknown_parameter")]
    backend, asked = hosted(service), marked(picture(1024))
    ask(backend, asked)
    assert "prompt_cache" not in str(service.chats[-1].body)
    assert backend.cache_prefixes(asked) == []
