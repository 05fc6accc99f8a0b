"""Encoder-decoder text models: batches of like length, and one encoder pass for all choices."""

from collections.abc import Iterator
from typing import Any

import torch

from debate import Reply, Request, stop_if_abandoned
from debate_transformers.local_model import LocalModel
from debate_transformers.passes import by_length
from debate_transformers.plain_path import generate
from debate_transformers.prompting import Tokens
from debate_transformers.scoring import scored_reply, stems

MIN_UNKNOWN_LETTERS = 8


class Seq2SeqPath:
    def __init__(self, model: LocalModel) -> None:
        self._model = model

    def prepare(self, request: Request) -> tuple[Request, list[int]]:
        ids = self._model.prompter.ids(self._model.prompter.text(request))
        self._model.check_length(len(ids))
        return request, ids

    def answer(self, prompts: list[tuple[Request, list[int]]]) -> Iterator[tuple[int, Reply]]:
        """Each prompt's number with its reply."""
        for choices in {request.choices for request, _ in prompts}:
            alike = [(len(ids), n) for n, (r, ids) in enumerate(prompts) if r.choices == choices]
            for numbers in by_length(alike, self._model.network.device):
                stop_if_abandoned()
                group = [prompts[number] for number in numbers]
                replies = (self._score if choices else self._write)(group)
                for number, reply in zip(numbers, replies, strict=True):
                    yield number, self._noting_unknown_text(prompts[number][0], reply)

    def _inputs(self, group: list[tuple[Request, list[int]]]) -> dict[str, Any]:
        rows = {"input_ids": [ids for _, ids in group]}
        padded = self._model.prompter.tokenizer.pad(rows, padding_side="right", return_tensors="pt")
        return dict(padded.to(self._model.network.device))

    def _write(self, group: list[tuple[Request, list[int]]]) -> list[Reply]:
        writers = [self._model.writer(request, ids) for request, ids in group]
        generate(self._model, self._inputs(group), writers)
        return [writer.reply(len(ids)) for writer, (_, ids) in zip(writers, group, strict=True)]

    def _score(self, group: list[tuple[Request, list[int]]]) -> list[Reply]:
        network, inputs = self._model.network, self._inputs(group)
        spellings = self._model.prompter.choices(group[0][0])
        encoded = network.get_encoder()(**inputs)
        config = network.generation_config
        start = [
            t for t in (config.decoder_start_token_id, config.forced_bos_token_id) if t is not None
        ]
        logits: dict[Tokens, torch.Tensor] = {}
        for stem in stems(spellings):
            ids = torch.tensor([[*start, *stem]] * len(group), device=network.device)
            logits[stem] = network(
                encoder_outputs=encoded,
                attention_mask=inputs["attention_mask"],
                decoder_input_ids=ids,
                use_cache=False,
            ).logits[:, len(start) - 1 :]
        return [
            scored_reply(spellings, {stem: table[row] for stem, table in logits.items()}, len(ids))
            for row, (_, ids) in enumerate(group)
        ]

    def _noting_unknown_text(self, request: Request, reply: Reply) -> Reply:
        """T5's tokenizer turns most non-Latin words into `<unk>`, which must not pass unsaid."""
        tokenizer = self._model.prompter.tokenizer
        text = " ".join(message.text for message in request.messages)
        if text.isascii():
            return reply
        encoded = tokenizer(text, return_offsets_mapping=True, verbose=False)
        spans = zip(encoded["input_ids"], encoded["offset_mapping"], strict=True)
        lost = "".join(text[a:b] for token, (a, b) in spans if token == tokenizer.unk_token_id)
        if sum(map(str.isalpha, lost)) < MIN_UNKNOWN_LETTERS:
            return reply
        note = "The model's tokenizer doesn't know this script, so it missed some of the text."
        return reply.model_copy(update={"note": note})
