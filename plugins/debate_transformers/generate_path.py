"""The path that any model can take: its own `generate`, on padded batches of calls."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from transformers import LogitsProcessor, StoppingCriteria

from debate import Reply, Request, stop_if_abandoned
from debate_transformers.local_model import LocalModel
from debate_transformers.passes import by_length, grouped, within
from debate_transformers.prompting import Tokens
from debate_transformers.sampling import Writers
from debate_transformers.scoring import scored_reply, stems, wants_scores

# The most prompt tokens, padding included, in a batch that is written together.
CPU_BATCH_TOKENS = 8192
GPU_BATCH_TOKENS = 65536

Call = tuple[Request, list[int]]
"""A request, and the tokens of its prompt."""


def answer_by_generate(model: LocalModel, calls: list[Call]) -> Iterator[tuple[Request, Reply]]:
    device = model.network.device
    most_tokens = CPU_BATCH_TOKENS if device.type == "cpu" else GPU_BATCH_TOKENS
    for alike in grouped(calls, lambda call: _kind(call[0])):
        rows = [(len(ids), (request, ids)) for request, ids in alike]
        scored = wants_scores(alike[0][0])
        for group in by_length(rows, device) if scored else within(rows, most_tokens):
            stop_if_abandoned()
            requests = [request for request, _ in group]
            inputs = model.on_device(model.prompter.inputs(*requests))
            replies = (_score if scored else _write)(model, inputs, group)
            yield from zip(requests, replies, strict=True)


def logits_along(model: LocalModel, inputs: dict[str, Any], stem: Tokens) -> Tensor:
    """Return the logits after each prompt and each token of a stem: [rows, tokens, vocabulary]."""
    first = model.network.generation_config.forced_bos_token_id
    lead = [] if first is None else [first]
    tokens = iter([*lead, *stem, model.pad_id])
    output = _steer(
        model,
        inputs,
        lambda scores: torch.full((len(scores),), next(tokens)),
        max_new_tokens=len(lead) + len(stem) + 1,
        output_logits=True,
        return_dict_in_generate=True,
    )
    return torch.stack(output.logits[len(lead) :], dim=1)


def _kind(request: Request) -> tuple[object, ...]:
    # A choice's tokens depend on the end of its prompt, which a prefill changes.
    scoring = (request.choices, request.prefill) if wants_scores(request) else ()
    return bool(request.images), *scoring


def _score(model: LocalModel, inputs: dict[str, Any], group: list[Call]) -> list[Reply]:
    spellings = model.prompter.choices(group[0][0])
    if model.encoder_decoder and not group[0][0].images:
        inputs["encoder_outputs"] = model.network.get_encoder()(**inputs)
    logits = {stem: logits_along(model, inputs, stem) for stem in stems(spellings)}
    return [
        scored_reply(spellings, {stem: table[row] for stem, table in logits.items()}, len(ids))
        for row, (_, ids) in enumerate(group)
    ]


def _write(model: LocalModel, inputs: dict[str, Any], group: list[Call]) -> list[Reply]:
    """Run `generate` with `Writers` choosing the tokens, as they do on the shared path."""
    everyone = [model.writer(request, ids) for request, ids in group]
    writers = Writers(model.style)
    writers.add(everyone)
    running = torch.ones(len(group), dtype=torch.bool)

    def choose(scores: Tensor) -> Tensor:
        rows = running.nonzero()[:, 0]
        finished = writers.write(scores[rows])
        tokens = torch.full((len(group),), model.pad_id)
        tokens[rows] = torch.from_numpy(writers.last_tokens)
        if finished:
            running[rows[finished]] = False
            writers.keep(running[rows].nonzero()[:, 0].tolist())
        return tokens

    class Finished(StoppingCriteria):
        def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
            return ~running.to(input_ids.device)

    steps = max(len(writer.tape) - len(writer.prompt) for writer in everyone)
    _steer(model, inputs, choose, max_new_tokens=steps, stopping_criteria=[Finished()])
    return [writer.reply(len(ids)) for writer, (_, ids) in zip(everyone, group, strict=True)]


def _steer(
    model: LocalModel, inputs: dict[str, Any], choose: Callable[[Tensor], Tensor], **settings: Any
) -> Any:
    class Chosen(LogitsProcessor):
        def __call__(self, input_ids: Any, scores: Any) -> Any:
            stop_if_abandoned()
            tokens = choose(scores).to(scores.device)
            return torch.full_like(scores, -torch.inf).scatter(1, tokens[:, None], 0)

    return model.network.generate(
        **inputs,
        **settings,
        logits_processor=[Chosen()],
        do_sample=False,
        num_beams=1,
        repetition_penalty=1.0,
        pad_token_id=model.pad_id,
        # The usual cache grows as needed. A model's own choice may set aside room for every step.
        cache_implementation=None,
    )
