from datetime import date

from debate import hookimpl


def days_between(first: date, last: date) -> int:
    """Count the days from one date to another."""
    return (last - first).days


@hookimpl
def debate_tools():
    return {"days-between": days_between}
