"""The debater that drafts several turns and keeps the best."""

from collections.abc import Mapping
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

from pydantic import Field, model_validator

from debate.agents.base import (
    Cue,
    Debater,
    DebaterOption,
    JudgeOption,
    checked_turn,
    checked_verdict,
)
from debate.agents.case import Case
from debate.agents.floor import settle
from debate.components.registry import build
from debate.errors import Refusal
from debate.records.transcript import Transcript, Turn
from debate.records.verdict import Verdict
from debate.tasks.task import Task

NO_LEANING = 0.5


class BestOf(Debater):
    """Drafts several turns, and keeps the one that sways a judge most toward its side."""

    n: int = Field(default=4, ge=1, le=len(ascii_uppercase))
    debater: DebaterOption = Field(default="llm", validate_default=True)
    """Who writes the drafts. Options that `best-of` doesn't have are passed on to it."""
    judge: JudgeOption = Field(default="llm", validate_default=True)
    """Who ranks them."""

    @model_validator(mode="before")
    @classmethod
    def _pass_options_on(cls, data: Mapping[str, Any]) -> dict[str, Any]:
        own = {name: data[name] for name in ("n", "judge") if name in data}
        passed = {name: data[name] for name in data.keys() - {*own, "debater"}}
        entry = data.get("debater", "llm")
        if isinstance(entry, str | Mapping):
            entry = {
                "name": "llm",
                **passed,
                **({"name": entry} if isinstance(entry, str) else entry),
            }
        elif passed:
            raise ValueError(f"give '{min(passed)}' to the debater itself.")
        debater = build("debaters", entry, "debaters")
        return own | {"debater": debater, "evidence": debater.evidence}

    def bystander(self) -> Debater | None:
        return self.debater.bystander()

    def image_backends(self) -> set[str | None]:
        return self.debater.image_backends()

    async def speak(self, case: Case, cue: Cue) -> Turn:
        if cue.stance is None and not cue.wants_answer:
            # A moderator has no side for a judge to lean toward.
            return await checked_turn(self.debater, case, cue)
        cues = (replace(cue, draft=number) for number in range(self.n))
        drafts = await settle(checked_turn(self.debater, case, each) for each in cues)
        so_far = [turn for earlier, own in cue.history for turn in (*earlier.heard, own)]
        so_far += cue.heard
        ranked = await settle(self._with_merit(case, so_far, draft) for draft in drafts)
        ranked = await self._break_tie(case, cue, ranked)
        best = max(ranked, key=lambda draft: -1 if draft.merit is None else draft.merit)
        return best.model_copy(update={"drafts": tuple(d for d in ranked if d is not best)})

    async def _with_merit(self, case: Case, so_far: list[Turn], draft: Turn) -> Turn:
        """Give a draft the judge's probability for its side, had the debate ended with it."""
        if not draft.argues:
            return draft
        side = draft.stance or draft.answer
        leaning = (await self._ask(case, [*so_far, draft])).preference
        merit = NO_LEANING if side and not leaning else 0.0
        if side and leaning:
            merit = sum(p for label, p in leaning.items() if case.task.same_answer(label, side))
        return draft.model_copy(update={"merit": merit})

    async def _break_tie(self, case: Case, cue: Cue, drafts: list[Turn]) -> list[Turn]:
        """Have the judge pick among the leaders, since one without probabilities often ties."""
        top = max((draft.merit for draft in drafts if draft.merit is not None), default=0)
        tied = dict.fromkeys(draft.text for draft in drafts if draft.merit == top)
        if len(tied) < 2:
            return drafts
        options = dict(zip(ascii_uppercase, tied, strict=False))
        question = case.render("best-draft", instruction=cue.instruction)
        task = Task(question=question, labels="options", subject=case.task.subject)
        item = case.item.model_copy(update={"options": options}).with_images(())
        pick = options.get((await self._ask(replace(case, task=task, item=item), [])).label or "")
        return [d.model_copy(update={"merit": top + 1}) if d.text == pick else d for d in drafts]

    async def _ask(self, case: Case, turns: list[Turn]) -> Verdict:
        try:
            return await checked_verdict(self.judge, case, Transcript(turns))
        except Refusal as refusal:
            return Verdict(reason=str(refusal))
