"""One reply as it is written: which token comes next, and when to stop."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import RepetitionPenaltyLogitsProcessor

from debate import Reply, Request, sentence_ends

TOP_K = 50


@dataclass(frozen=True)
class Style:
    """What all of one model's replies have in common."""

    tokenizer: Any
    end_ids: frozenset[int]
    repetition_penalty: float
    context: int


class Writer:
    """Each reply has its own random state, so that the rest of its batch can't change it."""

    def __init__(self, request: Request, prompt: list[int], style: Style, room: int) -> None:
        self.request = request
        self.prompt = prompt
        self.max_tokens = min(request.max_tokens, room)
        self.tokens: list[int] = []
        self.finished = False
        self._style = style
        self._stopped = False
        self._random = torch.Generator().manual_seed(request.seed)

    def write(self, logits: Tensor, likeliest: int) -> int:
        """Choose the next token from its logits, of shape [vocabulary]."""
        token = likeliest
        if self._style.repetition_penalty != 1:
            seen: Any = torch.tensor([self.prompt + self.tokens], device=logits.device)
            scores: Any = logits[None].float()
            penalty = RepetitionPenaltyLogitsProcessor(self._style.repetition_penalty)
            logits = penalty(seen, scores)[0]
            token = int(logits.argmax())
        if self.request.temperature:
            values, tokens = logits.float().topk(min(TOP_K, len(logits)))
            chances = (values.cpu() / self.request.temperature).softmax(-1)
            token = int(tokens[int(torch.multinomial(chances, 1, generator=self._random))])
        self.tokens.append(token)
        self._stopped = token in self._style.end_ids or self._has_its_sentences()
        self.finished = self._stopped or len(self.tokens) >= self.max_tokens
        return token

    def reply(self, input_tokens: int) -> Reply:
        cut = self.max_tokens < self.request.max_tokens and not self._stopped
        return Reply(
            text=self._text(),
            finish="stop" if self._stopped else "length",
            input_tokens=input_tokens,
            output_tokens=len(self.tokens),
            note=f"A reply was cut at the context of {self._style.context:,} tokens."
            if cut
            else None,
        )

    def _text(self) -> str:
        words = [token for token in self.tokens if token not in self._style.end_ids]
        decode = self._style.tokenizer.decode
        if not self.request.prefill:
            return str(decode(words, skip_special_tokens=True)).lstrip()
        # Some tokenizers drop the space before the first word unless something precedes it.
        lead = decode(self.prompt[-4:], skip_special_tokens=True)
        return str(decode(self.prompt[-4:] + words, skip_special_tokens=True))[len(lead) :]

    def _has_its_sentences(self) -> bool:
        if not self.request.sentences:
            return False
        text = self.request.prefill + self._text()
        # A stop counts once something follows it: "3." may yet become "3.5".
        ends = (len(self.request.prefill) < end < len(text) for end in sentence_ends(text))
        return sum(ends) >= self.request.sentences
