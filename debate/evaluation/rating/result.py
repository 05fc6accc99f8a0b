"""What `rate` returns."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from pydantic import BaseModel

from debate.evaluation.metrics.bootstrap import Interval, mean_interval
from debate.evaluation.rating.agreement import PEOPLE, Agreement
from debate.evaluation.rating.records import Rating
from debate.evaluation.tables import UNDEFINED, Block, Shown, Table, number, one_line, with_interval
from debate.records.calls import Usage


class MeanRating(BaseModel):
    """One source on one criterion, by a model or by all the people."""

    rater: str
    model_labelled: bool
    source: str
    criterion: str
    mean: float | None
    """Over items. Several people's scores for an item are averaged first."""
    interval: Interval | None
    n: int
    """Items with a score."""
    missing: int
    """Ratings that were asked for, and are not there. They count toward no mean."""


class Ratings(Shown):
    """Scores from 1 to 5, with 95% intervals."""

    means: list[MeanRating]
    agreement: list[Agreement]
    self_rated: dict[str, bool | None] = {}
    """Whether the rating model also wrote each source. None where the writer is unknown."""
    ratings: list[Rating]
    failed: int = 0
    """Ratings that are missing because of an error or a refusal."""
    spent: Usage = Usage()
    """The calls that were really made."""
    cached_calls: int = 0
    notes: list[str] = []

    def _blocks(self) -> Iterator[Block]:
        for rater in dict.fromkeys(mean.rater for mean in self.means):
            yield f"Rated by {one_line(rater)}"
            yield self._table(rater)
        if self.agreement:
            headers = ["Agreement", "Criterion", "ICC [95% interval]", "Spearman", "Scores"]
            yield Table(headers, map(_agreement_row, self.agreement))
        yield "\n".join(map(one_line, self.notes))

    def _table(self, rater: str) -> Table:
        cells = {
            (m.criterion, m.source): f"{with_interval(m.mean, m.interval, '.2f')} ({m.n:,})"
            for m in self.means
            if m.rater == rater
        }
        criteria, sources = (dict.fromkeys(names) for names in zip(*cells, strict=True))
        rows = ([c, *(cells.get((c, source), UNDEFINED) for source in sources)] for c in criteria)
        return Table(["Mean [95% interval] (items)", *sources], rows)


def _agreement_row(each: Agreement) -> list[object]:
    icc = with_interval(each.icc, each.icc_interval, ".2f")
    return [each.between, each.criterion, icc, number(each.spearman, ".2f"), f"{each.n:,}"]


def means(ratings: Sequence[Rating], seed: int) -> Iterator[MeanRating]:
    groups: dict[tuple[str, str, str], list[Rating]] = {}
    for r in ratings:
        groups.setdefault((r.rater if r.by_model else PEOPLE, r.source, r.criterion), []).append(r)
    for (rater, source, criterion), group in groups.items():
        by_item: dict[str, list[float]] = {}
        for rating in group:
            if rating.score is not None:
                by_item.setdefault(rating.id, []).append(rating.score)
        scores = list(map(fmean, by_item.values()))
        yield MeanRating(
            rater=rater,
            model_labelled=group[0].by_model,
            source=source,
            criterion=criterion,
            mean=fmean(scores) if scores else None,
            interval=mean_interval(scores, seed) if len(scores) > 1 else None,
            n=len(scores),
            missing=sum(rating.score is None for rating in group),
        )
