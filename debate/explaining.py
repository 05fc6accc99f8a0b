"""The explainer: a debater that is asked last, to argue the decided label."""

from collections.abc import Iterable, Iterator, Sequence

from debate.agents import Cue, Debater
from debate.case import Case
from debate.component import backend_names
from debate.earlier import RowWithResults
from debate.errors import EmptyReply, Refusal
from debate.floor import checked_turn, opening_of
from debate.items import Row
from debate.runs import gold_label
from debate.task import Task
from debate.transcript import JUDGE, Result, Transcript

MOVE = "explain"
NO_REASON = "The explainer gave no reason."
GIVEN = "The label came with the input."


async def add_explanation(explainer: Debater, case: Case, result: Result) -> None:
    """Where the task flags a label, only that one is explained: the rest did no harm."""
    label, flagged = result.label, case.task.flagged
    if case.dry_run and label is None and backend_names(explainer):
        # Placeholders decide nothing, and an estimate is of the dearest case.
        label = flagged or next(iter(case.labels), "...")
    if label is None or flagged not in (None, label):
        return
    heard = Transcript(result.turns or ()).visible_to(JUDGE)
    cue = Cue(
        speaker="explainer",
        stance=label,
        round=max((turn.round for turn in heard), default=0) + 1,
        instruction=case.render(MOVE, stance=label),
        move=MOVE,
        opening=opening_of(case, MOVE, stance=label),
        heard=heard,
    )
    # A verdict that is explained again brings the last explainer's note.
    case.ledger.notes = [note for note in case.ledger.notes if not note.startswith(NO_REASON)]
    try:
        turn = await checked_turn(explainer, case, cue)
        text, why_not = turn.text.strip(), "It was not sure enough of one."
    except (Refusal, EmptyReply) as error:
        # Asking again would change nothing, and the verdict is sound without it.
        text, why_not = "", str(error)
    result.explanation = text or None
    if not text:
        case.note(f"{NO_REASON} {why_not}")


def labelled_rows(rows: Iterable[Row], tasks: Sequence[Task]) -> Iterator[RowWithResults]:
    """Rows of input as decided: by an export's verdict, by their label, or else as flagged."""
    for row in rows:
        earlier = {task.name: _given(row, task, alone=len(tasks) == 1) for task in tasks}
        yield RowWithResults.of(row, earlier)


def _given(row: Row, task: Task, *, alone: bool) -> Result:
    if row.verdict is not None and (alone or row.task == task.name):
        return row.verdict
    label = gold_label(task, row) or (task.flagged if alone else None)
    if label is None:
        return Result(status="failed", reason=f"The row has no label for '{task.name}'.")
    return Result(status="decided", label=label, reason=GIVEN, turns=row.turns)
