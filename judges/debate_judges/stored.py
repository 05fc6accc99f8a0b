"""A judge that keeps an earlier verdict."""

from pydantic import Field

from debate import Case, ItemError, Judge, Transcript, Verdict


class StoredVerdict(Judge):
    """Decides from the probabilities that a row brings, so a new threshold costs no call."""

    threshold: float = Field(0, ge=0, le=1)

    def sees_pictures(self, case: Case) -> bool:
        # It reads nothing, so no lettering need be read for it.
        return True

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        if not case.stored_probabilities:
            raise ItemError("The row has no `probabilities`. Use another judge, such as llm.")
        probabilities: dict[str, float] = {}
        for spelling, probability in case.stored_probabilities.items():
            label = case.task.label_for(spelling, case.item)
            if label is None:
                raise ItemError(
                    f"The row's `probabilities` has {spelling!r}, which the task "
                    f"'{case.task.name}' has no label for. Use the task that they were made for."
                )
            probabilities[label] = probabilities.get(label, 0) + probability
        return Verdict.from_probabilities(probabilities, self.threshold)
