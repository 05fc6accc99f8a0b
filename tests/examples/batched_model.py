"""A plugin file: a stand-in for a local model, which logs the size of each batch."""

from pathlib import Path

from pydantic import PrivateAttr

from debate import Backend, Batcher, Reply, hookimpl


def generate(requests):
    with Path("batches.log").open("a") as log:
        print(len(requests), file=log)
    return [Reply(text=reply(request), input_tokens=10, output_tokens=2) for request in requests]


def reply(request):
    """It notices rudeness only after the critic has spoken."""
    prompt = "\n".join(message.text for message in request.messages)
    if "reason to doubt" in prompt:
        return "Look again."
    noticed = "RUDE" in prompt and ("Look again." in prompt or "Answer: harmful" in prompt)
    return f"Answer: {'harmful' if noticed else 'harmless'}"


class Batched(Backend):
    _batcher = PrivateAttr(default_factory=lambda: Batcher(generate, 8))

    async def complete(self, request):
        return await self._batcher(request)


@hookimpl
def debate_backends():
    return {"batched": Batched}
