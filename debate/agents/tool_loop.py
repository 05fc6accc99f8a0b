"""Letting a model call tools until it speaks."""

from collections.abc import Mapping

from debate.agents.case import Case
from debate.errors import UsageError, suggest
from debate.records.calls import Message, Reply, Request, ToolCall
from debate.records.transcript import ToolUse
from debate.tasks.answers.thoughts import without_thoughts
from debate.tools.offered import OfferedTool

NO_CALLS_LEFT = "Error: You have no tool calls left. Answer with what you have."


async def ask_with_tools(
    case: Case, backend: str | None, request: Request, tools: Mapping[str, OfferedTool], limit: int
) -> tuple[Reply, tuple[ToolUse, ...]]:
    """Return a model's reply in words, and the tool calls, at most `limit`, that came before it."""
    if not tools:
        return await case.ask(backend, request), ()
    gateway = case.backend(backend)
    if not gateway.capabilities.tools:
        raise UsageError(
            f"A debater has `tools`, which the backend '{gateway.name}' can't call. Remove them, "
            "or use a model with tool calls on openai, anthropic, ollama or langchain."
        )
    request = request.model_copy(update={"tools": tuple(tool.spec for tool in tools.values())})
    uses: list[ToolUse] = []
    while (reply := await case.ask(backend, request)).tool_calls and request.may_call:
        said = without_thoughts(reply.text)
        messages = [Message(role="assistant", text=said, tool_calls=reply.tool_calls)]
        for call in reply.tool_calls:
            result = NO_CALLS_LEFT
            if len(uses) < limit:
                uses.append(await _use(case, tools, call))
                result = uses[-1].result
            messages.append(Message(role="tool", text=result, tool_calls=(call,)))
        update = {"messages": (*request.messages, *messages), "may_call": len(uses) < limit}
        request = request.model_copy(update=update)
    if not request.may_call:
        case.note(f"{case.speaker} reached max_tool_calls ({limit}) in round {case.round}.")
    return reply, tuple(uses)


async def _use(case: Case, tools: Mapping[str, OfferedTool], call: ToolCall) -> ToolUse:
    """Run one call, or take its stored result. A failure is stored too, as the model read it."""
    if (tool := tools.get(call.name)) is None:
        result = f"Error: There is no such tool. {suggest(call.name, tools)}"
        return ToolUse(name=call.name, arguments=call.arguments, result=result, failed=True)

    async def run() -> str:
        return (await tool.use(call.arguments)).model_dump_json()

    key = ["tool", tool.identity, call.arguments]
    return ToolUse.model_validate_json(await case.remember(key, run))
