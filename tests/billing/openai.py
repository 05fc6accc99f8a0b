"""OpenAI on loopback: chat completions with prompt caching and flex, files and batches."""

import json
import math

from aiohttp import web

from tests.billing.model import MESSAGE_TOKENS, Prompt, Rejected, count, picture
from tests.billing.provider import EXPIRED, FAILED, Provider, json_lines

MODEL = "gpt-6-luna"
ARGUMENTS = '{"expression": "6 * 7"}'
MAX_CALLS, MAX_BYTES = 50_000, 200_000_000


class OpenAI(Provider):
    queue_limit = math.inf
    """How many lines the account may have in progress. The real limit is on their tokens."""
    chat_takes_tools = True
    """Some models take them only at `/v1/responses`."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.files, self._uploads = {}, 0

    def config(self, **options):
        named = {"provider": "openai", "model": MODEL, "base_url": f"{self.address}/v1"}
        return named | {"price": {"input": 3, "output": 15}, "backoff": 0.0005} | options

    @property
    def holds_data(self):
        return bool(self.files)

    def routes(self):
        return [
            web.post("/v1/chat/completions", self.call),
            web.post("/v1/responses", self.call),
            web.post("/v1/files", self.upload),
            web.get("/v1/files", self.list_files),
            web.get("/v1/files/{id}/content", self.download),
            web.delete("/v1/files/{id}", self.delete),
            web.post("/v1/batches", self.create),
            web.get("/v1/batches", self.list_batches),
            web.get("/v1/batches/{id}", self.retrieve),
            web.post("/v1/batches/{id}/cancel", self.cancel),
        ]

    def error(self, message):
        return {"error": {"message": message, "type": "invalid_request_error"}}

    def prompt(self, body):
        if "input" in body:
            prompt = Prompt(body["max_output_tokens"], 1024, tools=[body["tools"][0]["name"]])
            prompt.add_text(json.dumps(body["input"]).replace("function_call_output", "[result]"))
            return prompt
        if "tools" in body and not self.chat_takes_tools:
            raise Rejected("Function tools are not supported here. Please use /v1/responses.")
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        tools = body.get("tools", [])
        names = [tool["function"]["name"] for tool in tools if body.get("tool_choice") != "none"]
        cap = body.get("max_completion_tokens") or body["max_tokens"]
        prompt = Prompt(cap, 1024, schema, names, body.get("seed"))
        prompt.add(json.dumps([schema, tools]), sum(count(json.dumps(tool)) for tool in tools))
        for message in body["messages"]:
            prompt.add(message["role"], MESSAGE_TOKENS)
            prompt.text += "[result]" if message["role"] == "tool" else ""
            content = message["content"] or ""
            for part in [{"text": content}] if isinstance(content, str) else content:
                marked = "prompt_cache_breakpoint" in part
                if "text" in part:
                    prompt.add_text(part["text"], marked=marked)
                    continue
                digest, (width, height) = picture(part["image_url"]["url"].partition(",")[2])
                squares = math.ceil(width / 32) * math.ceil(height / 32)
                prompt.add_image(digest, math.ceil(1.2 * squares), marked=marked)
        if body.get("prompt_cache_options", {}).get("mode") != "explicit":
            prompt.mark()
        return prompt

    def reply(self, body, prompt, said):
        if "input" in body:
            call = {"type": "function_call", "call_id": "call_1", "name": said.tool}
            words = {"type": "message", "content": [{"type": "output_text", "text": said.text}]}
            output = call | {"arguments": ARGUMENTS} if said.tool else words
            return {"object": "response", "status": "completed", "output": [output]}
        message = {"role": "assistant", "content": said.text or None}
        message |= {"refusal": "I can't help with that."} if said.refused else {}
        if said.tool:
            function = {"name": said.tool, "arguments": ARGUMENTS}
            message["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
        finish = "length" if said.cut else "tool_calls" if said.tool else "stop"
        return {
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "service_tier": body.get("service_tier", "default"),
            "usage": {
                "prompt_tokens": prompt.tokens,
                "completion_tokens": said.output,
                "total_tokens": prompt.tokens + said.output,
                "prompt_tokens_details": {
                    "cached_tokens": said.read,
                    "cache_write_tokens": said.written,
                },
                "completion_tokens_details": {"reasoning_tokens": said.thought},
            },
        }

    def keep(self, name, data, purpose):
        self._uploads += 1
        id = f"file-{self._uploads}"
        self.files[id] = ({"id": id, "filename": name, "purpose": purpose}, data)
        return id

    async def upload(self, request):
        form = await request.post()
        with form["file"].file as file:
            data = file.read()
        if len(data) > MAX_BYTES:
            raise Rejected("The file is too large.")
        id = self.keep(form["file"].filename, data, form["purpose"])
        return web.json_response(self.files[id][0])

    async def list_files(self, request):
        return self.page(request, [listed for listed, _ in self.files.values()], "after")

    async def download(self, request):
        return web.Response(body=self.files[request.match_info["id"]][1])

    async def delete(self, request):
        return web.json_response(self.files.pop(request.match_info["id"])[0] | {"deleted": True})

    async def create(self, request):
        asked, lines = await request.json(), []
        for text in self.files[asked["input_file_id"]][1].splitlines():
            line = json.loads(text)
            if (line["method"], line["url"]) != ("POST", asked["endpoint"]):
                raise Rejected("Each line must go to the batch's endpoint.")
            lines.append((line["custom_id"], json.dumps(line["body"])))
        if len(lines) > MAX_CALLS or asked["completion_window"] != "24h":
            raise Rejected("The batch is too long, or its window is wrong.")
        queued = sum(len(job.lines) for job in self.jobs.values())
        job = self.start_job("batch_", lines, **asked)
        if queued + len(lines) > self.queue_limit:
            error = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}
            job.lines, job.results = [], []
            job.details |= {"status": "failed", "errors": {"data": [error]}}
        return web.json_response(self.shown(job))

    async def list_batches(self, request):
        return self.page(request, list(map(self.shown, self.jobs.values())), "after")

    async def retrieve(self, request):
        self.advance(job := self.jobs[request.match_info["id"]])
        if job.results is not None and "status" not in job.details:
            self.write_results(job)
        return web.json_response(self.shown(job))

    async def cancel(self, request):
        (job := self.jobs[request.match_info["id"]]).cancelled = True
        return web.json_response(self.shown(job))

    def shown(self, job):
        status = "cancelling" if job.cancelled else "in_progress"
        return {"id": job.id, "created_at": int(job.created), "status": status} | job.details

    def write_results(self, job):
        good, bad = [], []
        for id, outcome in job.results:
            line = {"custom_id": id, "response": None, "error": None}
            if outcome == EXPIRED:
                line["error"] = {"code": "batch_expired", "message": "It was not run in time."}
            elif outcome == FAILED:
                line["response"] = {"status_code": 500, "body": self.error("The server failed.")}
            elif isinstance(outcome, Rejected):
                line["response"] = {"status_code": 400, "body": self.error(str(outcome))}
            else:
                line["response"] = {"status_code": 200, "body": outcome}
            (good if isinstance(outcome, dict) else bad).append(line)
        for name, lines in (("output_file_id", good), ("error_file_id", bad)):
            if lines:
                job.details[name] = self.keep(f"{job.id}.jsonl", json_lines(lines), "batch_output")
        expired = any(outcome == EXPIRED for _, outcome in job.results)
        status = "cancelled" if job.cancelled else "expired" if expired else "completed"
        counts = {"total": job.size, "completed": len(good), "failed": len(bad)}
        job.details |= {"status": status, "request_counts": counts}
        job.results = []
