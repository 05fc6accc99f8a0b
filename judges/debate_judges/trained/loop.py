"""The one training loop: seeded, resumable, and keeping the best epoch or a mean of steps."""

import json
import math
import random
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import torch
from safetensors import safe_open
from torch import Tensor
from tqdm.auto import tqdm

from debate import TrainingJob, UsageError, digest, stop_if_abandoned
from debate_judges.schedule import Schedule
from debate_judges.trained.files import save_tensors
from debate_judges.trained.network import FusedNetwork
from debate_judges.trained.pretrained import mixed_precision
from debate_transformers.passes import attention_for_any_shape

STATE_FILE = "unfinished.state"
BEST_FILE = "best.state"
SAVE_EVERY_SECONDS = 300


class Objective(Protocol):
    """What a network is trained to do."""

    def start_epoch(self, draw: random.Random) -> Sequence[int]:
        """Prepare the training examples, and return their lengths in tokens."""

    def losses(self, numbers: list[int]) -> Tensor:
        """One loss for each of these training examples."""

    def validate(self) -> dict[str, float]:
        """Validation scores. The first decides: lower is better for a loss, and else higher."""


@dataclass
class Progress:
    step: int = 0
    loss: float = 0
    """The sum so far in this epoch."""
    curves: list[dict[str, float]] = field(default_factory=list)
    best: int = 0
    """An index into `curves`."""
    averaged: int = 0
    """How many steps' weights are in the mean."""

    @property
    def note(self) -> str:
        if self.averaged:
            return f"The weights are the mean of the last {self.averaged:,} steps."
        return f"Epoch {self.best + 1} validated best, and is kept."

    def best_scores(self) -> dict[str, float]:
        point = self.curves[self.best]
        return {name: point[name] for name in point if name not in ("epoch", "training_loss")}


class Trainer:
    def __init__(
        self, network: FusedNetwork, objective: Objective, schedule: Schedule, job: TrainingJob
    ) -> None:
        self.network, self.objective, self.schedule, self.job = network, objective, schedule, job
        self.steps_an_epoch = math.ceil(len(job.train) / schedule.batch_size)
        self.steps = self.steps_an_epoch * schedule.epochs
        if not schedule.train_embeddings:
            network.freeze_embeddings()
        self.optimizer = torch.optim.AdamW(
            network.parameters(),
            schedule.learning_rate,
            weight_decay=schedule.weight_decay,
            fused=True,
        )
        self.progress = Progress()
        self._means = {
            name: weight.detach().clone()
            for name, weight in network.named_parameters()
            if weight.requires_grad and schedule.average
        }

    def train(self) -> Progress:
        """Leaves the best epoch's weights, or the mean ones, in the network."""
        state, best = self.job.folder / STATE_FILE, self.job.folder / BEST_FILE
        if state.exists():
            self.progress = Progress(**self._load(state))
        done = self.progress
        hidden = None if self.job.progress else True
        with tqdm(None, "Training", self.steps, False, initial=done.step, disable=hidden) as bar:
            while len(done.curves) < min(
                self.schedule.epochs, done.best + 1 + self.schedule.patience
            ):
                self._epoch(bar)
                with self._mean_in_place():
                    if self._validate():
                        save_tensors(self._weights(), best)
                self._save(state)
        self._load(best)
        return done

    def step(self, numbers: Sequence[int], lengths: Sequence[int]) -> float:
        """One update. The batch is random, and only its forward passes are grouped by length."""
        stop_if_abandoned()
        network, number, total = self.network, self.progress.step, 0.0
        network.train(self.schedule.dropout)
        warm = math.ceil(self.schedule.warmup * self.steps)
        factor = min((number + 1) / (warm + 1), (self.steps - number) / max(self.steps - warm, 1))
        self.optimizer.param_groups[0]["lr"] = self.schedule.learning_rate * factor
        # A seed for each step makes a resumed training equal an unbroken one.
        torch.manual_seed(int(digest([self.job.seed, number])[:15], 16))
        for group in network.passes(lengths, numbers):
            halved = mixed_precision(network.device, self.schedule.mixed_precision)
            with halved, attention_for_any_shape():
                loss = self.objective.losses(group).sum()
            (loss / len(numbers)).backward()
            total += loss.item()
        if not math.isfinite(total):
            raise UsageError("The loss is no longer a number. Lower training.learning_rate.")
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.progress.step += 1
        if self.progress.step > (1 - self.schedule.average) * self.steps:
            self.progress.averaged += 1
            weights = self._weights()
            for name, mean in self._means.items():
                mean.lerp_(weights[name], 1 / self.progress.averaged)
        return total

    @contextmanager
    def _mean_in_place(self) -> Iterator[None]:
        def swap() -> None:
            for name, weight in self.network.named_parameters():
                if name in self._means and self.progress.averaged:
                    weight.data, self._means[name] = self._means[name], weight.data

        swap()
        try:
            yield
        finally:
            swap()

    def _epoch(self, bar: "tqdm[Any]") -> None:
        done, size, saved = self.progress, self.schedule.batch_size, time.monotonic()
        draw = random.Random(digest([self.job.seed, "epoch", len(done.curves)]))
        lengths = self.objective.start_epoch(draw)
        order = draw.sample(range(len(lengths)), len(lengths))
        for place in range(done.step - len(done.curves) * self.steps_an_epoch, self.steps_an_epoch):
            done.loss += self.step(order[place * size : (place + 1) * size], lengths)
            bar.update()
            if time.monotonic() - saved > SAVE_EVERY_SECONDS:
                self._save(self.job.folder / STATE_FILE)
                saved = time.monotonic()

    def _validate(self) -> bool:
        """Whether this epoch is the best so far."""
        done = self.progress
        self.network.eval()
        with torch.no_grad():
            scores = self.objective.validate()
        point = {"training_loss": done.loss / len(self.job.train)} | scores
        done.curves.append({"epoch": len(done.curves) + 1} | point)
        done.loss = 0
        if self.job.progress:
            shown = ", ".join(f"{name.replace('_', ' ')} {x:.3f}" for name, x in point.items())
            tqdm.write(f"Epoch {len(done.curves)}: {shown}", sys.stderr)
        name = next(iter(scores))
        choose = min if name.endswith("loss") else max
        # Choosing among means would bring back the luck that they are there to remove.
        epochs = [len(done.curves) - 1] if self._means else range(len(done.curves))
        done.best = choose(epochs, key=lambda n: done.curves[n][name])
        return done.best == len(done.curves) - 1

    def _weights(self) -> dict[str, Tensor]:
        return {name: weight.data for name, weight in self.network.named_parameters()}

    def _weights_and_means(self) -> dict[str, Tensor]:
        return self._weights() | {f"mean.{name}": mean for name, mean in self._means.items()}

    def _save(self, file: Path) -> None:
        moments = {
            f"{number}:{name}": tensor
            for number, state in self.optimizer.state_dict()["state"].items()
            for name, tensor in state.items()
        }
        save_tensors(self._weights_and_means() | moments, file, asdict(self.progress))

    def _load(self, file: Path) -> Any:
        weights = self._weights_and_means()
        moments: dict[str, Any] = self.optimizer.state_dict() | {"state": {}}
        with safe_open(file, "pt") as stored:
            for name in stored.keys():  # noqa: SIM118
                if name in weights:
                    weights[name].copy_(stored.get_tensor(name))
                else:
                    number, _, moment = name.partition(":")
                    tensor = stored.get_tensor(name).clone()
                    moments["state"].setdefault(int(number), {})[moment] = tensor
            self.optimizer.load_state_dict(moments)
            return json.loads(stored.metadata()["note"])


def forget_progress(folder: Path) -> None:
    """Call this once the trained network is saved."""
    for name in (STATE_FILE, BEST_FILE):
        (folder / name).unlink()
