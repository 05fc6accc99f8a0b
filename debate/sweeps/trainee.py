"""The part of a sweep that trains each run's judge."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from debate.agents.base import Judge
from debate.agents.case import Case
from debate.components.base import paths_from
from debate.config.loader import build_config
from debate.engine.runner import run_rows
from debate.inputs.rows import read_rows
from debate.records.transcript import Transcript
from debate.records.verdict import Verdict
from debate.store.run import Run
from debate.sweeps.plan import TrainingData
from debate.training.api import atrain
from debate.training.component import as_entry, is_trainable, untrained

_UNLEARNED = ("triage", "explainer", "judge_each_round")


class _Abstainer(Judge):
    """Lets a debate be stored with no verdict, and at no further cost."""

    stored_name: ClassVar[str] = "debate.evaluation.sweep_training:_Abstainer"

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        return Verdict(reason="This debate was held to train on.")


@dataclass(frozen=True)
class Trainee:
    """A run's config data, whose judge may still need training."""

    data: dict[str, Any]
    folder: Path
    """Where its paths start."""

    @property
    def needs_training(self) -> bool:
        entry = as_entry(self.data.get("judge"))
        return is_trainable("judges", entry) and not entry.get("checkpoint")

    @property
    def with_stand_in(self) -> dict[str, Any]:
        """The config as it can run before training: the same debate, judged by the ranker."""
        if not self.needs_training:
            return self.data
        judge = untrained("judges", as_entry(self.data["judge"]), self.data, self.folder, None)
        stand_in = getattr(judge, "ranker", None) if judge.needs_verdicts else None
        debate = {} if judge.reads_debates else {"protocol": "direct"}
        return self.data | debate | {"judge": stand_in or _Abstainer()}

    @property
    def before_training(self) -> dict[str, Any]:
        """The config that prepares its examples. Each needs a debate, and nothing after that."""
        return {key: value for key, value in self.with_stand_in.items() if key not in _UNLEARNED}

    async def trained(
        self, source: TrainingData, here: Path, out: Path, cache: Path, progress: bool
    ) -> dict[str, Any]:
        """Debate the training rows unless their debates are stored, then train."""

        async def prepared(file: Path, name: str) -> Path | Run:
            if source.debates or Run.is_at(here / file):
                return here / file
            config = build_config(self.before_training, self.folder)
            rows = read_rows(here / file, config.input, to_debate=True)
            return await run_rows(rows, config, out / name, cache=cache, progress=progress)

        data = await prepared(source.data, "train")
        validation = source.validation and await prepared(source.validation, "validation")
        with paths_from(self.folder):
            checkpoint = await atrain(
                data,
                self.data,
                out=out / "checkpoint",
                validation=validation,
                debates=[here / file for file in source.debates],
                features=out.parent / "features",
                progress=progress,
            )
        judge = as_entry(self.data["judge"]) | {"checkpoint": checkpoint.folder.resolve()}
        return self.data | {"judge": judge}
