"""A tool as it is offered to a model: its schema, and a call that always gives text."""

import asyncio
import inspect
import re
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic_core import to_json

from debate.components.code_identity import is_built_in, source_digest
from debate.components.description import describe
from debate.components.registry import name_of
from debate.components.tool import Tool
from debate.errors import ServiceError, StorageError, UsageError
from debate.records.calls import ToolSpec
from debate.records.transcript import ToolUse
from debate.util.text import valid_unicode

MAX_RESULT_CHARACTERS = 8_000

# Every service takes these characters in a tool's name, and up to 64 of them.
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
# An exception often repeats the address that it failed on, with the key in it.
_SECRET_IN_A_URL = re.compile(r"(?<=://)[^/\s]*@|(?<=\S)\?\w+=\S*")


class OfferedTool:
    """Describes one tool to a model, and runs it on the arguments that the model wrote."""

    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        name = _NOT_IN_A_NAME.sub("_", re.split(r"[:.]", name_of(tool))[-1])[:64]
        if not hasattr(tool, "run"):
            raise UsageError(f"The tool '{name}' must define `run`.")
        try:
            self._arguments = _arguments_model(name, tool.run)
            schema = self._arguments.model_json_schema()
        except (NameError, PydanticUserError) as error:
            cause = str(error).partition("\n")[0].partition(". ")[0]
            raise UsageError(
                f"The tool '{name}' has a parameter that a model can't fill: {cause}."
            ) from error
        summary = inspect.getdoc(tool.run) or type(tool).__doc__ or name
        self.spec = ToolSpec(name=name, description=summary, parameters=schema)
        self._identity: list[object] = []

    @property
    def identity(self) -> list[object]:
        """All that can change its results, apart from the arguments."""
        if not self._identity:
            code = self._tool.implementation()
            self._identity = [
                describe(self._tool, identity=True),
                self._tool.fingerprint(),
                None if is_built_in(code) else source_digest(code),
            ]
        return self._identity

    async def use(self, arguments: str) -> ToolUse:
        """Run the tool. What goes wrong is told to the model, unless it stops the whole run."""
        try:
            result, failed = await self._run(arguments), False
        except (UsageError, ServiceError, StorageError):
            raise
        except Exception as error:
            result, failed = f"Error: {_SECRET_IN_A_URL.sub('', _explained(error))}", True
        if len(result) > MAX_RESULT_CHARACTERS:
            result = f"{result[:MAX_RESULT_CHARACTERS]}\n[The rest was cut.]"
        # Some services refuse an empty message.
        result = valid_unicode(result) if result.strip() else "[No output.]"
        return ToolUse(name=self.spec.name, arguments=arguments, result=result, failed=failed)

    async def _run(self, arguments: str) -> str:
        checked = self._arguments.model_validate_json(arguments.strip() or "{}")
        fields = self._arguments.model_fields
        given = {str(fields[name].alias): getattr(checked, name) for name in fields}
        async with asyncio.timeout(self._tool.timeout):
            if inspect.iscoroutinefunction(self._tool.run):
                result = await self._tool.run(**given)
            else:
                # In a thread, a slow function holds up no other item.
                result = await asyncio.to_thread(self._tool.run, **given)
        return result if isinstance(result, str) else to_json(result, fallback=str).decode()


def _arguments_model(name: str, function: Any) -> type[BaseModel]:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise UsageError(f"The tool '{name}' can't take `{each}`. Name each parameter.")
        default = ... if each.default is each.empty else each.default
        # An alias lets a parameter have a name that pydantic keeps, such as `json` or `schema`.
        fields[f"p{place}"] = hints.get(each.name, str), Field(default, alias=each.name)
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)


def _explained(error: Exception) -> str:
    if isinstance(error, ValidationError):
        problems = (f"{'.'.join(map(str, p['loc']))}: {p['msg']}" for p in error.errors())
        return "; ".join(problem.lstrip(": ") for problem in problems)
    if isinstance(error, TimeoutError) and not str(error):
        return "The tool took too long."
    return f"{type(error).__name__}: {error}"
