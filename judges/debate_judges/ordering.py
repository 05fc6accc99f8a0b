"""The order in which a judge reads turns, which must not depend on who spoke first."""

from itertools import groupby

from debate import Transcript, Turn


def arrange(
    transcript: Transcript, labels: tuple[str, ...], *, reverse: bool = False
) -> list[Turn]:
    """Rounds and moves stay in sequence. Within each, the sides go in the labels' order."""

    def side(turn: Turn) -> tuple[int, str, str]:
        return labels.index(turn.stance) if turn.stance in labels else -1, turn.text, turn.speaker

    by_round = sorted(transcript, key=lambda turn: turn.round)
    steps = groupby(by_round, lambda turn: (turn.round, turn.move))
    return [turn for _, turns in steps for turn in sorted(turns, key=side, reverse=reverse)]
