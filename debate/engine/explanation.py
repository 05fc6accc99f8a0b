"""The explainer: a debater that is asked last, to argue the decided label."""

from debate.agents.base import Cue, Debater, checked_turn
from debate.agents.case import Case
from debate.agents.floor import opening_of
from debate.components.base import backend_names
from debate.errors import EmptyReply, Refusal
from debate.records.result import Result
from debate.records.transcript import JUDGE, Transcript

MOVE = "explain"
NO_REASON = "The explainer gave no reason."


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
