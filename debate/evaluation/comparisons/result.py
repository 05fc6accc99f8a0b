"""What `compare` and `sweep` return."""

from pathlib import Path

from debate.errors import UsageError, suggest
from debate.evaluation.comparisons.plot import plot
from debate.evaluation.comparisons.standings import Standings
from debate.evaluation.comparisons.text import comparison_blocks, comparison_csv
from debate.evaluation.defaults import FORMATS
from debate.evaluation.tables import Block, Shown, render


class Comparison(Standings, Shown):
    """Several runs over the same items. Intervals are 95%, from a paired bootstrap."""

    def table(self, format: str = "text") -> str:
        """The results as text, markdown, csv or latex."""
        if format not in FORMATS:
            raise UsageError(f"There is no format '{format}'. {suggest(format, FORMATS)}")
        return comparison_csv(self) if format == "csv" else render(comparison_blocks(self), format)

    def plot(self, file: str | Path, metric: str | None = None) -> None:
        """Draw quality against cost, or against tokens where cost is zero or unknown."""
        plot(self, Path(file), metric or self.quality)

    def _blocks(self) -> list[Block]:
        return [*comparison_blocks(self), "\n".join(self.notes)]
