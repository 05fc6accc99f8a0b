import asyncio
from asyncio.subprocess import PIPE

from pydantic import Field

from debate import Backend, Capabilities, ItemError, Reply, Request, ServiceError, hookimpl


class Program(Backend):
    """Any program that reads a prompt on standard input and prints its reply."""

    command: list[str] = Field(min_length=1)

    async def start(self) -> Capabilities:
        return Capabilities(images=False, revision=(await super().start()).revision)

    async def complete(self, request: Request) -> Reply:
        prompt = "\n\n".join(f"{message.role}: {message.text}" for message in request.messages)
        try:
            process = await asyncio.create_subprocess_exec(
                *self.command, stdin=PIPE, stdout=PIPE, stderr=PIPE
            )
        except OSError as error:
            raise ServiceError(f"{self.command[0]} can't be run: {error.strerror}.") from error
        try:
            reply, complaint = await process.communicate(prompt.encode())
        finally:
            # A timeout or Ctrl-C cancels this call, and the program must not outlive it.
            if process.returncode is None:
                process.kill()
                await process.wait()
        if process.returncode:
            raise ItemError(f"{self.command[0]} failed: {complaint.decode(errors='replace')}")
        return Reply(text=reply.decode(errors="replace"))


@hookimpl
def debate_backends():
    return {"program": Program}
