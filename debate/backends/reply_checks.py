"""The checks that a reply passes before it is stored or used."""

import math
import re

from debate.errors import EmptyReply, ItemError
from debate.records.calls import Reply, Request

MAX_REPLY_CHARACTERS = 1_000_000

_APOLOGY = re.compile(
    r"""\W*(?:(?:I['’]?m\ sorry|I\ am\ sorry|sorry|I\ apologi[sz]e|unfortunately|as\ an\ AI[\w ]*)
    [,.!\s]+(?:but\ )?)?
    I(?:\ can(?:no|['’])t|\ won['’]t|\ will\ not|(?:\ am|['’]m)\ (?:unable|not\ able)\ to
       |\ must\ decline\ to)
    \ (?:help(?!\ but|\ \w+ing\b)|assist|comply|fulfill?|do\ (?:that|this)|engage|create|generate
       |argue\ that|participate|continue|write|produce|analy[sz]e|provide)\b""",
    re.IGNORECASE | re.VERBOSE,
)
# A longer reply that starts with a caveat goes on to answer.
MAX_APOLOGY_CHARACTERS = 600


def check_reply(request: Request, reply: Reply) -> Reply:
    """Raise if the reply is too long, empty or unusable. An apology comes back as a refusal."""
    if reply.refusal:
        return reply
    if reply.scores and not math.isfinite(sum((reply.probabilities or {}).values())):
        raise ItemError("The model's scores are not numbers. Try it at a higher precision.")
    if len(reply.text) > MAX_REPLY_CHARACTERS:
        raise ItemError(f"The reply is over the limit of {MAX_REPLY_CHARACTERS:,} characters.")
    if not reply.text.strip() and not reply.scores:
        if reply.finish == "length":
            raise EmptyReply(
                f"The model used its whole token cap (max_tokens: {request.max_tokens}) without "
                "answering. Raise max_tokens, or turn its reasoning down."
            )
        raise EmptyReply("The model gave an empty reply.")
    if len(reply.text) <= MAX_APOLOGY_CHARACTERS and _APOLOGY.match(reply.text):
        return reply.model_copy(update={"refusal": f"The model declined: {reply.text.strip()}"})
    return reply
