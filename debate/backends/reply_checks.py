"""The checks that a reply passes before it is stored or used."""

import math

from debate.errors import EmptyReply, ItemError
from debate.records.calls import Reply, Request

MAX_REPLY_CHARACTERS = 1_000_000


def check_reply(request: Request, reply: Reply) -> Reply:
    """Raise if the reply is too long, empty or unusable."""
    if reply.refusal:
        return reply
    if reply.problem:
        raise ItemError(reply.problem)
    if reply.scores and not math.isfinite(sum((reply.probabilities or {}).values())):
        raise ItemError("The model's scores are not numbers. Try it at a higher precision.")
    if len(reply.text) > MAX_REPLY_CHARACTERS:
        raise ItemError(f"The reply is over the limit of {MAX_REPLY_CHARACTERS:,} characters.")
    if not (reply.text.strip() or reply.scores or reply.question_scores or reply.tool_calls):
        if reply.finish == "length" and reply.thought_tokens:
            raise EmptyReply(
                "The model thought through max_tokens and its allowance without answering. "
                "Raise the backend's max_thought_tokens, or turn its reasoning down."
            )
        if reply.finish == "length":
            raise EmptyReply(
                f"The model used its whole token cap (max_tokens: {request.max_tokens}) without "
                "answering. Raise max_tokens, or turn its reasoning down."
            )
        raise EmptyReply("The model gave an empty reply.")
    return reply
