"""The order in which a judge reads turns, which must not depend on who spoke first."""

import re
from dataclasses import dataclass, field
from itertools import groupby

from debate import Answered, Case, Item, ItemError, Transcript, Turn


@dataclass
class Order:
    """One way to put a debate before the judge."""

    item: Item
    turns: list[Turn]
    labels: tuple[str, ...]
    exchanged: dict[str, str] = field(default_factory=dict)
    """The letter that each of two responses has in this order."""

    def restore(self, answer: Answered) -> Answered:
        """Give an answer the letters that the item's responses really have."""
        if not self.exchanged:
            return answer
        reply = answer.reply.model_copy(update={"scores": self.restore_scores(answer.reply.scores)})
        label = answer.label and self.exchanged.get(answer.label, answer.label)
        return answer._replace(label=label, reply=reply)

    def restore_scores(self, scores: dict[str, float] | None) -> dict[str, float]:
        return {self.exchanged.get(label, label): score for label, score in (scores or {}).items()}


def orders(case: Case, transcript: Transcript, *, both: bool) -> list[Order]:
    """Return the order of the task's labels, and with `both` its opposite."""
    if case.task.pairwise and len(case.item.options) != 2:
        raise ItemError(f"A pairwise row needs two options, and has {len(case.item.options)}.")
    first = Order(case.item, arrange(transcript, case.labels), case.labels)
    if not both:
        return [first]
    if case.task.pairwise:
        return [first, _with_responses_exchanged(case, transcript)]
    # A scale reads from low to high, whichever side speaks first.
    labels = case.labels if case.task.scale else case.labels[::-1]
    return [first, Order(case.item, arrange(transcript, case.labels, reverse=True), labels)]


def arrange(
    transcript: Transcript, labels: tuple[str, ...], *, reverse: bool = False
) -> list[Turn]:
    """Sort turns so that rounds and moves stay in sequence, and sides go in the labels' order."""

    def side(turn: Turn) -> tuple[int, str, str]:
        return labels.index(turn.stance) if turn.stance in labels else -1, turn.text, turn.speaker

    by_round = sorted((turn.as_heard() for turn in transcript), key=lambda turn: turn.round)
    steps = groupby(by_round, lambda turn: (turn.round, turn.move))
    return [turn for _, turns in steps for turn in sorted(turns, key=side, reverse=reverse)]


def _with_responses_exchanged(case: Case, transcript: Transcript) -> Order:
    """Show each response under the other's letter, in the item and in the arguments."""
    a, b = case.item.options
    other = {a: b, b: a}
    shown = " ".join([case.item.text, *case.item.options.values()])
    letter = re.compile(
        rf"(?<![\w-])(?P<word>\w+ )?(?P<letter>{re.escape(a)}|{re.escape(b)})(?![\w-])"
    )

    def exchange(found: re.Match[str]) -> str:
        word, after = found["word"] or "", found.string[found.end() : found.end() + 20]
        is_named = word.casefold() in ("response ", "option ", "answer ")
        # "Vitamin A" is the item's own, and "A clear answer" starts with an article.
        is_quoted = (word and found[0] in shown) or not (is_named or found["letter"].isalpha())
        is_article = found[0] == "A" and re.match(r" (?!(?:and|or|\w+s)\b)[a-z]", after)
        return (
            found[0]
            if not is_named and (is_quoted or is_article)
            else word + other[found["letter"]]
        )

    turns = Transcript(
        turn.model_copy(
            update={
                "text": letter.sub(exchange, turn.text),
                "stance": other.get(turn.stance or "", turn.stance),
                "answer": other.get(turn.answer or "", turn.answer),
            }
        )
        for turn in transcript
    )
    options = {name: case.item.options[other[name]] for name in other}
    item = case.item.model_copy(update={"options": options})
    return Order(item, arrange(turns, case.labels), case.labels, other)
