"""What `audit` returns."""

from collections.abc import Iterator

from debate.evaluation.audits.findings import CONFIDENCE, Finding
from debate.evaluation.tables import Block, Heading, Shown, Table, one_line, with_interval
from debate.records.calls import Usage


class Audit(Shown):
    """A finding for each check, with 99% intervals."""

    findings: dict[str, Finding]
    spent: Usage
    """The calls that were really made."""
    cached_calls: int
    failed: int
    """Probes that ended in an error or a refusal. They count toward no finding."""
    notes: list[str]
    categories: dict[str, "Audit"] = {}
    """Where there are several, they hold all the findings."""

    def _blocks(self) -> Iterator[Block]:
        for name, category in self.categories.items():
            yield Heading(name)
            yield from category._blocks()
        if self.findings:
            rows = (
                [name, f.outcome, with_interval(f.effect, f.interval, "+.3f"), f"{f.n:,}"]
                for name, f in self.findings.items()
            )
            yield Table(["Check", "Bias", f"Effect [{CONFIDENCE:.0%} interval]", "Items"], rows)
        lines = [f"{name}: {each.summary}" for name, each in self.findings.items()] + self.notes
        yield "\n".join(map(one_line, lines))
