"""A judge that keeps an earlier verdict."""

from pydantic import Field

from debate import Case, ItemError, Judge, Transcript, Verdict


class StoredVerdict(Judge):
    """Decides from the probabilities that a row brings, so a new threshold costs no call."""

    threshold: float = Field(0, ge=0, le=1)

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        if not case.stored_probabilities:
            raise ItemError("The row has no `probabilities`. Use another judge, such as llm.")
        return Verdict.from_probabilities(case.stored_probabilities, self.threshold)
