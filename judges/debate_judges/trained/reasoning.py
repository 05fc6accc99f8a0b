"""Training the reason writer."""

import random
from collections.abc import Sequence
from statistics import median
from typing import TYPE_CHECKING

import torch
import transformers
from torch import Tensor

from debate import Example, Item, Learned, Targets, TrainingJob, UsageError, overlap_scores
from debate_judges.trained.encoding import Encoded, loss_note, plain_ids
from debate_judges.trained.files import save_json
from debate_judges.trained.loop import Trainer, forget_progress
from debate_judges.trained.network import FusedNetwork
from debate_judges.trained.precedents import PRECEDENTS_FILE, Precedents
from debate_judges.trained.pretrained import find, load, load_weights
from debate_judges.trained.reasoner import Reason, Reasoner
from debate_judges.trained.sight import Sight, training_patches

if TYPE_CHECKING:
    from debate_judges.writer import ReasonWriter

ROUGE_OF_A_RIGHT_REASON = 0.3
SAMPLES = 32


class Reasoning:
    """The objective of writing one of an example's references, drawn anew each epoch."""

    def __init__(self, reasoner: Reasoner, job: TrainingJob) -> None:
        self.reasoner, self.job = reasoner, job
        self.train: list[Encoded] = []
        self.targets: list[list[int]] = []
        self._held = reasoner.encode([example.item for example in job.validation])
        self._patches = training_patches(reasoner.sight, job.train)
        self._held_patches = training_patches(reasoner.sight, job.validation)

    def start_epoch(self, draw: random.Random) -> list[int]:
        reasoner, examples = self.reasoner, self.job.train
        self.train = reasoner.encode([self._thinned(example.item, draw) for example in examples])
        drawn = [draw.choice(example.references) for example in examples]
        self.targets = [
            [*ids, reasoner.end][: reasoner.writer.max_new_tokens]
            for ids in plain_ids(reasoner.network.decoder_tokenizer, drawn)
        ]
        return [len(each.ids) for each in self.train]

    def losses(self, numbers: list[int]) -> Tensor:
        network = self.reasoner.network
        inputs = network.batch(self.train, self._patches, numbers)
        targets = [self.targets[number] for number in numbers]
        lengths = torch.tensor([len(target) for target in targets], device=network.device)
        return -network.likelihoods(network.encode(inputs), inputs.mask, targets) / lengths

    def validate(self) -> dict[str, float]:
        """Score greedy decoding, which ranks epochs for a fraction of the work."""
        scores = self.scores(self.write(greedy=True))
        return {"harmonic_mean": scores["harmonic_mean"]} | scores

    def write(self, *, greedy: bool = False) -> list[Reason]:
        return self.reasoner.write(self._held, self._held_patches, greedy=greedy)

    def scores(self, reasons: Sequence[Reason]) -> dict[str, float]:
        references = [example.references for example in self.job.validation]
        return overlap_scores([reason.text for reason in reasons], references)

    def _thinned(self, item: Item, draw: random.Random) -> Item:
        def thin(fields: dict[str, str]) -> dict[str, str]:
            return {k: v for k, v in fields.items() if draw.random() >= writer.field_dropout}

        writer = self.reasoner.writer
        kept = {"context": thin(item.context), "evidence": thin(item.evidence)}
        return item.model_copy(update=kept)


def train_reasoner(writer: "ReasonWriter", job: TrainingJob) -> Learned:
    # A missing extra should stop it now, and not after an epoch.
    overlap_scores(["a"], [["a"]])
    torch.manual_seed(job.seed)
    network = _pretrained(writer)
    sight = Sight.to_train(writer.vision, writer.device, job) if writer.vision else None
    precedents = Precedents.of(job.train) if writer.neighbours else None
    samples = SAMPLES if writer.samples is None else writer.samples
    reasoner = Reasoner(writer, network, sight, precedents, samples)
    if sight:
        network.add_fusion(sight.towers.patch_width, None)
        network.scale_fusion([e.ids for e in reasoner.encode([x.item for x in job.train[:8]])])
    objective = Reasoning(reasoner, job)
    done = Trainer(network, objective, writer.training, job).train()
    network.save(job.folder)
    reasoner.pack()
    reasons = objective.write()
    level, note = abstention_level(reasons, job.validation, writer.precision)
    if precedents:
        save_json(precedents.model_dump(), job.folder / PRECEDENTS_FILE)
    forget_progress(job.folder)
    cut = loss_note(reasoner.encode([example.item for example in job.train]))
    revision = sight and sight.towers.source.revision
    return Learned(
        values={"level": level, "samples": samples, "vision_revision": revision},
        scores=objective.scores(reasons),
        curves=done.curves,
        notes=[cut, done.note, note],
    )


def abstention_level(
    reasons: Sequence[Reason], examples: Sequence[Example], precision: float
) -> tuple[float, str]:
    """The lowest confidence above which enough reasons are right, or failing that the median."""
    groups = Targets(target for example in examples for target in example.targets)
    marked = [
        (reason.confidence, _is_right(reason.text, example, groups))
        for reason, example in zip(reasons, examples, strict=True)
    ]

    def share_right(level: float) -> float:
        kept = [right for confidence, right in marked if confidence >= level]
        return sum(kept) / len(kept)

    levels = sorted(confidence for confidence, _ in marked)
    # A handful of lucky reasons at the very top would set a level that nothing passes.
    candidates = levels[: max(1, len(levels) * 9 // 10)]
    level = next((x for x in candidates if share_right(x) >= precision), median(levels))
    answered = sum(confidence >= level for confidence in levels) / len(levels)
    return level, (
        f"It gives no reason below a confidence of {level:.2f}. On validation it then explains "
        f"{answered:.0%} of the items, and {share_right(level):.0%} of those rightly."
    )


def _is_right(text: str, example: Example, groups: Targets) -> bool:
    if example.targets:
        return groups.is_right(text, example.targets)
    return overlap_scores([text], [example.references])["rouge_l"] >= ROUGE_OF_A_RIGHT_REASON


def _pretrained(writer: "ReasonWriter") -> FusedNetwork:
    source = find(writer.model, device=writer.device)
    if source.config.is_encoder_decoder == bool(writer.decoder):
        raise UsageError(
            f"'{writer.model}' has a decoder of its own. Leave `decoder` out."
            if writer.decoder
            else f"'{writer.model}' is only an encoder. Add `decoder: openai-community/gpt2`."
        )
    tokenizer = load(source, transformers.AutoTokenizer)
    if not writer.decoder:
        language = load_weights(source, transformers.AutoModelForSeq2SeqLM)
        return FusedNetwork(language.to(source.device), tokenizer)
    second = find(writer.decoder)
    second.config.update({"is_decoder": True, "add_cross_attention": True})
    language = transformers.EncoderDecoderModel(
        encoder=load_weights(source, transformers.AutoModel, to_train=True),
        decoder=load_weights(
            second, transformers.AutoModelForCausalLM, config=second.config, to_train=True
        ),
    )
    writing = load(second, transformers.AutoTokenizer)
    end = writing.eos_token_id if writing.sep_token_id is None else writing.sep_token_id
    start = writing.bos_token_id if writing.cls_token_id is None else writing.cls_token_id
    pad = end if writing.pad_token_id is None else writing.pad_token_id
    language.config.update(
        {"decoder_start_token_id": start, "eos_token_id": end, "pad_token_id": pad}
    )
    return FusedNetwork(language.to(source.device), tokenizer, writing)
