"""What explanations are rated on."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import RootModel

from debate.errors import UsageError, suggest
from debate.evaluation.metrics.groups import Name
from debate.util.yaml_files import read_yaml, validate

Criteria = str | Path | Iterable[str] | Mapping[str, str]
"""Names of criteria or of their sets, a YAML file, or each criterion's question."""

SETS = {
    "explainhm": ("informativeness", "readability", "soundness", "conciseness", "persuasiveness"),
    "hatred": ("fluency", "relevance"),
}
MAX_CRITERIA = 50


class _Questions(RootModel[dict[Name, Name]]):
    pass


def load_criteria(given: Criteria) -> dict[str, str]:
    """Each criterion's question."""
    if isinstance(given, Path) or (isinstance(given, str) and given.endswith((".yaml", ".yml"))):
        given = read_yaml(Path(given))
    if not isinstance(given, Mapping):
        given = _built_in(given.split(",") if isinstance(given, str) else given)
    questions = validate(_Questions, dict(given), "criteria").root
    if not 1 <= len(questions) <= MAX_CRITERIA:
        raise UsageError(f"Give from 1 to {MAX_CRITERIA} criteria.")
    return {name.casefold(): question for name, question in questions.items()}


def _built_in(names: Iterable[str]) -> dict[str, str]:
    known = read_yaml(Path(__file__).with_name("criteria.yaml"))
    keys = (name.strip().casefold() for name in names)
    wanted = [name for key in keys for name in SETS.get(key, (key,))]
    for name in wanted:
        if name not in known:
            raise UsageError(f"There is no criterion '{name}'. {suggest(name, [*known, *SETS])}")
    return {name: known[name] for name in wanted}
