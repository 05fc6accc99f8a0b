"""Training and running the fusion judge's network."""

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
import transformers
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from debate import Example, ItemError, Learned, TrainingJob, UsageError, stop_if_abandoned
from debate_judges.trained import calibration
from debate_judges.trained.drift import Reference
from debate_judges.trained.encoding import Encoded, encode, loss_note, plain_ids, uncut_pieces
from debate_judges.trained.loop import Trainer, forget_progress
from debate_judges.trained.network import FusedNetwork, Inputs, auto_class, load_network
from debate_judges.trained.parts import for_each_part, most_harmful, parts_of, whole_text
from debate_judges.trained.pretrained import find, load, load_weights
from debate_judges.trained.sight import Patches, Sight, training_patches, with_patches
from debate_judges.trained_judge import Prediction
from debate_transformers.vocabulary import misses_words

if TYPE_CHECKING:
    from debate_judges.fusion import FusionJudge


class Labeller:
    def __init__(
        self,
        judge: "FusionJudge",
        network: FusedNetwork,
        sight: Sight | None,
        labels: tuple[str, ...],
        temperature: float = 1,
    ) -> None:
        self.judge, self.network, self.sight = judge, network, sight
        self.labels, self.temperature = labels, temperature
        self._limit = network.token_limit(judge.max_tokens)
        end = network.tokenizer.eos_token_id
        self.spellings = [[*ids, end] for ids in plain_ids(network.tokenizer, labels)]
        if network.generates and len(set(map(tuple, self.spellings))) < len(labels):
            raise UsageError(
                f"'{judge.model}' can't spell these labels apart. Use a multilingual model, such "
                "as google/mt5-small, or rename them."
            )

    def encode(self, examples: Sequence[Example]) -> list[Encoded]:
        passages = [self.judge.passages(example, self.labels) for example in examples]
        return encode(self.network.tokenizer, passages, self._limit)

    def parts(self, example: Example) -> list[Example]:
        passages, tokenizer = self.judge.passages(example, self.labels), self.network.tokenizer
        pieces = uncut_pieces(tokenizer, passages[0], passages, self._limit)
        return parts_of(example, pieces, sees=self.sight is not None)

    def logits(self, inputs: Inputs) -> Tensor:
        """The log-likelihood of each label [items, labels], up to a constant for each item."""
        network = self.network
        if not network.generates:
            return network.classify(inputs)
        states = network.encode(inputs)
        each = [network.likelihoods(states, inputs.mask, [s] * len(states)) for s in self.spellings]
        return torch.stack(each, dim=1)

    def losses(self, inputs: Inputs, gold: list[int]) -> Tensor:
        """Equation 6: the cross-entropy of generating the gold label."""
        network = self.network
        if not network.generates:
            wanted = torch.tensor(gold, device=network.device)
            return cross_entropy(network.classify(inputs), wanted, reduction="none")
        targets = [self.spellings[label] for label in gold]
        return -network.likelihoods(network.encode(inputs), inputs.mask, targets)

    @torch.no_grad()
    def all_logits(self, encoded: Sequence[Encoded], patches: Patches) -> Tensor:
        logits = torch.empty(len(encoded), len(self.labels))
        for group in self.network.passes([len(e.ids) for e in encoded], range(len(encoded))):
            stop_if_abandoned()
            logits[group] = self.logits(self.network.batch(encoded, patches, group)).cpu()
        return logits

    def probabilities(self, parts: list[Example]) -> list[dict[str, float] | ItemError]:
        def score(patches: Patches) -> list[dict[str, float]]:
            logits = self.all_logits(self.encode(parts), patches) / self.temperature
            return [calibration.probabilities(row, self.labels) for row in logits.numpy()]

        return with_patches(self.sight, parts, score)

    @torch.no_grad()
    def embed(self, examples: Sequence[Example]) -> list[Any]:
        """Join the mean embedding of each example's words and the summary of its first picture."""
        table = self.network.encoder.get_input_embeddings().weight
        texts = plain_ids(self.network.tokenizer, [whole_text(e.item) for e in examples])
        words = [normalize(table[ids].sum(0).float(), dim=0).cpu() for ids in texts]
        seen = self.sight.summaries(examples, "patches") if self.sight else None
        return [
            image if isinstance(image, ItemError) else torch.cat([image, text]).numpy()
            for image, text in zip(seen or [torch.zeros(0)] * len(words), words, strict=True)
        ]

    def predict(self, examples: Sequence[Example]) -> list[Prediction | ItemError]:
        found = for_each_part([self.parts(example) for example in examples], self.probabilities)
        flagged, tokenizer = self.judge.trained.task.flagged, self.network.tokenizer
        blind = self.network.fusion is not None and self.network.fusion.untrained
        return [
            each
            if isinstance(each, ItemError)
            else Prediction(
                most_harmful(each, flagged),
                misses_words(tokenizer, whole_text(e.item)),
                "pictures" if blind and e.item.image else None,
            )
            for e, each in zip(examples, found, strict=True)
        ]


class Labelling:
    """The objective of giving each example its gold label."""

    def __init__(self, labeller: Labeller, job: TrainingJob) -> None:
        self.labeller = labeller
        self.train, self.held = labeller.encode(job.train), labeller.encode(job.validation)
        self.gold, self.held_gold = (
            [labeller.labels.index(str(example.gold)) for example in split]
            for split in (job.train, job.validation)
        )
        self._patches = training_patches(labeller.sight, job.train)
        self._held_patches = training_patches(labeller.sight, job.validation)

    def start_epoch(self, draw: random.Random) -> list[int]:
        return [len(each.ids) for each in self.train]

    def losses(self, numbers: list[int]) -> Tensor:
        inputs = self.labeller.network.batch(self.train, self._patches, numbers)
        return self.labeller.losses(inputs, [self.gold[number] for number in numbers])

    def validate(self) -> dict[str, float]:
        logits = self.labeller.all_logits(self.held, self._held_patches).numpy()
        scores = calibration.label_scores(logits, self.held_gold)
        return scores | {"temperature": calibration.temperature(logits, self.held_gold)}


def new_labeller(judge: "FusionJudge", job: TrainingJob) -> Labeller:
    labels, source = tuple(job.task.labels), find(judge.model, device=judge.device)
    torch.manual_seed(job.seed)
    head = {} if source.config.is_encoder_decoder else {"num_labels": len(labels)}
    language = load_weights(source, auto_class(source.config), to_train=True, **head)
    network = FusedNetwork(language.to(source.device), load(source, transformers.AutoTokenizer))
    sight = Sight.to_train(judge.vision, judge.device, job) if judge.vision else None
    labeller = Labeller(judge, network, sight, labels)
    if sight:
        network.add_fusion(sight.towers.patch_width, judge.attention_width)
        network.scale_fusion([each.ids for each in labeller.encode(job.train[:8])])
    return labeller


def train_labeller(judge: "FusionJudge", job: TrainingJob) -> Learned:
    labeller = new_labeller(judge, job)
    objective = Labelling(labeller, job)
    done = Trainer(labeller.network, objective, judge.training, job).train()
    labeller.network.save(job.folder)
    forget_progress(job.folder)
    temperatures = [point.pop("temperature") for point in done.curves]
    vision = labeller.sight and labeller.sight.towers.source.revision
    reference = Reference.of(labeller.embed([*job.train, *job.validation]), job).model_dump()
    return Learned(
        values={
            "temperature": temperatures[done.best],
            "vision_revision": vision,
            "reference": reference,
        },
        scores=done.best_scores(),
        curves=done.curves,
        notes=[loss_note(objective.train), done.note],
    )


def load_labeller(judge: "FusionJudge") -> Labeller:
    checkpoint, values = judge.trained, judge.trained.values
    sight = Sight.to_judge(judge.vision, values["vision_revision"], judge) if judge.vision else None
    network = load_network(checkpoint.folder, judge.device)
    return Labeller(judge, network, sight, tuple(checkpoint.task.labels), values["temperature"])
