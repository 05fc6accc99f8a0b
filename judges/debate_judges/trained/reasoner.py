"""Running the reason writer's network."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import torch

from debate import Example, Item, ItemError
from debate_judges.trained.encoding import Encoded, encode, uncut_pieces
from debate_judges.trained.network import FusedNetwork, load_network
from debate_judges.trained.parts import for_each_part, parts_of, whole_text
from debate_judges.trained.precedents import PRECEDENTS_FILE, Precedents
from debate_judges.trained.search import Draft, write_drafts
from debate_judges.trained.sight import Patches, Sight, with_patches
from debate_transformers import packing
from debate_transformers.loading import loading

if TYPE_CHECKING:
    from debate_judges.writer import ReasonWriter

ITEMS_A_SEARCH = 32
SAMPLES_A_SEARCH_ON_A_GPU = 256


@dataclass(frozen=True)
class Reason:
    text: str
    confidence: float
    """The geometric mean of its tokens' probabilities."""
    ids: list[int]


class Reasoner:
    def __init__(
        self,
        writer: "ReasonWriter",
        network: FusedNetwork,
        sight: Sight | None,
        precedents: Precedents | None,
        samples: int,
    ) -> None:
        self.writer, self.network, self.samples = writer, network, samples
        self.sight, self.precedents = sight, precedents
        self._limit = network.token_limit(writer.max_tokens)
        self.end: int = network.language.config.eos_token_id

    def passages(self, item: Item) -> list[str]:
        # Only its own columns, and always in the order that it was trained on.
        own = {name: item.evidence[name] for name in self.writer.evidence if name in item.evidence}
        item = item.model_copy(update={"evidence": own})
        fields = {"text": whole_text(item), "caption": item.context.get("caption")} | own
        passages = [f"{name}: {value}" for name, value in fields.items() if value]
        if self.precedents:
            similar = self.precedents.similar(item, self.writer.neighbours)
            passages += [f"similar: {reason}" for reason in similar]
        return passages or [""]

    def encode(self, items: Sequence[Item]) -> list[Encoded]:
        return encode(self.network.tokenizer, [self.passages(item) for item in items], self._limit)

    def parts(self, example: Example) -> list[Example]:
        text, passages = whole_text(example.item), self.passages(example.item)
        pieces = uncut_pieces(self.network.tokenizer, text, passages, self._limit) if text else [""]
        return parts_of(example, pieces, sees=self.sight is not None)

    def reasons(self, parts: list[Example]) -> list[Reason | ItemError]:
        encoded = self.encode([part.item for part in parts])
        return with_patches(self.sight, parts, partial(self.write, encoded))

    def explain(self, examples: Sequence[Example]) -> list[Reason | ItemError]:
        """Write a reason for each part of an item, and keep the most confident."""
        return [
            each if isinstance(each, ItemError) else max(each, key=lambda reason: reason.confidence)
            for each in for_each_part([self.parts(example) for example in examples], self.reasons)
        ]

    @torch.no_grad()
    def write(
        self, encoded: Sequence[Encoded], patches: Patches, *, greedy: bool = False
    ) -> list[Reason]:
        """Write a reason for each input. `greedy` is quick, and does without beams and samples."""
        beams, samples = (1, 0) if greedy else (self.writer.beams, self.samples)
        size = ITEMS_A_SEARCH
        if samples:
            # One item's samples are enough to keep a CPU busy.
            on_cpu = self.network.device.type == "cpu"
            size = 1 if on_cpu else max(1, SAMPLES_A_SEARCH_ON_A_GPU // samples)
        order = sorted(range(len(encoded)), key=lambda number: len(encoded[number].ids))
        written: dict[int, Reason] = {}
        for start in range(0, len(order), size):
            group = order[start : start + size]
            inputs = self.network.batch(encoded, patches, group)
            states, limit = self.network.encode(inputs), self.writer.max_new_tokens
            found = write_drafts(self.network.language, states, inputs.mask, beams, samples, limit)
            written |= {n: self._reason(each.best()) for n, each in zip(group, found, strict=True)}
        return [written[number] for number in range(len(encoded))]

    def pack(self) -> None:
        """Make it decode faster on a CPU. It then gives no gradients, and can't be saved."""
        if packing.can_pack(self.network):
            # Without samples, it writes exactly what `generate` does in float32.
            halve = bool(self.samples) and packing.has_fast_bfloat16(self.network.device)
            packing.pack(self.network.language, halve_vision=False, halve_text=halve)

    def _reason(self, draft: Draft) -> Reason:
        ids = list(draft.ids)
        text = self.network.decoder_tokenizer.decode(ids, skip_special_tokens=True)
        return Reason(text.strip(), math.exp(draft.mean), ids)


def load_reasoner(writer: "ReasonWriter") -> Reasoner:
    folder, values = writer.trained.folder, writer.trained.values
    revision = values["vision_revision"]
    sight = Sight.to_judge(writer.vision, revision, writer) if writer.vision else None
    network, precedents = load_network(folder, writer.device), None
    if writer.neighbours:
        with loading(str(folder)):
            precedents = Precedents.model_validate_json((folder / PRECEDENTS_FILE).read_bytes())
    samples = values.get("samples", 0) if writer.samples is None else writer.samples
    return Reasoner(writer, network, sight, precedents, samples)
