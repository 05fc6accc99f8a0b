"""Debaters' win rates and Bradley-Terry ratings, from runs in which they met."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from debate.errors import needs_extra
from debate.evaluation.comparisons.measuring import Measured
from debate.evaluation.comparisons.standings import Player
from debate.evaluation.metrics.bootstrap import draw_counts, interval
from debate.evaluation.systems.entries import Entry
from debate.records.items import Item

ELO_POINTS = 400 / math.log(10)
MAX_RESAMPLES = 1000
PRIOR = 0.1
"""A little weight on every outcome, which keeps an unbeaten debater's rating finite."""


def check_installed() -> None:
    with needs_extra("cross-play"):
        import choix  # noqa: F401


def cross_play(measured: list[Measured], seed: int) -> list[Player]:
    """The debaters of the runs that have players, the strongest first."""
    matches = [each for each in measured if each.contender.players]
    if not matches:
        return []
    names = list(dict.fromkeys(name for each in matches for name in each.contender.players))
    # For each item, how often the debater of a row beat that of a column.
    by_item = np.zeros((len(matches[0].entries), len(names), len(names)))
    for match in matches:
        first, second = map(names.index, match.contender.players)
        for place, entry in enumerate(match.entries):
            if (share := _first_players_share(match, entry)) is not None:
                by_item[place, first, second] += share
                by_item[place, second, first] += 1 - share
    wins = by_item.sum(axis=0)
    games, ratings = wins + wins.T, _ratings(wins)
    draws = np.array([_ratings(each) for each in islice(_resampled(by_item, seed), MAX_RESAMPLES)])
    players = [
        Player(
            name=name,
            rating=ratings[n],
            interval=interval(draws[:, n]),
            games=round(games[n].sum()),
            win_rate=wins[n].sum() / games[n].sum() if games[n].any() else None,
            win_rates={
                rival: wins[n, m] / games[n, m] for m, rival in enumerate(names) if games[n, m]
            },
        )
        for n, name in enumerate(names)
    ]
    return sorted(players, key=lambda player: -player.rating)


def _first_players_share(match: Measured, entry: Entry) -> float | None:
    """1 for a win and 0 for a loss. The two debaters argue the labels in turn."""
    if entry.status not in ("decided", "undecided"):
        return None
    task = match.marked.task
    sides = task.stances(Item(id=entry.id, options=entry.options)) if task else ()
    if entry.answer.label not in sides:
        return 0.5
    return 1 - sides.index(entry.answer.label) % 2


def _resampled(by_item: NDArray[Any], seed: int) -> Iterator[NDArray[Any]]:
    """Items are drawn with all of their games, since one item's games are not independent."""
    for counts in draw_counts(len(by_item), seed):
        yield from np.tensordot(counts, by_item, axes=1)


def _ratings(wins: NDArray[Any]) -> NDArray[Any]:
    check_installed()
    from choix import ilsr_pairwise_dense

    return np.asarray(ilsr_pairwise_dense(wins, alpha=PRIOR, max_iter=1000, tol=1e-5) * ELO_POINTS)
