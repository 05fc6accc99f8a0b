"""The path that any model can take: its own `generate` and forward pass, one request at a time."""

from typing import Any

import torch
from torch import Tensor
from transformers import LogitsProcessor, StoppingCriteria

from debate import Reply, Request, stop_if_abandoned
from debate_transformers.local_model import LocalModel
from debate_transformers.prompting import Tokens
from debate_transformers.scoring import scored_reply, stems
from debate_transformers.writing import Writer


def answer_plainly(model: LocalModel, request: Request) -> Reply:
    inputs = model.prompter.inputs(request).to(model.network.device)
    inputs = {
        name: value.to(model.network.dtype) if value.is_floating_point() else value
        for name, value in inputs.items()
    }
    prompt = inputs["input_ids"][0].tolist()
    model.check_length(len(prompt))
    if request.choices:
        spellings = model.prompter.choices(request)
        logits = {stem: _logits_along(model, inputs, stem) for stem in stems(spellings)}
        return scored_reply(spellings, logits, len(prompt))
    writer = model.writer(request, prompt)
    generate(model, inputs, [writer])
    return writer.reply(len(prompt))


def generate(model: LocalModel, inputs: dict[str, Any], writers: list[Writer]) -> None:
    """Run `generate` with the writers choosing the tokens, as they do on the fast path."""

    def choose(scores: Tensor) -> list[int]:
        likeliest = scores.argmax(-1).tolist()
        return [
            model.pad_id if writer.finished else writer.write(logits, token)
            for writer, logits, token in zip(writers, scores, likeliest, strict=True)
        ]

    class Finished(StoppingCriteria):
        def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
            return torch.tensor([writer.finished for writer in writers], device=input_ids.device)

    steps = max(writer.max_tokens for writer in writers)
    _steer(model, inputs, choose, steps, stopping_criteria=[Finished()])


def _logits_along(model: LocalModel, inputs: dict[str, Any], stem: Tokens) -> Tensor:
    seen: list[Tensor] = []

    def choose(scores: Tensor) -> list[int]:
        seen.append(scores[0])
        return [(*stem, model.pad_id)[len(seen) - 1]]

    _steer(model, inputs, choose, len(stem) + 1)
    return torch.stack(seen)


def _steer(model: LocalModel, inputs: dict[str, Any], choose: Any, steps: int, **more: Any) -> None:
    class Chosen(LogitsProcessor):
        def __call__(self, input_ids: Any, scores: Any) -> Any:
            stop_if_abandoned()
            tokens = torch.tensor(choose(scores), device=scores.device)
            return torch.full_like(scores, -torch.inf).scatter(1, tokens[:, None], 0)

    model.network.generate(
        **inputs,
        **more,
        logits_processor=[Chosen()],
        max_new_tokens=steps,
        do_sample=False,
        num_beams=1,
        repetition_penalty=1.0,
        pad_token_id=model.pad_id,
    )
