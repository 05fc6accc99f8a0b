"""The progress bar, on standard error."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_EVERY_SECONDS = 30


@contextmanager
def progress_bar(
    total: int, done: int, *, shown: bool, doing: str = "Debating"
) -> Iterator[Callable[[str], None]]:
    """Yields a function to call with each item's status. A log file gets lines, not a bar."""
    if not shown or done == total:
        yield lambda status: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    columns = (SpinnerColumn(), *Progress.get_default_columns(), MofNCompleteColumn())
    counts: Counter[str] = Counter()
    logged = time.monotonic()
    with Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        disable=not live,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=600,
    ) as bar:
        task = bar.add_task(doing, total=total, completed=done)

        def advance(status: str) -> None:
            nonlocal logged
            counts[status] += 1
            tally = ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))
            if live:
                bar.update(task, advance=1, description=tally)
            elif time.monotonic() - logged > LOG_EVERY_SECONDS:
                logged = time.monotonic()
                print(f"{done + counts.total():,} of {total:,}: {tally}", file=sys.stderr)

        yield advance
