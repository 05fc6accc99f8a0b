"""The engine against transformers' own `generate` and forward pass, on a model loaded apart."""

import pytest
import torch
import transformers

from debate import Message, Request
from debate_transformers.writing import Writer
from tests.plugins.transformers.models import (
    FLAN_T5,
    SMOLLM,
    SMOLVLM,
    TEXT_SIZES,
    engine_for,
    save_tiny_text_model,
)

pytestmark = pytest.mark.slow

SHORT = "Name a colour."
LONG = "Here is a note about the weather, which was mild all week. " * 5 + "What was it like?"


class Reference:
    def __init__(self, name, auto_class):
        self.model = auto_class.from_pretrained(name, dtype=torch.float32).eval()
        sighted = auto_class is transformers.AutoModelForImageTextToText
        loader = transformers.AutoProcessor if sighted else transformers.AutoTokenizer
        self.processor = loader.from_pretrained(name)
        self.tokenizer = getattr(self.processor, "tokenizer", self.processor)

    def inputs(self, request, more=""):
        [message] = request.messages
        sighted = self.processor is not self.tokenizer
        text, extra = message.text, {}
        if self.processor.chat_template:
            parts = [{"type": "image"}] * bool(message.image) + [{"type": "text", "text": text}]
            chat = [{"role": "user", "content": parts if sighted else text}]
            text = self.processor.apply_chat_template(
                chat, tokenize=False, add_generation_prompt=True
            )
        elif not self.model.config.is_encoder_decoder:
            text += "\n"
        for words in filter(None, [request.prefill, more]):
            text += words if text[-1].isspace() else f" {words}"
        if message.image:
            extra = {"images": [message.image.load()]}
            if hasattr(self.processor.image_processor, "do_image_splitting"):
                extra |= {"do_image_splitting": False, "size": {"longest_edge": 512}}
        return self.processor(text=[text], return_tensors="pt", **extra)

    def tokens(self, request):
        inputs = self.inputs(request)
        output = self.model.generate(**inputs, max_new_tokens=request.max_tokens, do_sample=False)
        start = 1 if self.model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        return output[0, start:].tolist()

    @torch.inference_mode()
    def log_probability(self, request, reply):
        if self.model.config.is_encoder_decoder:
            labels = self.tokenizer(reply, add_special_tokens=False, return_tensors="pt").input_ids
            return -self.model(**self.inputs(request), labels=labels).loss * labels.shape[1]
        start = self.inputs(request)["input_ids"].shape[1]
        inputs = self.inputs(request, reply)
        table = self.model(**inputs).logits[0, start - 1 : -1].log_softmax(-1)
        return table.gather(1, inputs["input_ids"][0, start:, None]).sum()


@pytest.fixture
def written(monkeypatch):
    """The tokens that the engine wrote for each request."""
    tokens, reply = {}, Writer.reply

    def recording(writer, input_tokens):
        tokens[writer.request] = writer.tokens
        return reply(writer, input_tokens)

    monkeypatch.setattr(Writer, "reply", recording)
    return tokens


def ask(text, image=None, **settings):
    return Request(messages=(Message(text=text, image=image),), **settings)


def check(engine, reference, written, requests):
    scored = ask(SHORT, choices=("red", "deep purple", "deep purply blue", "Zzyzx"))
    *_, reply = engine([*requests, scored])
    for request in requests:
        assert written[request] == reference.tokens(request)
    for choice in ("red", "deep purple", "Zzyzx"):
        forms = {choice, choice[0].upper() + choice[1:]}
        parts = torch.stack([reference.log_probability(scored, form) for form in forms])
        assert reply.scores[choice] == pytest.approx(float(parts.logsumexp(0)), abs=2e-3)


TEXT_REQUESTS = [
    ask(SHORT, max_tokens=6),
    ask(LONG, max_tokens=16),
    ask(LONG + " Be brief.", max_tokens=10),
]


def test_tiny_llava(tiny_llava, images, written):
    engine = engine_for(tiny_llava)
    reference = Reference(tiny_llava, transformers.AutoModelForImageTextToText)
    pictured = [
        ask(text, image, max_tokens=cap, prefill=prefill)
        for image in images.values()
        for text, cap, prefill in [(SHORT, 20, ""), (LONG, 5, ""), (LONG, 12, "It was")]
    ]
    check(engine, reference, written, [*pictured, *TEXT_REQUESTS])
    assert engine.obstacles == {True: None, False: None}
    assert written[pictured[0]] != written[pictured[3]], "the image makes no difference"
    # Now every prompt starts from a stored prefix.
    check(engine, reference, written, [*TEXT_REQUESTS, *pictured])


@pytest.mark.model
def test_smolvlm(images, written):
    engine = engine_for(SMOLVLM)
    requests = [
        ask("What colour is it?", images["red"], max_tokens=12),
        ask(LONG, images["red"], max_tokens=20, prefill="It was"),
        ask("What colour is it?", images["blue"], max_tokens=12),
    ]
    check(engine, Reference(SMOLVLM, transformers.AutoModelForImageTextToText), written, requests)
    assert engine.obstacles == {True: None, False: None}


@pytest.mark.model
def test_smollm(written):
    engine = engine_for(SMOLLM)
    check(engine, Reference(SMOLLM, transformers.AutoModelForCausalLM), written, TEXT_REQUESTS)
    assert engine.obstacles == {False: None}


@pytest.mark.model
def test_flan_t5(written):
    reference = Reference(FLAN_T5, transformers.AutoModelForSeq2SeqLM)
    check(engine_for(FLAN_T5), reference, written, TEXT_REQUESTS)


@pytest.mark.parametrize(
    ("config_class", "settings", "shared"),
    [
        (
            transformers.GPT2Config,
            {"n_embd": 32, "n_layer": 2, "n_head": 4, "eos_token_id": 1},
            True,
        ),
        (transformers.MistralConfig, TEXT_SIZES | {"sliding_window": 16}, True),
        (
            transformers.MambaConfig,
            {"hidden_size": 16, "num_hidden_layers": 2, "eos_token_id": 1},
            True,
        ),
        (
            transformers.FalconH1Config,
            TEXT_SIZES
            | {"mamba_d_ssm": 32, "mamba_n_heads": 4, "mamba_d_state": 8, "mamba_chunk_size": 16},
            False,
        ),
    ],
)
def test_other_architectures_are_right_on_either_path(
    tmp_path, written, config_class, settings, shared
):
    folder = save_tiny_text_model(tmp_path, config_class, **settings)
    engine = engine_for(folder)
    check(engine, Reference(folder, transformers.AutoModelForCausalLM), written, TEXT_REQUESTS)
    assert (engine.obstacles[False] is None) is shared, engine.obstacles


def test_the_repetition_penalty_is_generates_own(tiny_llava, written):
    reference = Reference(tiny_llava, transformers.AutoModelForImageTextToText)
    plain = reference.tokens(TEXT_REQUESTS[1])
    reference.model.generation_config.repetition_penalty = 1.5
    check(engine_for(tiny_llava, repetition_penalty=1.5), reference, written, TEXT_REQUESTS)
    assert written[TEXT_REQUESTS[1]] != plain


def test_a_model_that_the_shared_path_would_get_wrong_is_found_out(tiny_llava, images, written):
    def skew_cached_positions(module, args, kwargs):
        if "logits_to_keep" in kwargs and type(kwargs.get("cache")) is transformers.Cache:
            kwargs["position_ids"] = kwargs["position_ids"] * 3

    engine = engine_for(tiny_llava)
    engine.model.network.register_forward_pre_hook(skew_cached_positions, with_kwargs=True)
    reference = Reference(tiny_llava, transformers.AutoModelForImageTextToText)
    pictured = [ask(LONG, images["red"], max_tokens=8), ask(SHORT, images["blue"], max_tokens=4)]
    check(engine, reference, written, pictured)
    assert all("its logits change" in obstacle for obstacle in engine.obstacles.values())
    rows = []
    engine.model.network.register_forward_hook(lambda *call: rows.append(len(call[2].logits)))
    engine(pictured)
    assert rows == [2] * 8
