"""Reading a long item in pieces, for a judge with a short window."""

import re
from collections.abc import Sequence

from debate import Item, Task, Verdict, text_pieces

_TOKEN = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z\d]{1,2}|\S")
_EMOJI = re.compile("[\u2600-\u27bf\U0001f000-\U0001faff]")
TOKENS_IN_A_NAME = 4


def count_tokens(text: str) -> int:
    """Estimate a text's tokens on the high side. An emoji may go to the model by its name."""
    return len(_TOKEN.findall(text)) + TOKENS_IN_A_NAME * len(_EMOJI.findall(text))


def item_pieces(item: Item, tokens: int) -> list[Item]:
    """Share out an item's text and context among copies of it, of at most so many tokens."""
    fields: dict[str | None, str] = {None: item.text}
    fields.update(item.context.items())
    sizes = {name: count_tokens(text) for name, text in fields.items()}
    if sum(sizes.values()) <= tokens:
        return [item]
    # Short fields, such as a caption, go with every piece of the long ones.
    short = {name: text for name, text in fields.items() if sizes[name] <= tokens / 2 / len(fields)}
    room = tokens - sum(sizes[name] for name in short)
    parts = [
        short | {name: piece}
        for name, text in fields.items()
        if name not in short
        for piece in text_pieces(text, room, count_tokens)
    ]
    return [item.model_copy(update={"text": part.pop(None, ""), "context": part}) for part in parts]


def most_harmful(verdicts: Sequence[Verdict], task: Task) -> Verdict:
    """Pick the verdict of the worst piece. The item is cleared only if every piece is."""

    def harm(verdict: Verdict) -> tuple[bool, bool, float]:
        chance = (verdict.probabilities or {}).get(str(task.flagged), 0)
        return verdict.label == task.flagged, verdict.label is None, chance

    return max(verdicts, key=harm)
