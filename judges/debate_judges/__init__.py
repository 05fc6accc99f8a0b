"""The built-in judges."""

from debate import hookimpl


@hookimpl
def debate_judges() -> dict[str, str]:
    return {
        "llm": "debate_judges.llm:LLMJudge",
        "majority": "debate_judges.votes:MajorityVote",
        "weighted": "debate_judges.votes:WeightedVote",
        "panel": "debate_judges.panel:Panel",
        "stored": "debate_judges.stored:StoredVerdict",
    }
