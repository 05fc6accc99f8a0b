"""One stand-in model, in the chat formats of OpenAI, Ollama, Anthropic and Gemini."""

import json
import math
import os
from dataclasses import dataclass, field

CONTEXT = 4096
IMAGE_TOKENS = 64
TOP_LOGPROBS = 5
SIGNATURE = "c2lnbmVk"
ARGUMENTS = {"a": 2, "b": 3}


@dataclass
class Canned:
    """A response to send in place of the model's."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


def error(status, message, code=None, **headers):
    return Canned(status, {"error": {"message": message, "code": code}}, headers)


def token(text, probability=1.0, others=None):
    top = {text: probability} | (others or {})
    listed = [{"token": name, "logprob": math.log(p)} for name, p in top.items()]
    return listed[0] | {"top_logprobs": listed}


@dataclass
class Model:
    """It thinks, then calls a tool, fills in a schema, or tells a story."""

    thinks: int = 0
    words: int = 10

    def write(self, cap, schema, tool):
        thought = min(cap, self.thinks)
        tokens = fill(schema) if schema else [token(" that")] * (0 if tool else self.words)
        room = cap - thought
        cut = not room or (not schema and len(tokens) > room)
        return Written(tokens[:room] if cut else tokens, cut, thought, None if cut else tool)


@dataclass
class Written:
    tokens: list
    cut: bool
    thought: int
    tool: str | None

    @property
    def text(self):
        return "".join(one["token"] for one in self.tokens)

    @property
    def count(self):
        return self.thought + len(self.tokens) + bool(self.tool)


def fill(schema):
    """Each field gets its first choice, at 3 to 1 against the second."""
    tokens = []
    for name, kind in schema["properties"].items():
        tokens.append(token(f'{"," if tokens else "{"}"{name}":"'))
        if "enum" in kind:
            first, second, *_ = kind["enum"]
            shared = os.path.commonprefix([first, second])  # noqa: RUF071 (labels, not paths)
            tokens += [token(shared)] if shared else []
            tokens.append(token(first[len(shared) :], 0.75, {second[len(shared) :]: 0.25}))
        else:
            tokens.append(token("It is a joke."))
        tokens.append(token('"'))
    return [*tokens, token("}")]


def count(value):
    """A word is a token, wherever in the prompt it stands."""
    if isinstance(value, list):
        return sum(map(count, value))
    if not isinstance(value, dict):
        return len(value.split()) if isinstance(value, str) else 0
    if value.keys() & {"image_url", "source", "inlineData"}:
        return IMAGE_TOKENS
    said = [part for name, part in value.items() if name not in ("role", "type", "images")]
    return count(said) + IMAGE_TOKENS * len(value.get("images") or [])


def completion(text, choice=None, **fields):
    said = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return Canned(body={"choices": [said | (choice or {})]} | fields)


def _first_tool(body):
    """The tool to call: the first, unless one has answered or calls are forbidden."""
    answered = any(mark in json.dumps(body) for mark in ('"tool"', "tool_result", "nctionResponse"))
    forbidden = "none" in str(body.get("tool_choice") or body.get("toolConfig", "")).lower()
    if answered or forbidden or not body.get("tools"):
        return None
    tool = body["tools"][0]
    return (tool.get("function") or tool.get("functionDeclarations", [tool])[0])["name"]


def openai_chat(model, body):
    read = count([body["messages"], body.get("tools")])
    if read > CONTEXT:
        return error(400, "Too long", "context_length_exceeded")
    if body.get("top_logprobs", 0) > TOP_LOGPROBS:
        return error(400, f"Invalid value for 'top_logprobs': must be at most {TOP_LOGPROBS}.")
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    cap = body.get("max_tokens") or body["max_completion_tokens"]
    written = model.write(cap, schema, _first_tool(body))
    message = {"role": "assistant", "content": written.text or None}
    if written.tool:
        function = {"name": written.tool, "arguments": json.dumps(ARGUMENTS)}
        message["tool_calls"] = [{"id": "c1", "type": "function", "function": function}]
    choice = {
        "message": message,
        "finish_reason": "length" if written.cut else "tool_calls" if written.tool else "stop",
        "logprobs": {"content": written.tokens} if "logprobs" in body else None,
    }
    usage = {
        "prompt_tokens": read,
        "completion_tokens": written.count,
        "completion_tokens_details": {"reasoning_tokens": written.thought},
    }
    return completion(None, choice, usage=usage, service_tier=body.get("service_tier"))


def ollama_chat(model, body):
    read = count([body["messages"], body.get("tools")])
    if read > CONTEXT:
        if body.get("truncate") is False:
            return Canned(400, {"error": "the input length exceeds the context length"})
        read = count(body["messages"][-1:])
    written = model.write(body["options"]["num_predict"], body.get("format"), _first_tool(body))
    message = {"role": "assistant", "content": written.text, "thinking": "hm " * written.thought}
    if written.tool:
        message["tool_calls"] = [{"function": {"name": written.tool, "arguments": ARGUMENTS}}]
    reply = {
        "message": message,
        "done": True,
        "done_reason": "length" if written.cut else "stop",
        "prompt_eval_count": read,
        "eval_count": written.count,
        "logprobs": written.tokens if body.get("logprobs") else None,
    }
    return Canned(body=reply)


def claude_message(content, stop_reason="end_turn", **usage):
    usage = {"input_tokens": 9, "output_tokens": 9} | usage
    fields = {"id": "m1", "type": "message", "role": "assistant", "model": "tiny"}
    return Canned(body=fields | {"content": content, "stop_reason": stop_reason, "usage": usage})


def anthropic_chat(model, body):
    read = count([body.get("system"), body["messages"], body.get("tools")])
    if read > CONTEXT:
        return error(400, "prompt is too long")
    if "tool_result" in json.dumps(body) and not body.get("tools"):
        return error(400, "Requests with tool_result blocks must define tools.")
    schema = body.get("output_config", {}).get("format", {}).get("schema")
    written = model.write(body["max_tokens"], schema, _first_tool(body))
    content = []
    if written.thought:
        content.append({"type": "thinking", "thinking": "", "signature": SIGNATURE})
    if written.text:
        content.append({"type": "text", "text": written.text})
    if written.tool:
        content.append({"type": "tool_use", "id": "c1", "name": written.tool, "input": ARGUMENTS})
    reason = "max_tokens" if written.cut else "tool_use" if written.tool else "end_turn"
    return claude_message(content, reason, input_tokens=read, output_tokens=written.count)


def gemini_reply(parts, reason="STOP", **usage):
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": reason}
    return Canned(body={"candidates": [candidate], "usageMetadata": usage})


def gemini_chat(model, body):
    read = count([body.get("systemInstruction"), body["contents"], body.get("tools")])
    if read > CONTEXT:
        return error(400, "The input token count exceeds the maximum number of tokens allowed.")
    config = body["generationConfig"]
    schema = config.get("responseJsonSchema")
    written = model.write(config["maxOutputTokens"], schema, _first_tool(body))
    call = {"functionCall": {"name": written.tool, "args": ARGUMENTS}}
    signed = {"thoughtSignature": SIGNATURE} if written.thought else {}
    return gemini_reply(
        [call | signed if written.tool else {"text": written.text}],
        "MAX_TOKENS" if written.cut else "STOP",
        promptTokenCount=read,
        thoughtsTokenCount=written.thought,
        candidatesTokenCount=written.count - written.thought,
        totalTokenCount=read + written.count,
    )
