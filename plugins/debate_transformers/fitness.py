"""Whether a model can take the shared path. It is tried, and must match its own `generate`."""

from typing import Any

import torch

from debate import Image, Message, Request
from debate_transformers.generate_path import logits_along
from debate_transformers.local_model import LocalModel
from debate_transformers.openings import with_features
from debate_transformers.shared_path import SharedPath
from debate_transformers.states import Unsupported

QUESTION = "Say what you see in it."


def trial_request(images: list[Image], text: str = QUESTION, *before: Message) -> Request:
    return Request(messages=(*before, Message(text=text).with_images(images)))


def check_against_generate(
    model: LocalModel, path: SharedPath, images: list[Image], inputs: Any
) -> None:
    """Raise `Unsupported` unless a prompt that is read in padded pieces gets the same logits.

    `inputs` is the processor's output for the `trial_request` with these images.
    """
    greeting = Message(text="Hi"), Message(role="assistant", text="Hi")
    prompt = path.prepare(trial_request(images))
    longer = path.prepare(trial_request(images, f"{QUESTION} Be brief.", *greeting))
    if inputs["input_ids"][0].tolist() != prompt.ids:
        raise Unsupported("its processor gives a prompt other tokens when it is split at an image")
    stem = (model.prompter.tokenizer.encode("a", add_special_tokens=False)[-1],)
    whole = model.on_device(with_features(inputs, prompt.opening.pictures))
    expected = logits_along(model, whole, stem)[0].float()
    found = path.logits_along({prompt: [stem], longer: [stem]})[0][stem].float()
    # Half precision alone can move a single logit far, so the error is taken over all of them.
    tolerance = 1e-3 if model.network.dtype == torch.float32 else 0.15
    if not (found - expected.to(found.device)).norm() <= tolerance * expected.norm():
        raise Unsupported("its logits change when a prompt is read in pieces")
