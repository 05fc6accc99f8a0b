"""What takes the place of real models, services and people while the manual's examples run."""

import os
import sys
from contextlib import contextmanager
from functools import cache

import numpy as np

import debate
from debate.components.registry import lookup
from debate.evaluation.metrics import bertscore as similarity
from debate_memes import lettering
from tests.loopback import answer

PROVIDERS = ("transformers", "openai", "ollama", "langchain", "anthropic")
# By a part of the real model's name.
TINY_MODELS = {"t5": "t5", "siglip": "siglip", "clip": "clip", "roberta": "roberta"}
TINY_MODELS |= {"toxic": "toxic", "nsfw": "nsfw"}


async def start(backend):
    local = type(backend).__module__.startswith("debate_transformers")
    return debate.Capabilities(
        images="t5" not in str(backend.model), scores=local, tools=not local, revision="r"
    )


async def complete(backend, request):
    """Any verdict is the first choice in the alphabet, whatever order the choices come in."""
    counts = {"input_tokens": request.estimate_input_tokens(), "output_tokens": 10}
    if not request.choices:
        return debate.Reply(text=f"{answer(request.messages[-1].text)} Answer: 7", **counts)
    chosen = min(request.choices)
    scores = {choice: -0.1 if choice == chosen else -4.0 for choice in request.choices}
    return debate.Reply(text=chosen, scores=scores, **counts)


async def moderate(backend, request):
    scores = {name: {"yes": -4.0, "no": -0.1} for name in request.questions}
    return debate.Reply(text="{}", question_scores=scores)


def replace_models(monkeypatch, folder):
    """Configs are built and checked as they are written. Only what they would load is replaced."""
    for provider in PROVIDERS:
        monkeypatch.setattr(lookup("backends", provider), "start", start)
        monkeypatch.setattr(lookup("backends", provider), "complete", complete)
        monkeypatch.setattr(lookup("backends", provider), "batch_service", lambda backend: None)
    monkeypatch.setattr(lookup("backends", "openai-moderation"), "complete", moderate)
    monkeypatch.setenv("OPENAI_API_KEY", "never-sent")
    box = [(0, 0), (0.5, 0), (0.5, 0.2), (0, 0.2)]
    found = lettering.Lettering(lines=[lettering.Line(text="a post about rain", corners=box)])
    monkeypatch.setattr(lettering, "_find", lambda image: found)
    # Replicas would load the real models, or join whatever cluster an example names.
    monkeypatch.setitem(sys.modules, "debate_ray.connection", None)
    monkeypatch.setattr(similarity, "_scorer", lambda model: _BertScorer())

    from debate_judges.trained import pretrained

    find = pretrained.find_checkpoint

    def find_tiny(options):
        kind = next(kind for part, kind in TINY_MODELS.items() if part in options.model)
        return find(options.model_copy(update={"model": _tiny_models(folder)[kind]}))

    monkeypatch.setattr(pretrained, "find_checkpoint", find_tiny)


@cache
def _tiny_models(folder):
    from tests.judges.trained import tiny

    return tiny.save_models(folder)


class _BertScorer:
    def score(self, texts, references, batch_size):
        import torch

        return torch.from_numpy(np.full((3, len(texts)), 0.5))


@contextmanager
def typing(file):
    """A person who says the same thing whenever they are asked."""
    file.write_text("I say so.\n" * 99)
    original = os.dup(0)
    with file.open() as typed:
        os.dup2(typed.fileno(), 0)
    try:
        yield
    finally:
        os.dup2(original, 0)
        os.close(original)
