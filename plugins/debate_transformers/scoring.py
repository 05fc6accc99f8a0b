"""The log-probability of each choice, read from logits."""

import math
from collections.abc import Mapping

from torch import Tensor

from debate import ItemError, Reply, Request
from debate_transformers.prompting import Tokens

Spellings = dict[str, list[Tokens]]


def wants_scores(request: Request) -> bool:
    """Say whether a request is answered from logits alone. Any other is written out."""
    return bool(request.choices) and not (request.rationale or request.questions)


def stems(spellings: Spellings) -> list[Tokens]:
    """Find the fewest token sequences whose logits cover every spelling: often the empty one."""
    wanted = {tokens[:-1] for forms in spellings.values() for tokens in forms}
    return sorted(s for s in wanted if not any(o != s and o[: len(s)] == s for o in wanted))


def scored_reply(spellings: Spellings, logits: Mapping[Tokens, Tensor], input_tokens: int) -> Reply:
    """Score the choices. Each stem's logits are those after the prompt and each of its tokens."""
    tables = {stem: table.float().log_softmax(-1).cpu() for stem, table in logits.items()}

    def chance(tokens: Tokens) -> float:
        table = next(t for stem, t in tables.items() if stem[: len(tokens) - 1] == tokens[:-1])
        return math.exp(sum(float(table[step, token]) for step, token in enumerate(tokens)))

    chances = {tokens: chance(tokens) for forms in spellings.values() for tokens in forms}
    if any(map(math.isnan, chances.values())):
        raise ItemError("The model's logits are not numbers. Set its backend's dtype to float32.")
    # A reply that starts "hate speech" also starts "hate", and counts for the longer one alone.
    for tokens in sorted(chances, key=len, reverse=True):
        longer = (t for t in chances if t != tokens and t[: len(tokens)] == tokens)
        chances[tokens] -= sum(chances[t] for t in longer)
    scores = {
        choice: math.log(max(sum(chances[tokens] for tokens in forms), 1e-300))
        for choice, forms in spellings.items()
    }
    best = max(scores, key=lambda choice: scores[choice])
    return Reply(text=best, scores=scores, input_tokens=input_tokens, output_tokens=1)
