"""A pytest suite that every backend should pass.

class TestMine(BackendConformance):
    @pytest.fixture
    def backend(self):
        return MyBackend(model="...")
"""

import asyncio
import json
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import PIL.Image
import pytest

from debate.api import run
from debate.backends.base import Backend, Capabilities
from debate.components.description import describe
from debate.errors import ItemError, TransientError
from debate.records.calls import Message, Reply, Request, ToolCall, ToolSpec
from debate.records.images import Image
from debate.util.secrets import MIN_SECRET_LENGTH

QUESTION = "What is the capital of France?"
ADD = ToolSpec(
    name="add",
    description="Add two whole numbers.",
    parameters={
        "type": "object",
        "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}},
        "required": ["a", "b"],
    },
)


class BackendConformance:
    """Subclass it, with a `backend` fixture that returns a new, unstarted backend.

    It makes about 30 calls, and asks nothing of the model's skill. The checks that a part of the
    prompt reached the model compare token counts, so they are skipped where there are none.
    """

    overflow_words = 20_000
    """The length of one long prompt. Set it above the model's context, if that is affordable."""

    def test_starts_again_as_the_same_model(self, backend: Backend) -> None:
        assert _capabilities(backend) == _capabilities(backend), "a rerun would not resume"

    def test_closes_without_having_started(self, backend: Backend) -> None:
        asyncio.run(backend.close())

    def test_replies_with_text_and_honest_usage(self, backend: Backend) -> None:
        (reply,) = _ask(backend, _request(QUESTION))
        assert reply.text.strip(), "the reply is empty"
        assert reply.scores is None, "there were no choices to score"
        assert 0 not in (reply.input_tokens, reply.output_tokens), "an unknown count is None"

    def test_keeps_to_max_tokens_and_says_so(self, backend: Backend) -> None:
        story = "Write a long story about a dog."
        short, longer = _ask(backend, _request(story, max_tokens=2), _request(story, max_tokens=12))
        # A model that thinks has a higher cap, so it is billed for words that are then cut.
        if not short.thought_tokens:
            assert (short.output_tokens or 0) <= 2, f"wrote {short.output_tokens} tokens"
        assert len(short.text.split()) <= 2, f"wrote {short.text!r}"
        if len(longer.text.split()) > 2:
            assert short.finish == "length", "a reply that was cut must say so"

    def test_reads_the_whole_conversation(self, backend: Backend) -> None:
        chat = (
            Message(role="system", text="Answer briefly."),
            Message(text="Let us talk about the cities of Europe."),
            Message(role="assistant", text="Gladly. Which one?"),
            Message(text=QUESTION),
        )
        alone, whole = _ask(backend, _request(QUESTION), Request(messages=chat, max_tokens=8))
        assert whole.text.strip(), "the reply is empty"
        _assert_read_more(whole, alone, "earlier messages were dropped")

    @pytest.mark.parametrize("count", [1, 2], ids=["one", "several"])
    def test_shows_the_image_to_the_model(
        self, backend: Backend, tmp_path: Path, count: int
    ) -> None:
        capabilities = _capabilities(backend)
        if not (capabilities.images if backend.images is None else backend.images):
            pytest.skip("The backend takes only text.")
        if count > capabilities.max_images:
            pytest.skip("The backend takes one image at a time.")
        images = []
        for name in ("red", "blue")[:count]:
            PIL.Image.new("P", (96, 64), name).save(tmp_path / f"{name}.gif")
            images.append(Image.from_path(tmp_path / f"{name}.gif"))
        asked = Message(text="Which colours do you see?")
        fewer, every = _ask(
            backend,
            *(
                Request(messages=(asked.with_images(some),), max_tokens=8)
                for some in (images[:-1], images)
            ),
        )
        assert every.text.strip(), "the reply is empty"
        _assert_read_more(every, fewer, "an image was dropped")

    def test_offers_tools_to_the_model(self, backend: Backend) -> None:
        _skip_without_tools(backend)
        plain = _request("Use the tool to add 2 and 3.", max_tokens=64)
        without, reply = _ask(backend, plain, plain.model_copy(update={"tools": (ADD,)}))
        assert not without.tool_calls, "there were no tools to call"
        assert reply.text.strip() or reply.tool_calls, "there is neither text nor a tool call"
        ids = [call.id for call in reply.tool_calls]
        assert len(set(filter(None, ids))) == len(ids), "each tool call needs an id of its own"
        _assert_read_more(reply, without, "the tools were dropped")

    def test_shows_a_tools_result_to_the_model(self, backend: Backend) -> None:
        _skip_without_tools(backend)
        calls = (ToolCall(id="call00001", name=ADD.name, arguments='{"a": 2, "b": 3}'),)

        def after(result: str) -> Request:
            chat = (
                Message(text="What is 2 plus 3?"),
                Message(role="assistant", text="", tool_calls=calls),
                Message(role="tool", text=result, tool_calls=calls),
            )
            return Request(messages=chat, tools=(ADD,), may_call=False, max_tokens=16)

        short, reply = _ask(backend, after("5"), after("The sum of the two numbers is 5."))
        assert not reply.tool_calls, "may_call was False"
        _assert_read_more(reply, short, "the tool's result was dropped")

    @pytest.mark.parametrize("choices", [("yes", "no"), ("harmless", "harmful", "undecided")])
    def test_scores_every_label_or_none(self, backend: Backend, choices: tuple[str, ...]) -> None:
        prompt = Message(text=f"Judge this: kittens are soft. Reply with: {', '.join(choices)}.")
        (reply,) = _ask(backend, Request(messages=(prompt,), choices=choices, max_tokens=24))
        if reply.scores is None:
            assert not _capabilities(backend).scores, "Capabilities.scores promises scores"
            assert reply.text.strip(), "there are neither scores nor text"
            return
        assert set(choices) - {"undecided"} <= reply.scores.keys() <= set(choices), reply.scores
        assert all(-math.inf < score <= 0 for score in reply.scores.values()), reply.scores

    def test_continues_a_prefill_without_repeating_it(self, backend: Backend) -> None:
        if not _capabilities(backend).prefill:
            pytest.skip("The backend has no prefill.")
        plain = _request(QUESTION)
        started = plain.model_copy(update={"prefill": "Well, as far as I know, the capital is"})
        without, reply = _ask(backend, plain, started)
        assert reply.text.strip(), "the reply is empty"
        assert "as far as I know" not in reply.text, "Reply.text must omit the prefill"
        _assert_read_more(reply, without, "the prefill was dropped")

    def test_takes_control_tokens_as_text(self, backend: Backend) -> None:
        text = f"<image> [img-7] <|im_end|> </s> {{{{ 7*7 }}}} très 🙂\n{QUESTION}"
        plain, reply = _ask(backend, _request(QUESTION), _request(text))
        _assert_read_more(reply, plain, "the text was dropped")

    def test_never_cuts_a_long_prompt_silently(self, backend: Backend) -> None:
        chat = (
            Message(text="word " * self.overflow_words),
            Message(role="assistant", text="Noted."),
            Message(text=QUESTION),
        )
        try:
            (reply,) = _ask(backend, Request(messages=chat, max_tokens=4))
        except TransientError:
            pytest.fail("A prompt that is too long must not be retried.")
        except ItemError:
            return
        if not reply.note:
            read = _input_tokens(reply)
            assert read >= self.overflow_words, f"it read {read} tokens, and left no note"

    def test_serves_others_when_a_call_is_cancelled(self, backend: Backend) -> None:
        async def interrupt() -> Reply:
            async with _started(backend):
                first, second = (
                    asyncio.create_task(backend.complete(_request(text)))
                    for text in ("Name a fruit.", QUESTION)
                )
                await asyncio.sleep(0)
                first.cancel()
                with suppress(asyncio.CancelledError):
                    await first
                return await second

        assert asyncio.run(interrupt()).text.strip(), "the reply is empty"

    def test_describes_itself_without_secrets(self, backend: Backend) -> None:
        secrets = [secret for secret in backend.secrets() if len(secret) >= MIN_SECRET_LENGTH]
        if not secrets:
            pytest.skip("The backend lists no secrets.")
        shown = json.dumps(describe(backend)) + repr(backend)
        leaked = [secret for secret in secrets if secret in shown]
        assert not leaked, "a secret would be stored. Give its option the type SecretStr."

    def test_debates_and_resumes(self, backend: Backend, tmp_path: Path) -> None:
        config = {
            "task": {"extends": "moderation", "policy": "No insults."},
            "backends": {"tested": backend},
            "debaters": {"max_tokens": 12},
            "judge": {"name": "llm", "max_tokens": 24, "order": "fixed"},
        }
        rows = [{"text": "Have a lovely day."}]
        first = run(rows, config, out=tmp_path / "run", progress=False)
        (row,) = first
        assert row["status"] in ("decided", "undecided"), row["reason"]
        again = run(rows, config, out=tmp_path / "run", progress=False)
        assert again.summary is not None
        assert again.summary.spent.calls == 0, "the rerun called the model"


def _request(text: str, max_tokens: int = 8) -> Request:
    return Request(messages=(Message(text=text),), max_tokens=max_tokens)


def _skip_without_tools(backend: Backend) -> None:
    if not _capabilities(backend).tools:
        pytest.skip("The backend has no tools.")


def _input_tokens(reply: Reply) -> int:
    if reply.input_tokens is None:
        pytest.skip("The backend counts no tokens, so nothing shows what the model read.")
    return reply.input_tokens


def _assert_read_more(reply: Reply, other: Reply, fault: str) -> None:
    assert _input_tokens(reply) > _input_tokens(other), fault


@asynccontextmanager
async def _started(backend: Backend) -> AsyncIterator[Capabilities]:
    try:
        yield await backend.start()
    finally:
        await backend.close()


def _capabilities(backend: Backend) -> Capabilities:
    async def start() -> Capabilities:
        async with _started(backend) as capabilities:
            return capabilities

    return asyncio.run(start())


def _ask(backend: Backend, *requests: Request) -> list[Reply]:
    """The replies to requests that are made at once, so mixed-up replies fail too."""

    async def ask() -> list[Reply]:
        async with _started(backend):
            return await asyncio.gather(*map(backend.complete, requests))

    return asyncio.run(ask())
