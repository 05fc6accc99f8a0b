"""The built-in judges, and the reason writer."""

from debate import hookimpl


@hookimpl
def debate_judges() -> dict[str, str]:
    return {
        "llm": "debate_judges.llm:LLMJudge",
        "majority": "debate_judges.votes:MajorityVote",
        "weighted": "debate_judges.votes:WeightedVote",
        "panel": "debate_judges.panel:Panel",
        "probe": "debate_judges.probe:Probe",
        "fusion": "debate_judges.fusion:FusionJudge",
        "classifier": "debate_judges.classifier:Classifier",
        "stored": "debate_judges.stored:StoredVerdict",
    }


@hookimpl
def debate_debaters() -> dict[str, str]:
    return {"writer": "debate_judges.writer:ReasonWriter"}


@hookimpl
def debate_enrichers() -> dict[str, str]:
    return {"precedents": "debate_judges.precedents:PrecedentFinder"}


@hookimpl
def debate_commands() -> dict[str, str]:
    return {"saliency": "debate_judges.saliency.command:command"}
