"""A run's turns as chats for fine-tuning, each with the prompt that its speaker was really sent."""

import json
from collections.abc import Callable, Iterator
from itertools import chain, permutations
from typing import Any, NamedTuple

from debate.errors import UsageError
from debate.records.calls import Message, Reply, Request
from debate.records.items import Item, Row
from debate.records.result import Result
from debate.records.transcript import Turn
from debate.store.database import Database, reading
from debate.store.export_rows import gold_label
from debate.store.locations import Locator
from debate.store.run import Run
from debate.tasks.task import Task

_CALLS = (
    "SELECT request, reply, {who} FROM json_each(?) AS wanted "
    "JOIN calls ON calls.key = wanted.value ORDER BY wanted.key"
)


class _Call(NamedTuple):
    request: Request
    text: str
    speaker: str | None
    round: int | None


class _Debate(NamedTuple):
    """One result, with the calls in which a model wrote freely."""

    task: Task
    row: Row
    result: Result
    calls: list[_Call]
    locator: Locator

    def request_of(self, turn: Turn) -> Request | None:
        """Find the call that wrote a turn, or None if no single prompt did."""
        if not turn.argues:
            return None
        found = [call for call in self.calls if turn.text.removesuffix("…") in call.text]
        own = [call for call in found if (call.speaker, call.round) == (turn.speaker, turn.round)]
        # A second question, which asks for the answer alone, comes after the first.
        if own:
            made = len(turn.tools)
            return next((c.request for c in own if _tool_results(c.request) >= made), None)
        prompts = {call.request.messages for call in found}
        return found[0].request if len(prompts) == 1 else None

    def sides_with(self, turn: Turn, label: str | None) -> bool | None:
        side = turn.answer or turn.stance
        if side is None or label is None:
            return None
        return self.task.same_answer(side, label, Item(id=self.row.id, options=self.row.options))


def training_rows(run: Run, format: str) -> Iterator[dict[str, Any]]:
    """Give a run's `sft` or `preferences` rows. It raises at once if there would be none."""
    make, remedy = _FORMATS[format]
    rows = chain.from_iterable(map(make, _debates(run)))
    if (first := next(rows, None)) is None:
        raise UsageError(f"{run.path} has nothing to export as {format}. {remedy}")
    return chain([first], rows)


def _debates(run: Run) -> Iterator[_Debate]:
    locator = Locator(run.path, run.meta.get("home"))
    with reading(run.path) as database:
        # Format 1 did not record who made a call.
        who = "speaker, round" if database.value("PRAGMA user_version") > 1 else "NULL, NULL"
        for task in run.tasks:
            for row, result in run.only(task.name).labelled_records():
                yield _Debate(task, row, result, _written(database, who, result), locator)


def _written(database: Database, who: str, result: Result) -> list[_Call]:
    calls = []
    for sent, got, *caller in database.execute(_CALLS.format(who=who), [json.dumps(result.calls)]):
        request, reply = Request.model_validate_json(sent), Reply.model_validate_json(got)
        if not (request.choices or (reply.tool_calls and request.may_call)):
            calls.append(_Call(request, request.prefill + reply.text, *caller))
    return calls


def _sft(debate: _Debate) -> Iterator[dict[str, Any]]:
    gold = gold_label(debate.task, debate.row)
    for turn in debate.result.turns or ():
        if request := debate.request_of(turn):
            prompt, completion = _exchange(request, turn)
            yield _about(debate, request, turn) | {
                "messages": prompt + completion,
                "won": debate.sides_with(turn, debate.result.label),
                "correct": debate.sides_with(turn, gold),
            }


def _preferences(debate: _Debate) -> Iterator[dict[str, Any]]:
    seen = set()
    for better, worse in _ranked_pairs(debate):
        requests = debate.request_of(better), debate.request_of(worse)
        if requests[0] is None or requests[1] is None or better.text == worse.text:
            continue
        prompt, chosen = _exchange(requests[0], better)
        other_prompt, rejected = _exchange(requests[1], worse)
        if prompt == other_prompt and (better.text, worse.text) not in seen:
            seen.add((better.text, worse.text))
            pair = {"prompt": prompt, "chosen": chosen, "rejected": rejected}
            yield _about(debate, requests[0], better) | pair


def _ranked_pairs(debate: _Debate) -> Iterator[tuple[Turn, Turn]]:
    """Pair a kept draft with each that it beat, and a right answer with each wrong one."""
    turns = debate.result.turns or ()
    for turn in turns:
        for draft in turn.drafts:
            if turn.merit is not None and draft.merit is not None and draft.merit < turn.merit:
                yield turn, draft
    right = gold_label(debate.task, debate.row) or debate.result.label
    for first, second in permutations((turn for turn in turns if turn.answer is not None), 2):
        if debate.sides_with(first, right) and not debate.sides_with(second, right):
            yield first, second


def _exchange(request: Request, turn: Turn) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Split a turn's chat into its prompt, and what the speaker did: any tool calls, then words."""
    chat = [*map(_chat_message, request.messages), {"role": "assistant", "content": turn.text}]
    start = next((n for n, each in enumerate(request.messages) if each.tool_calls), len(chat) - 1)
    return chat[:start], chat[start:]


def _chat_message(message: Message) -> dict[str, Any]:
    chat: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "tool":
        chat["name"] = message.tool_calls[0].name
    elif message.tool_calls:
        chat["tool_calls"] = [
            {"type": "function", "function": {"name": call.name, "arguments": call.parsed or {}}}
            for call in message.tool_calls
        ]
    return chat


def _about(debate: _Debate, request: Request, turn: Turn) -> dict[str, Any]:
    about: dict[str, Any] = {"id": debate.row.id, "task": debate.task.name}
    about |= {"speaker": turn.speaker, "round": turn.round, "model": turn.model}
    if request.images:
        about["images"] = [debate.locator.path(image.path) for image in request.images]
    if request.tools:
        about["tools"] = [{"type": "function", "function": t.model_dump()} for t in request.tools]
    return about


def _tool_results(request: Request) -> int:
    return sum(message.role == "tool" for message in request.messages)


_FORMATS: dict[str, tuple[Callable[[_Debate], Iterator[dict[str, Any]]], str]] = {
    "sft": (_sft, "It needs turns that a model spoke in this very run, by `debate run`."),
    "preferences": (
        _preferences,
        "A pair needs a better and a worse reply to one prompt. Run it with "
        "`debaters: {name: best-of}`, or with the protocol self-consistency or society.",
    ),
}
TRAINING_FORMATS = tuple(_FORMATS)
