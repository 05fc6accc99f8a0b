from debate import Case, Judge, Transcript, Verdict, hookimpl, most_probable


class BestQuoted(Judge):
    """The side that quotes the item most truly wins."""

    penalty: float = 2
    """What an invented quote costs. A true one earns 1."""

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        points = dict.fromkeys(case.labels, 0.0)
        for turn in transcript:
            if turn.stance in points:
                points[turn.stance] += sum(1 if q.verified else -self.penalty for q in turn.quotes)
        label = most_probable(points)
        return Verdict(label=label, reason=None if label else "No side quoted better.")


@hookimpl
def debate_judges():
    return {"best-quoted": BestQuoted}
