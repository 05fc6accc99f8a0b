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
from debate_judges.trained.search import Draft, most_confident
from debate_judges.trained.sight import Patches, Sight, with_patches
from debate_transformers import packing
from debate_transformers.loading import loading

if TYPE_CHECKING:
    from debate_judges.writer import ReasonWriter

ITEMS_A_SEARCH = 32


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
    ) -> None:
        self.writer, self.network = writer, network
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
        return with_patches(
            self.sight, parts, partial(self.write, encoded, beams=self.writer.beams)
        )

    def explain(self, examples: Sequence[Example]) -> list[Reason | ItemError]:
        """Write a reason for each part of an item, and keep the most confident."""
        return [
            each if isinstance(each, ItemError) else max(each, key=lambda reason: reason.confidence)
            for each in for_each_part([self.parts(example) for example in examples], self.reasons)
        ]

    @torch.no_grad()
    def write(self, encoded: Sequence[Encoded], patches: Patches, beams: int) -> list[Reason]:
        """For each input, the more confident of greedy decoding and beam search."""
        order = sorted(range(len(encoded)), key=lambda number: len(encoded[number].ids))
        written: dict[int, Reason] = {}
        for start in range(0, len(order), ITEMS_A_SEARCH):
            group = order[start : start + ITEMS_A_SEARCH]
            inputs = self.network.batch(encoded, patches, group)
            states = self.network.encode(inputs)
            limit = self.writer.max_new_tokens
            drafts = most_confident(self.network.language, states, inputs.mask, beams, limit)
            written |= dict(zip(group, map(self._reason, drafts), strict=True))
        return [written[number] for number in range(len(encoded))]

    def _reason(self, draft: Draft) -> Reason:
        ids = list(draft.ids)
        text = self.network.decoder_tokenizer.decode(ids, skip_special_tokens=True)
        return Reason(text.strip(), math.exp(draft.mean), ids)


def load_reasoner(writer: "ReasonWriter", *, packed: bool = True) -> Reasoner:
    """Load a trained writer. A `packed` one decodes faster on a CPU, but gives no gradients."""
    folder, values = writer.trained.folder, writer.trained.values
    revision = values["vision_revision"]
    sight = Sight.to_judge(writer.vision, revision, writer) if writer.vision else None
    network, precedents = load_network(folder, writer.device), None
    if writer.neighbours:
        with loading(str(folder)):
            precedents = Precedents.model_validate_json((folder / PRECEDENTS_FILE).read_bytes())
    if packed and packing.can_pack(network):
        packing.pack(network.language, halve_vision=False)
    return Reasoner(writer, network, sight, precedents)
