"""Showing runs in a terminal. Users' and models' text is never read as markup."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from debate.engine.dry_run import Estimate
from debate.engine.early_stop import gist
from debate.records.calls import Usage
from debate.records.verdict import leaning
from debate.store.run import Run
from debate.util.text import printable

MAX_SHOWN_DEBATES = 10
MAX_SHOWN_REASONS = 3


def show_outcome(run: Run) -> int:
    """Print a short run's debates, then a summary on standard error. Returns the exit status."""
    summary = run.summary
    assert summary is not None
    several = len(run.tasks) > 1 and not run.policy
    if len(run) <= MAX_SHOWN_DEBATES * (len(run.tasks) if several else 1):
        for row in run:
            _show_debate(
                row, category=several, first=not several or row["task"] == run.tasks[0].name
            )
    tally = ", ".join(f"{count:,} {status}" for status, count in sorted(summary.counts.items()))
    cached = f" {summary.cached_calls:,} calls came from the cache." if summary.cached_calls else ""
    lines = [f"{tally}. This took {describe_usage(summary.spent)}.{cached}"]
    if summary.saved > 0 and summary.spent.cost:
        share = summary.saved / (summary.saved + summary.spent.cost)
        lines.append(f"Prompt caching and discounts saved {_dollars(summary.saved)} ({share:.0%}).")
    for task in run.tasks:
        lines += _describe_task(run.only(task.name), category=len(run.tasks) > 1)
    if summary.counts.keys() - {"decided", "pending"}:
        lines += _commonest_reasons(run)
    lines += filter(None, [run.version_note])
    lines += (f"Backend '{name}': {said}" for name, said in summary.reports.items())
    if "failed" in summary.counts:
        lines.append("The same command tries the failed items again.")
    if summary.awaited_calls:
        lines.append(
            f"{summary.awaited_calls:,} calls wait in the provider's batches, for up to a day. "
            "The same command collects them, and sends the next step."
        )
    if summary.stopped_by:
        lines.append(f"The budget is spent. To go on, raise budget.{summary.stopped_by} and rerun.")
    if summary.projection:
        seconds = summary.projected_seconds
        time = f", and {seconds / 60:,.1f} minutes at this pace" if seconds else ""
        lines.append(
            f"All {summary.input_size:,} rows should take about "
            f"{describe_usage(summary.projection)}{time}."
        )
    lines.append(f"Next: debate view {run.path}, or debate export {run.path}")
    click.echo(printable("\n".join(lines)), err=True)
    return 0 if summary.complete else 1


def show_estimate(estimate: Estimate) -> None:
    console = Console(soft_wrap=True)
    for number, (backend, request) in enumerate(estimate.prompts, 1):
        console.rule(_text(f"Call {number}, to '{backend}'"), align="left")
        for message in request.messages:
            image = "".join(f" [image {each.path}]" for each in message.images)
            console.print(_text(f"{message.role}:{image}", "bold"), _text(message.text), sep="\n")
        if request.prefill:
            console.print(_text("assistant:", "bold"), _text(request.prefill), sep="\n")
    console.rule()
    for problem in estimate.problems[:MAX_SHOWN_REASONS]:
        console.print(_text(f"Would fail: {problem}"))
    console.print(
        _text(
            f"{estimate.items:,} items would take about {describe_usage(estimate.usage)}, "
            "if no call is stored and every argument uses its whole token cap."
        )
    )
    for tier, cost in estimate.cheaper.items():
        option = "batch: true" if tier == "batch" else f"service_tier: {tier}"
        console.print(_text(f"With `{option}` on a backend that offers it: {_dollars(cost)}."))
    if estimate.usage.cost is None:
        console.print("For a cost, give each backend a `price`.")
    for cause in estimate.incomplete:
        console.print(_text(f"The estimate is incomplete. {cause}"))
    if estimate.triage:
        console.print("That has every item debated, and leaves out triage's validation data.")


def describe_usage(usage: Usage) -> str:
    tokens = "an unknown number of" if usage.tokens is None else f"{usage.tokens:,}"
    price = "at an unknown cost" if usage.cost is None else f"for {_dollars(usage.cost)}"
    return f"{usage.calls:,} calls and {tokens} tokens, {price}"


def _dollars(amount: float) -> str:
    return f"${amount:,.{4 if 0 < amount < 1 else 2}f}"


def _commonest_reasons(run: Run) -> Iterator[str]:
    """Why items have no verdict: for each status, one example of each of its commonest causes."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    examples: dict[tuple[str, str], str] = {}
    varied = set()
    for status, doubt, reason in run.reasons():
        counts[status][cause := doubt or gist(reason)] += 1
        if examples.setdefault((status, cause), reason) != reason:
            varied.add((status, cause))
    unit = ", counting each rule" if run.policy else ""
    for name, causes in sorted(counts.items()):
        for cause, count in causes.most_common(MAX_SHOWN_REASONS):
            such_as = ", such as" if (name, cause) in varied else ""
            yield f"{count:,} {name}{unit}{such_as}: {examples[name, cause]}"


def _describe_task(run: Run, *, category: bool) -> Iterator[str]:
    """A category's labels and what triage did, over the whole run."""
    name = run.task.name
    thresholds = run.meta.get("triage", {}).get(name)
    if not (category or thresholds):
        return
    outcomes = run.outcomes()
    labels: Counter[str] = Counter()
    routes: Counter[str | None] = Counter()
    for outcome in outcomes:
        labels[outcome.label or outcome.status] += outcome.count
        routes[outcome.route] += outcome.count
    if category and labels:
        yield f"{name}: {', '.join(f'{n:,} {label}' for label, n in sorted(labels.items()))}."
    if not thresholds:
        return
    which = f" for {name}" if category else ""
    yield thresholds["reason"] or (
        f"Triage decided {routes['triaged']:,} of {routes.total():,}{which}."
    )
    if routes["checked"]:
        checked = (outcome for outcome in outcomes if outcome.route == "checked")
        differing = sum(o.count for o in checked if o.label not in (None, o.triage_label))
        yield (
            f"{routes['checked']:,} more of its clear cases were debated as a check, and "
            f"{differing:,} got the other label. To review them: debate view {run.path}"
        )
    if routes["repost"]:
        yield f"{routes['repost']:,} reposts took an earlier verdict."


def _show_debate(row: dict[str, Any], *, category: bool, first: bool) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    lines = [("Image", row["image"]), ("Text", " ".join(row["text"].split()))] * first
    several_rounds = len({turn["round"] for turn in row["turns"] or ()}) > 1
    for turn in row["turns"] or ():
        who = f"For {turn['stance']}" if turn["stance"] else turn["speaker"]
        who += f" ({turn['round']})" if several_rounds else ""
        lines.append((f"{who}, declined" if turn["declined"] else who, turn["text"]))
    if row["label"] is None:
        lines += _no_verdict(row)
    else:
        chance = (row["probabilities"] or {}).get(row["label"])
        lines.append(("Verdict", row["label"] + (f" ({chance:.0%})" if chance else "")))
        lines.append(("Decided by", "triage" if row.get("route") == "triaged" else None))
        if row.get("by_rule") and row["rules"]:
            lines.append(("Rules", f"{', '.join(row['rules'])} ({row['severity']})"))
        lines.append(("Explanation", row["explanation"]))
    if "rationale" in row.get("verdict_fields", ()):
        lines.append(("Judge's rationale", row["rationale"]))
    for heading, text in [*lines, *(("Note", note) for note in row["notes"])]:
        if text:
            table.add_row(_text(heading), _text(text, "bold" if heading == "Verdict" else ""))
    console = Console()
    console.rule(_text(f"{row['id']}: {row['task']}" if category else row["id"]), align="left")
    console.print(table)


def _no_verdict(row: dict[str, Any]) -> list[tuple[str, str | None]]:
    doubt = row["doubt"] if "doubt" in row.get("verdict_fields", ()) else None
    label = leaning(row["probabilities"], doubt)
    if label is None:
        return [("Verdict", f"{row['status'].capitalize()}. {row['reason'] or ''}")]
    arguments = [
        t["text"] for t in row["turns"] or () if t["stance"] == label and not t["declined"]
    ]
    return [
        ("Verdict", f"Leans {label}, but is undecided"),
        ("Why undecided", row["reason"]),
        ("Leaning because", arguments[-1] if arguments else None),
    ]


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
