"""The part of a sweep that trains each run's judge."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from debate.components.base import paths_from
from debate.config.loader import Part, build_config, build_parts
from debate.config.resolved import Config
from debate.engine.runner import run_rows
from debate.inputs.rows import read_rows
from debate.store.run import Run
from debate.sweeps.plan import TrainingData
from debate.training.api import atrain
from debate.training.component import as_entry, is_trainable, untrained

_OPTIONAL_PARTS: tuple[Part, ...] = ("triage", "explainer")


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

    def untrained_config(self, *, for_examples: bool = False) -> Config:
        """The config as it can run before training: the same debate, judged by the ranker or not.

        `for_examples` leaves out triage and the explainer, since each example needs a debate alone.
        """
        if not self.needs_training:
            return build_config(self.data, self.folder)
        judge = untrained("judges", as_entry(self.data["judge"]), self.data, self.folder, None)
        ranker = getattr(judge, "ranker", None) if judge.needs_verdicts else None
        data = self.data | {"judge": ranker, "judge_each_round": False}
        if not judge.reads_debates:
            data["protocol"] = "direct"
        parts: list[Part] = ["enrichers", "debate", "judge"] if ranker else ["enrichers", "debate"]
        if not for_examples:
            parts += [part for part in _OPTIONAL_PARTS if part in data]
        return build_parts(data, self.folder, parts)

    async def trained(
        self, source: TrainingData, here: Path, out: Path, cache: Path, progress: bool
    ) -> dict[str, Any]:
        """Debate the training rows unless their debates are stored, then train."""

        async def prepared(file: Path, name: str) -> Path | Run:
            if source.debates or Run.is_at(here / file):
                return here / file
            config = self.untrained_config(for_examples=True)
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
