"""The published files of reasoning and judging benchmarks, and tasks for them."""

from pathlib import Path

from debate import hookimpl

LAYOUTS = {
    "aqua": "Aqua",
    "arc": "Arc",
    "arc-nested": "NestedQuestion",
    "arena": "Arena",
    "bbh": "BigBenchHard",
    "gpqa": "Gpqa",
    "gsm8k": "Gsm8k",
    "hellaswag": "HellaSwag",
    "math": "Math",
    "math-answers": "MathAnswers",
    "mmlu": "Mmlu",
    "preferences": "Preferences",
    "quality": "Quality",
    "quality-articles": "QualityArticles",
    "sciq": "SciQ",
    "svamp": "Svamp",
    "truthfulqa": "TruthfulQa",
}


@hookimpl
def debate_readers() -> dict[str, str]:
    return {name: f"debate_benchmarks.layouts:{cls}" for name, cls in LAYOUTS.items()}


@hookimpl
def debate_tasks() -> dict[str, Path]:
    return {path.stem: path for path in Path(__file__).parent.glob("tasks/*.yaml")}
