"""A comparison as tables and as CSV."""

import io
from collections.abc import Iterator

from debate.evaluation.comparisons.standings import (
    COST_UNITS,
    Difference,
    EqualCost,
    Player,
    Standing,
    Standings,
)
from debate.evaluation.tables import UNDEFINED, Block, Heading, Table, number, title, with_interval
from debate.store.export import write_rows
from debate.util.text import printable

SIGNIFICANCE = 0.05
UNKNOWN = "unknown"
# The others would make the table too wide. CSV and JSON have them all.
_LEFT_OUT = ("average_precision", "accuracy_decided", "coverage")


def comparison_blocks(comparison: Standings) -> Iterator[Block]:
    for name, rule in comparison.categories.items():
        yield Heading(name)
        yield from comparison_blocks(rule)
    if comparison.categories:
        yield Heading("any rule")
    runs = comparison.runs
    metrics = [
        name
        for name in runs[0].scores
        if name not in _LEFT_OUT and any(run.scores[name] is not None for run in runs)
    ]
    headers = ["Run", *map(title, metrics), "Coverage", "Tokens", "USD", "Seconds"]
    yield Table(headers, ([run.name, *_scores(run, metrics, ".3f"), *_costs(run)] for run in runs))
    if comparison.differences:
        headers = ["Difference", *map(title, metrics), "Wins", "Losses", "p", "p (Holm)"]
        yield Table(headers, (_difference(each, metrics) for each in comparison.differences))
    if comparison.over_seeds:
        yield _seeds_table(comparison, metrics)
    if comparison.equal_cost:
        yield _equal_cost_table(comparison.equal_cost, comparison.quality)
    if comparison.cross_play:
        yield _cross_play_table(comparison.cross_play)
    yield _caption(comparison)


def _scores(row: Standing | Difference, metrics: list[str], spec: str) -> list[str]:
    return [with_interval(row.scores[name], row.intervals[name], spec) for name in metrics]


def _costs(run: Standing) -> list[str]:
    amounts = (
        _amount(run.tokens, "tokens"),
        _amount(run.cost, "cost"),
        _amount(run.seconds, "seconds"),
    )
    return [number(run.scores["coverage"], ".3f"), *amounts]


def _amount(amount: float | None, unit: str) -> str:
    specs = {"tokens": ",.0f", "cost": ".6f" if amount else ".0f"}
    return UNKNOWN if amount is None else number(amount, specs.get(unit, ".2f"))


def _seeds_table(comparison: Standings, metrics: list[str]) -> Table:
    quality = comparison.quality
    spreads = [f"{title(name)} (SD)" for name in metrics]
    rows = (
        [
            each.variant,
            each.seeds,
            *(
                f"{each.mean[m]:.3f} ({each.deviation[m]:.3f})" if m in each.mean else UNDEFINED
                for m in metrics
            ),
            _amount(each.tokens, "tokens"),
            _amount(each.cost, "cost"),
            _p_value(each.p[quality]) if quality in each.p else UNDEFINED,
        ]
        for each in comparison.over_seeds
    )
    return Table(
        ["Variant", "Seeds", *spreads, "Tokens", "USD", f"p ({title(quality)}, Welch)"], rows
    )


def _equal_cost_table(found: EqualCost, quality: str) -> Table:
    protocols = list(dict.fromkeys(name for each in found.budgets for name in each.quality))
    rows = (
        [
            _amount(each.cost, found.unit),
            *(with_interval(each.quality.get(n), each.intervals.get(n), ".3f") for n in protocols),
        ]
        for each in found.budgets
    )
    return Table(
        [f"{COST_UNITS[found.unit]} an item", *(f"{title(quality)}: {name}" for name in protocols)],
        rows,
    )


def _cross_play_table(players: list[Player]) -> Table:
    rows = (
        [
            player.name,
            with_interval(player.rating, player.interval, "+.0f"),
            f"{player.games:,}",
            number(player.win_rate, ".3f"),
            *(number(player.win_rates.get(rival.name), ".3f") for rival in players),
        ]
        for player in players
    )
    rivals = [f"vs {player.name}" for player in players]
    return Table(["Debater", "Rating", "Games", "Win rate", *rivals], rows)


def _difference(each: Difference, metrics: list[str]) -> list[object]:
    p_values = map(_p_value, (each.p, each.p_holm))
    name = f"{each.run} vs {each.against}"
    return [name, *_scores(each, metrics, "+.3f"), each.wins, each.losses, *p_values]


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _caption(comparison: Standings) -> str:
    forced = ", each undecided one taking its more probable label" if comparison.forced else ""
    sentences = [
        f"{comparison.n:,} items{forced}. Intervals are 95%.",
        "Tokens, USD and seconds are for one item.",
    ]
    if comparison.equal_cost:
        sentences.append("Quality at equal cost is interpolated between a protocol's own runs.")
    if comparison.cross_play:
        sentences.append("Ratings are Bradley-Terry, in Elo points. No verdict is half a win.")
    if comparison.differences:
        found = [
            f"{d.run} is {'better' if d.wins > d.losses else 'worse'} than {d.against}"
            for d in comparison.differences
            if d.p_holm < SIGNIFICANCE
        ]
        outcome = "; ".join(found) or "no difference is significant"
        sentences.append(
            f"In accuracy, by McNemar's test at 5% after Holm's correction: {outcome}."
        )
    return "\n".join(sentences)


def comparison_csv(comparison: Standings) -> str:
    """A row for each run and rule, repeated for each run that it is set against."""
    rows = _csv_rows(comparison)
    for name, rule in comparison.categories.items():
        rows += [row | {"rule": name} for row in _csv_rows(rule)]
    write_rows(rows, text := io.StringIO(), "csv")
    return printable(text.getvalue()).rstrip("\n")


def _csv_rows(comparison: Standings) -> list[dict[str, object]]:
    rows = []
    for run in comparison.runs:
        row: dict[str, object] = {"run": run.name, "variant": run.variant, "seed": run.seed}
        row |= {"n": comparison.n} | _flat(run, "")
        row |= run.model_dump(include={"calls", "tokens", "cost", "seconds"})
        tests = [
            {"against": each.against}
            | _flat(each, "_difference")
            | each.model_dump(include={"wins", "losses", "p", "p_holm"})
            for each in comparison.differences
            if each.run == run.name
        ]
        rows += [row | test for test in tests or [{}]]
    return rows


def _flat(row: Standing | Difference, suffix: str) -> dict[str, object]:
    cells: dict[str, object] = {}
    for name, value in row.scores.items():
        low, high = row.intervals[name] or (None, None)
        cells |= {name + suffix: value, f"{name}{suffix}_low": low, f"{name}{suffix}_high": high}
    return cells
