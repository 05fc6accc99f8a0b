"""Eight families of vision models, against each one's own `generate` on a call alone."""

import json

import numpy as np
import PIL.Image
import pytest
import torch
import transformers

from debate import Image, Message, Request
from debate_transformers.image_tokens import MAX_IMAGE_TOKENS
from tests.plugins.transformers.families import FAMILIES, save_family
from tests.plugins.transformers.models import engine_for

pytestmark = pytest.mark.slow

POST = "A caption that both sides read. "


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    paths = []
    for height, width in [(32, 32), (32, 80), (64, 32)]:
        paths.append(folder / f"{height}x{width}.png")
        PIL.Image.fromarray(random.integers(0, 256, (height, width, 3), np.uint8)).save(paths[-1])
    return [Image.from_path(path) for path in paths]


class Alone:
    def __init__(self, folder):
        self.model = transformers.AutoModelForImageTextToText.from_pretrained(folder).eval()
        self.processor = transformers.AutoProcessor.from_pretrained(folder)

    def inputs(self, request, more=""):
        chat = [
            {"role": m.role, "content": [*({"type": "image"} for _ in m.images), {"text": m.text}]}
            for m in request.messages
        ]
        text = self.processor.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        images = [[image.load() for image in request.images]] if request.images else None
        return self.processor(text=[text + more], images=images, return_tensors="pt")

    def text(self, request):
        inputs = self.inputs(request)
        output = self.model.generate(**inputs, max_new_tokens=request.max_tokens, do_sample=False)
        return self.processor.decode(output[0, inputs["input_ids"].shape[1] :])

    @torch.inference_mode()
    def score(self, request, choice):
        inputs, count = self.inputs(request, f" {choice}"), len(choice) + 1
        table = self.model(**inputs).logits[0, -count - 1 : -1].log_softmax(-1)
        return float(table.gather(1, inputs["input_ids"][0, -count:, None]).sum())


def watch(engine):
    """Record the rows and new tokens of each forward pass, and count the vision tower's passes."""
    passes, sights, network = [], [], engine.model.network
    network.register_forward_pre_hook(
        lambda _, args, kwargs: passes.append(kwargs["input_ids"].shape), with_kwargs=True
    )
    tower = network.get_encoder(modality="image")
    tower.register_forward_pre_hook(lambda *_: sights.append(1))
    return passes, sights


@pytest.mark.parametrize("family", FAMILIES)
def test_a_mixed_batch_writes_and_scores_as_each_call_does_alone(family, pictures, tmp_path):
    folder = save_family(family, tmp_path)
    engine, alone = engine_for(folder), Alone(folder)
    square, wide, tall = pictures
    posts = [[square], [wide], [tall, wide], []]
    first = [
        Request(messages=(Message(text=POST + side * n).with_images(post),), max_tokens=cap + n)
        for n, post in enumerate(posts)
        for side, cap in [("For.", 3), ("Against it, at length. ", 8)]
    ]
    engine([Request(messages=(Message(text="Hm", image=i),), max_tokens=1) for i in (tall, None)])
    assert engine.obstacles == {True: None, False: None}
    passes, sights = watch(engine)

    said = [reply.text for reply in engine(first)]
    assert said == [alone.text(request) for request in first]
    # With cross-attention, a batch has posts with equally many images.
    batches = 3 if family == "llama3_2_vision" else 1
    steps = [rows for rows, tokens in passes if tokens == 1]
    assert len(steps) <= batches * 11 + 2 < sum(request.max_tokens for request in first)
    assert len(sights) <= 3

    passes.clear(), sights.clear()
    second = [
        Request(
            messages=(*request.messages, Message(role="assistant", text=text), Message(text="So?")),
            max_tokens=5,
        )
        for request, text in zip(first, said, strict=True)
    ]
    verdicts = [
        Request(messages=(Message(text=f"{POST}Judge.").with_images(post),), choices=("NO", "YES"))
        for post in posts
    ]
    replies = engine([*second, *verdicts])
    assert [reply.text for reply in replies[:8]] == [alone.text(request) for request in second]
    for request, reply in zip(verdicts, replies[8:], strict=True):
        expected = {choice: alone.score(request, choice) for choice in request.choices}
        assert reply.scores == pytest.approx(expected, abs=2e-4)
    assert replies[8].scores != pytest.approx(replies[9].scores, abs=2e-3), "images don't count"
    assert not sights
    assert max(rows for rows, _ in passes) >= 4
    assert sum(shape.numel() for shape in passes) < 0.6 * sum(r.input_tokens for r in replies)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_default_precision_keeps_the_shared_path(family, pictures, tmp_path):
    engine = engine_for(save_family(family, tmp_path), dtype=None)
    requests = [Request(messages=(Message(text="Hm", image=i),), max_tokens=2) for i in pictures]
    assert [reply.output_tokens for reply in engine(requests)] == [2, 2, 2]
    assert engine.obstacles == {True: None}


def test_a_large_photo_is_capped_unless_the_config_says_otherwise(tmp_path):
    folder = save_family("qwen2_5_vl", tmp_path)
    photo, size = PIL.Image.new("RGB", (1200, 900)), {"shortest_edge": 256, "longest_edge": 10**7}

    def tokens(**options):
        processor = engine_for(folder, **options).prompter.processor
        return len(processor(text=["<image>"], images=[photo])["input_ids"][0])

    assert 0.9 * MAX_IMAGE_TOKENS < tokens() <= MAX_IMAGE_TOKENS < tokens(processor={"size": size})
    assert engine_for(folder).max_images == 3


def test_the_settings_that_published_folders_bring_change_nothing(pictures, tmp_path):
    folder = save_family("qwen2_5_vl", tmp_path)
    request = Request(messages=(Message(text="Hm", image=pictures[1]),), max_tokens=6)
    [expected] = engine_for(folder)([request])
    sampling = {"do_sample": True, "top_k": 64, "cache_implementation": "hybrid"}
    pixels = {"min_pixels": 256, "max_pixels": 12845056}
    for name, edit in [
        ("generation_config.json", lambda settings: settings.update(sampling)),
        ("processor_config.json", lambda settings: settings["image_processor"].update(pixels)),
    ]:
        edit(settings := json.loads((folder / name).read_text()))
        (folder / name).write_text(json.dumps(settings))
    engine = engine_for(folder)
    assert engine([request])[0].text == expected.text
    assert (engine.obstacles, engine.max_images) == ({True: None}, 3)
