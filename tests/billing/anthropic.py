"""Anthropic on loopback: messages with prompt caching, thinking and tools, and their batches."""

import json
import math
import re
from collections import Counter
from datetime import UTC, datetime

from aiohttp import web

from tests.billing.model import MESSAGE_TOKENS, Prompt, Rejected, count, picture
from tests.billing.provider import EXPIRED, FAILED, Provider, json_lines

MODEL = "claude-sonnet-5-5"
CONTEXT = 15_000
THOUGHT = {"type": "thinking", "thinking": "", "signature": "signed"}


class Anthropic(Provider):
    def config(self, **options):
        named = {"provider": "anthropic", "model": MODEL, "base_url": self.address}
        price = {"input": 3, "output": 15, "cache_read": 0.3}
        return named | {"price": price, "backoff": 0.0005} | options

    @property
    def holds_data(self):
        return bool(self.jobs)

    def routes(self):
        return [
            web.post("/v1/messages", self.call),
            web.post("/v1/messages/batches", self.create),
            web.get("/v1/messages/batches", self.list_batches),
            web.get("/v1/messages/batches/{id}", self.retrieve),
            web.get("/v1/messages/batches/{id}/results", self.results),
            web.post("/v1/messages/batches/{id}/cancel", self.cancel),
            web.delete("/v1/messages/batches/{id}", self.delete),
        ]

    def error(self, message, type="invalid_request_error"):
        return {"type": "error", "error": {"type": type, "message": message}}

    def prompt(self, body):
        from anthropic.types.message_create_params import MessageCreateParamsBase

        if "temperature" in body:
            raise Rejected("`temperature` is deprecated for this model.")
        for unknown in body.keys() - MessageCreateParamsBase.__annotations__.keys():
            raise Rejected(f"{unknown}: Extra inputs are not permitted")
        if body["messages"][-1]["role"] == "assistant":
            raise Rejected("This model does not support assistant message prefill.")
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        tools = body.get("tools", [])
        may_call = body.get("tool_choice") != {"type": "none"}
        prompt = Prompt(body["max_tokens"], 512, schema, [t["name"] for t in tools if may_call])
        prompt.add(json.dumps([schema, tools]), sum(count(json.dumps(tool)) for tool in tools))
        system = [{"role": "system", "content": body["system"]}] if "system" in body else []
        asked = set()
        for message in system + body["messages"]:
            blocks = message["content"]
            if {block.get("tool_use_id") for block in blocks} - {None} != asked:
                raise Rejected("Each tool_use must have its tool_result in the next message.")
            asked = {block["id"] for block in blocks if block["type"] == "tool_use"}
            if asked and self.account.thought_tokens and blocks[0] != THOUGHT:
                raise Rejected("The thinking block before a tool_use must come back unchanged.")
            prompt.add(message["role"], MESSAGE_TOKENS)
            for block in blocks:
                self.add_block(prompt, block)
        if prompt.tokens > CONTEXT:
            raise Rejected(f"prompt is too long: {prompt.tokens} tokens > {CONTEXT} maximum")
        return prompt

    def add_block(self, prompt, block):
        marked = "cache_control" in block
        if block["type"] == "text":
            if not block["text"].strip():
                raise Rejected("messages: text content blocks must contain non-whitespace text")
            prompt.add_text(block["text"], marked=marked)
        elif block["type"] == "image":
            digest, (width, height) = picture(block["source"]["data"])
            prompt.add_image(digest, math.ceil(width / 28) * math.ceil(height / 28), marked=marked)
        elif block["type"] == "tool_result":
            prompt.add_text(f"[result]{block['content']}", marked=marked)

    def reply(self, body, prompt, said):
        content = [THOUGHT] if said.thought else []
        content += [{"type": "text", "text": said.text}] if said.text else []
        if said.tool:
            call = {"id": "toolu_1", "name": said.tool, "input": {"expression": "6 * 7"}}
            content.append({"type": "tool_use"} | call)
        ending = "max_tokens" if said.cut else "tool_use" if said.tool else "end_turn"
        return {
            "type": "message",
            "role": "assistant",
            "content": content,
            "stop_reason": "refusal" if said.refused else ending,
            "usage": {
                "input_tokens": prompt.tokens - said.read - said.written,
                "cache_read_input_tokens": said.read,
                "cache_creation_input_tokens": said.written,
                "output_tokens": said.output,
                "output_tokens_details": {"thinking_tokens": said.thought},
            },
        }

    async def create(self, request):
        lines = [
            (line["custom_id"], json.dumps(line["params"]))
            for line in json.loads(await request.read())["requests"]
        ]
        if not all(re.fullmatch(r"[\w-]{1,64}", id) for id, _ in lines):
            raise Rejected("custom_id: String should match pattern '^[a-zA-Z0-9_-]{1,64}$'")
        return web.json_response(self.shown(self.start_job("msgbatch_", lines)))

    async def list_batches(self, request):
        for job in self.jobs.values():
            self.advance(job)
        return self.page(request, list(map(self.shown, self.jobs.values())), "after_id")

    async def retrieve(self, request):
        self.advance(job := self.jobs[request.match_info["id"]])
        return web.json_response(self.shown(job))

    async def results(self, request):
        job = self.jobs[request.match_info["id"]]
        lines = ({"custom_id": id, "result": self.result(job, one)} for id, one in job.results)
        return web.Response(body=json_lines(lines), content_type="application/binary")

    async def cancel(self, request):
        (job := self.jobs[request.match_info["id"]]).cancelled = True
        return web.json_response(self.shown(job))

    async def delete(self, request):
        if self.jobs[id := request.match_info["id"]].results is None:
            raise Rejected("A batch can be deleted only once it has ended.")
        return web.json_response({"id": self.jobs.pop(id).id, "type": "message_batch_deleted"})

    def result(self, job, outcome):
        if outcome == EXPIRED:
            return {"type": "canceled" if job.cancelled else "expired"}
        if outcome == FAILED:
            return {"type": "errored", "error": self.error("The server failed.", "api_error")}
        if isinstance(outcome, Rejected):
            return {"type": "errored", "error": self.error(str(outcome))}
        return {"type": "succeeded", "message": outcome}

    def shown(self, job):
        ended, created = job.results is not None, datetime.fromtimestamp(job.created, UTC)
        counts = Counter(self.result(job, outcome)["type"] for _, outcome in job.results or ())
        counts["processing"] = job.size - counts.total()
        names = ("processing", "succeeded", "errored", "canceled", "expired")
        return {
            "id": job.id,
            "type": "message_batch",
            "created_at": created.isoformat(),
            "cancel_initiated_at": created.isoformat() if job.cancelled else None,
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": {name: counts[name] for name in names},
        }
