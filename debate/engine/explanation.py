"""The explainer: a debater that is asked last, to argue the decided label."""

from debate.agents.base import Cue, Debater, checked_turn
from debate.agents.case import Case
from debate.agents.floor import opening_of
from debate.components.base import backend_names
from debate.errors import EmptyReply
from debate.records.result import Result
from debate.records.transcript import JUDGE, Transcript
from debate.tasks.rules import passage_on

MOVE = "explain"
NOT_SURE = "It was not sure enough of one, or did not finish it."


async def add_explanation(explainer: Debater, case: Case, result: Result) -> None:
    """Have the explainer give a reason. Where the task flags a label, only that is explained."""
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
    case.ledger.notes = [note for note in case.ledger.notes if note != result.explainer_note]
    try:
        turn = await checked_turn(explainer, case, cue)
        text = turn.text.strip() if turn.argues else ""
        why_not = f"It declined: {turn.text}" if turn.declined else NOT_SURE
    except EmptyReply as error:
        # Asking again would change nothing, and the verdict is sound without it.
        text, why_not = "", str(error)
    if text and case.task.among_rules:
        text = passage_on(case.task.name, text, case.task.among_rules)
        why_not = f"It cited another rule than {case.task.name}."
    result.explanation = text or None
    result.explainer_note = None if text else f"The explainer gave no reason. {why_not}"
    if result.explainer_note:
        case.note(result.explainer_note)
