"""Judges that count the speakers' own answers, with no model call."""

from debate import Case, Judge, Transcript, UsageError, Verdict


class _Vote(Judge):
    def sees_pictures(self, case: Case) -> bool:
        # The speakers decide, so it sees what they do.
        return case.backend(None).capabilities.images if None in case.gateways else False


class MajorityVote(_Vote):
    """The answer that most speakers ended on. The probabilities are the shares of the vote."""

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        return _vote(case, transcript, weighted=False)


class WeightedVote(_Vote):
    """A vote in which each speaker counts by its probability or its stated confidence."""

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        return _vote(case, transcript, weighted=True)


def _vote(case: Case, transcript: Transcript, *, weighted: bool) -> Verdict:
    if not transcript or (any(t.stance for t in transcript) and not transcript.final_answers()):
        raise UsageError(
            "A vote needs speakers who choose their own answers, as in the protocols "
            "self-consistency and society. For assigned stances or no debate, use `judge: llm`."
        )
    verdict = transcript.vote(weighted=weighted, same=case.task.same_answer)
    if verdict.probabilities is None:
        if weighted and transcript.final_answers():
            remedy = "Set `confidence: stated` on the debaters, or use `judge: majority`."
            return Verdict(reason=f"{verdict.reason} {remedy}", doubt="unscored")
        return verdict
    shares = dict.fromkeys(case.labels, 0.0) | verdict.probabilities
    return verdict.model_copy(update={"probabilities": shares})
