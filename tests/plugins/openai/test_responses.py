"""Tools for the models that take them only in Responses, checked against the SDK's own types."""

import PIL.Image
from openai.types.responses import Response, ResponseInputItemParam
from pydantic import TypeAdapter

from debate import Image, Message
from debate.testing import ADD
from tests.services.loopback import ask, request
from tests.services.wire import Canned, error

NOT_HERE = error(400, "Function tools are not supported for tiny here. Use /v1/responses.")
THOUGHT = {"type": "reasoning", "id": "r1", "summary": [], "encrypted_content": "sealed"}
CALL = {"type": "function_call", "call_id": "c1", "name": "add", "arguments": '{"a":2,"b":3}'}


def response(*output, **fields):
    usage = {
        "input_tokens": 50,
        "input_tokens_details": {"cached_tokens": 20, "cache_write_tokens": 0},
        "output_tokens": 30,
        "output_tokens_details": {"reasoning_tokens": 25},
        "total_tokens": 80,
    }
    fixed = {
        "id": "1",
        "object": "response",
        "created_at": 0,
        "model": "tiny",
        "status": "completed",
    }
    tools = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    body = Response.model_validate(fixed | tools | {"output": output, "usage": usage} | fields)
    return Canned(body=body.model_dump(exclude_unset=True))


def saying(part):
    return {
        "type": "message",
        "id": "m1",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }


def test_tool_calls_move_there_with_their_thought_and_other_calls_stay(service, tmp_path):
    words = saying({"type": "output_text", "text": "It is five.", "annotations": []})
    service.script = [NOT_HERE, response(THOUGHT, CALL), response(words)]
    PIL.Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    backend = service.backend("openai", reasoning_effort="low")
    first = request("Add them.", Image.from_path(tmp_path / "a.png"), tools=(ADD,))
    reply = ask(backend, first)
    assert (reply.input_tokens, reply.cache_read_tokens, reply.thought_tokens) == (50, 20, 25)
    said = Message(role="assistant", text="", tool_calls=reply.tool_calls)
    result = Message(role="tool", text="5", tool_calls=reply.tool_calls)
    second = first.model_copy(update={"messages": (*first.messages, said, result)})
    assert ask(backend, second).text == "It is five."
    ask(backend)
    assert [seen.path[4:8] for seen in service.seen] == ["chat", "resp", "resp", "chat"]
    body = service.seen[2].body
    TypeAdapter(list[ResponseInputItemParam]).validate_python(body["input"])
    assert body["input"][1:] == [
        THOUGHT,
        CALL,
        {"type": "function_call_output", "call_id": "c1", "output": "5"},
    ]
    assert (body["store"], body["reasoning"], body["tools"][0]["name"]) == (
        False,
        {"effort": "low"},
        "add",
    )


def test_a_refusal_and_a_filter_there(service):
    filtered = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
    for canned in (response(saying({"type": "refusal", "refusal": "No."})), response(**filtered)):
        service.script = [NOT_HERE, canned]
        assert ask(service.backend("openai"), request(tools=(ADD,))).refusal
