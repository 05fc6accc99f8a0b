"""How a reply ended, in any provider's words, and how much of it was thought."""

import re

from debate.backends.http.prompts import count_text
from debate.errors import TransientError
from debate.records.calls import Reply, Request
from debate.tasks.answers.thoughts import without_thoughts

# A reply's count may hold a few marks that its text lacks.
MAX_UNSHOWN_TOKENS = 16

_FINISHED = re.compile(
    r"stop(?:_sequence|ped)?|end(?:_turn)?|eos(?:_token)?|completed?|normal"
    r"|tool_(?:calls?|use)|function_call"
)
_CUT = re.compile(
    r"(?:model_)?length|max_(?:\w+_)?tokens|token_limit|model_context_window_exceeded"
)
_FILTERED = re.compile(
    r"filter|safety|prohibited|block|guardrail|refus|moderat|sensitive|toxic|recitation|spii"
    r"|content_policy|model_armor|^language$"
)
_BROKEN = re.compile(r"error|abort|cancel|timeout|insufficient_system_resource|malformed")
# How models open a thought whose opening mark is in their chat template, and so not in the reply.
_THINKING_ALOUD = re.compile(
    r"""\s*(?: (?:okay|ok|alright|hmm),\ (?:so,?\ )?
          (?:the\ user | I\ (?:need|have)\ to | let\ me\ (?:think|try|figure) | let['’]s\ see)\b
      | (?:first,\ )?the\ user\ (?:wants|asks|is\ asking|has\ asked)\ me\b
      | we\ need\ to\ (?:argue|decide|answer) | (?:here['’]s\ a\ )?thinking\ process\b
      | (?:好的|嗯|首先)，(?:用户|我(?:现在)?需要) )""",
    re.IGNORECASE | re.VERBOSE,
)


def ended(reply: Reply, reason: str | None, *, thought: bool = False) -> Reply:
    """Mark a reply by the service's reason for ending it. One that broke off raises an error.

    `thought` says that the model thought, apart from the reply's text.
    """
    word = (reason or "stop").lower()
    if reply.refusal or _FILTERED.search(word):
        refusal = reply.refusal or f"The service's filter stopped the reply ({reason})."
        return _only_billed(reply, refusal=refusal)
    if _CUT.fullmatch(word):
        reply = reply.model_copy(update={"finish": "length"})
    elif _BROKEN.search(word):
        raise TransientError(f"The service broke off its reply ({reason}).")
    elif not _FINISHED.fullmatch(word):
        problem = f"The reply may be unfinished: the service ended it with '{reason}'."
        return _only_billed(reply, problem=problem)
    return _with_thought(reply, reply.text) if thought else reply


def count_thought(reply: Reply) -> Reply:
    """Count thought that stands in the reply's text, or that took the room of the text."""
    said = without_thoughts(reply.text)
    shows_no_thought = said == reply.text.strip() and not reply.thought_tokens
    if reply.finish == "length" and shows_no_thought and _THINKING_ALOUD.match(said):
        # It was cut before the mark that closes its thought.
        return _with_thought(reply, "").model_copy(update={"text": ""})
    # No token of a text is shorter than a byte.
    unshown = (reply.output_tokens or 0) - len(reply.text.encode(errors="replace"))
    hidden = reply.finish == "length" and (not reply.text or unshown > MAX_UNSHOWN_TOKENS)
    return _with_thought(reply, said) if hidden or said.strip() != reply.text.strip() else reply


def ran_out(request: Request, reply: Reply) -> bool:
    """Whether the model's thought took tokens that were meant for its words."""
    thought_and_cut = reply.finish == "length" and reply.thought_tokens > 0
    return thought_and_cut and _said_tokens(reply) < request.max_tokens


def within_cap(request: Request, reply: Reply, cap: int) -> Reply:
    """Cut the words to `max_tokens`, where the service's `cap` left room for thought as well."""
    if cap == request.max_tokens:
        return reply
    if ran_out(request, reply) and reply.thought_tokens > request.max_tokens:
        return reply.model_copy(update={"text": ""})
    tokens = _said_tokens(reply)
    # Cutting a verdict or a tool call would waste it.
    if tokens <= request.max_tokens or request.choices or reply.tool_calls:
        return reply
    said = without_thoughts(reply.text)
    kept = said[: len(said) * request.max_tokens // tokens + 1]
    whole_words = kept.rpartition(" ")[0]
    text = whole_words if len(whole_words) > len(kept) // 2 else kept
    return reply.model_copy(update={"text": text, "finish": "length"})


def _only_billed(reply: Reply, **why: str) -> Reply:
    billed = reply.model_dump(exclude={"text", "scores", "question_scores", "tool_calls"})
    return Reply.model_validate(billed | why)


def _with_thought(reply: Reply, said: str) -> Reply:
    if reply.thought_tokens:
        return reply
    written = reply.output_tokens or _estimate(reply.text)
    return reply.model_copy(update={"thought_tokens": max(1, written - _estimate(said))})


def _said_tokens(reply: Reply) -> int:
    """The tokens of a reply's words. The service's count may also hold unreported thought."""
    estimate = _estimate(without_thoughts(reply.text))
    if reply.output_tokens is None:
        return estimate
    return min(estimate, reply.output_tokens - reply.thought_tokens)


def _estimate(text: str) -> int:
    return max(len(text.split()), count_text(text))
