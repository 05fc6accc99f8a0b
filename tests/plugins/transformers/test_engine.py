import asyncio

import PIL.Image
import pytest
import torch
import transformers

import debate
from debate import Batcher, Image, ItemError, Message, Reply, Request
from debate_transformers import engine as engine_module
from debate_transformers import writing
from debate_transformers.backend import TransformersBackend
from debate_transformers.engine import Engine
from tests.plugins.transformers.models import FLAN_T5, engine_for

pytestmark = pytest.mark.slow

PADDING = 1


def ask(text, image=None, **settings):
    return Request(messages=(Message(text=text, image=image),), **{"max_tokens": 12} | settings)


def texts(replies):
    return [reply.text for reply in replies]


def test_a_reply_does_not_depend_on_its_batch(tiny_llava, images):
    requests = [
        ask("three short words"),
        ask("word " * 60, images["red"], max_tokens=30),
        *(ask("a sample", temperature=1, seed=seed) for seed in range(3)),
    ]
    together = texts(engine_for(tiny_llava)(requests))
    assert together == [engine_for(tiny_llava)([request])[0].text for request in requests]
    assert len(set(together)) == len(requests)


def test_a_small_cache_changes_no_reply(tiny_llava, images):
    requests = [ask("word " * n, image) for n in (1, 9, 40) for image in images.values()]
    small = engine_for(tiny_llava, cache_gb=1e-4)
    assert texts(small(requests)) == texts(engine_for(tiny_llava)(requests))


def test_markers_in_text_stay_text(tiny_llava, images):
    engine = engine_for(tiny_llava)
    request = ask("<image> </s> <<image>image> <s>", images["red"])
    [reply] = engine([request])
    ids = engine.prompter.whole_ids(request)
    assert reply.text
    assert [token for token in ids if token < 3] == [2] * 16


def test_a_prompt_over_the_context_fails_alone_and_a_cut_reply_says_so(tiny_llava):
    short, cut, long = engine_for(tiny_llava, context=60)([ask("hi"), ask("x" * 38), ask("x" * 99)])
    assert short.note is None
    assert "context of 60" in cut.note
    assert cut.input_tokens + cut.output_tokens == 60
    assert isinstance(long, ItemError)
    assert "context of 60" in str(long)


def test_a_damaged_image_fails_alone(tiny_llava, images, tmp_path):
    (tmp_path / "bad.png").write_bytes(b"not a picture")
    engine = engine_for(tiny_llava)
    bad, good = engine(
        [ask("a", debate.Image.from_path(tmp_path / "bad.png")), ask("a", images["red"])]
    )
    assert "bad.png" in str(bad)
    assert good.text
    assert engine.obstacles == {True: None}


@pytest.fixture
def passes(monkeypatch):
    """Every forward pass of the models that a test loads: its new tokens a row, and its images."""
    seen = {"tokens": [], "images": 0}
    load = engine_module.load_model

    def count_tokens(module, args, kwargs):
        if "attention_mask" in kwargs:
            seen["tokens"].append((kwargs["input_ids"] != PADDING).sum(-1).tolist())

    def count_images(module, args):
        seen["images"] += 1

    def loading(*arguments):
        network = load(*arguments)
        network.register_forward_pre_hook(count_tokens, with_kwargs=True)
        network.model.vision_tower.register_forward_pre_hook(count_images)
        return network

    monkeypatch.setattr(engine_module, "load_model", loading)
    monkeypatch.setattr(engine_module, "check_against_generate", lambda *_: None)
    return seen


def test_finished_rows_are_dropped(tiny_llava, passes):
    engine_for(tiny_llava)([ask("a", max_tokens=2), ask("b", max_tokens=5)])
    assert passes["tokens"][1:] == [[1, 1], [1, 1], [1], [1], [1]]


def test_a_new_call_joins_a_running_batch_and_a_cancelled_one_leaves_it(tiny_llava, images, passes):
    short, long = ask("a", max_tokens=2), ask("b", images["red"], max_tokens=20)
    late, cancelled = ask("word " * 30, max_tokens=6), ask("c", max_tokens=30)
    expected = texts(engine_for(tiny_llava)([short, long, late]))
    passes["tokens"].clear()
    engine = engine_for(tiny_llava)
    first, *others = Engine.__call__(engine, [short, cancelled, long])
    assert others == [Batcher.UNFINISHED] * 2
    assert texts([first, *engine([long, late])]) == expected
    steps = [len(counts) for counts in passes["tokens"] if max(counts) == 1]
    assert steps == [3] * 2 + [2] * 6 + [1] * 12


def test_a_request_for_a_rationale_or_several_answers_is_written_out(tiny_llava):
    kinds = [{"rationale": True}, {"questions": ("T1", "T2")}]
    for reply in engine_for(tiny_llava)([ask("a", choices=("y", "n"), **kind) for kind in kinds]):
        assert (reply.scores, reply.output_tokens) == (None, 12)


def test_each_round_prefills_only_what_is_new_to_its_speaker(
    tiny_llava, images, passes, tmp_path, monkeypatch
):
    # A random model never ends its reply, and a fragment would be no turn.
    monkeypatch.setattr(writing, "Reply", lambda **fields: Reply(**fields | {"finish": "stop"}))
    config = {
        "backends": {"tiny": {"provider": "transformers", "model": str(tiny_llava)}},
        # With the opening words, a reply's text has the very tokens that were written.
        "task": {
            "extends": "harmful-meme",
            "templates": {"argue.opening": "Because", "rebut.opening": "But"},
        },
        "debaters": {"max_tokens": 10},
        "protocol": {"name": "dialectic", "rounds": 4},
        "judge": {"order": "fixed", "calibrate": False},
    }
    row = {"text": "A caption of some length, which both sides read.", "image": images["red"].path}
    run = debate.run([row], config, out=tmp_path, progress=False)
    [(_, result)] = run.records()
    assert len(result.turns) == 8
    assert passes["images"] == 1

    rounds = [[], [], [], []]
    for request, reply in run.calls(result)[:8]:
        rounds[len(request.messages) // 2].append((request.messages[0].text, reply))
    rounds = [[reply for _, reply in sorted(calls, key=lambda call: call[0])] for calls in rounds]
    prefills, decoding = [], True
    for counts in passes["tokens"]:
        if max(counts) > 1:
            prefills += [0] * decoding
            prefills[-1] += sum(counts)
        decoding = max(counts) == 1
    shared = 16 + len(row["text"])
    assert prefills[0] <= sum(reply.input_tokens for reply in rounds[0]) - shared
    for number in (1, 2, 3):
        # All of a speaker's last prompt and reply is known, but for the reply's final token.
        # A prompt's own final token is read by the first decoding step.
        new = sum(
            now.input_tokens - (before.input_tokens + before.output_tokens)
            for before, now in zip(rounds[number - 1], rounds[number], strict=True)
        )
        assert prefills[number] == new
    [(_, verdict)] = run.calls(result)[8:]
    # The last pass reads the labels.
    assert sum(passes["tokens"][-2]) < verdict.input_tokens - shared


def test_the_batch_is_halved_when_memory_runs_out(tiny_llava):
    requests = [ask(letter) for letter in "abcdefgh"]

    def small_memory(module, args, kwargs):
        if len(kwargs["input_ids"]) > 2:
            raise torch.OutOfMemoryError("out of memory")

    async def main():
        backend = TransformersBackend(model=str(tiny_llava), device="cpu")
        await backend.start()
        backend._engine.model.network.register_forward_pre_hook(small_memory, with_kwargs=True)
        replies = await asyncio.gather(*map(backend.complete, requests))
        assert backend._batcher.batch_size == 2
        await backend.close()
        return replies

    assert texts(asyncio.run(main())) == texts(engine_for(tiny_llava)(requests))


def test_loading_options_reach_the_model(tiny_llava):
    assert engine_for(tiny_llava).model.network.dtype == torch.float32
    engine = engine_for(tiny_llava, dtype="bfloat16", device_map="cpu")
    assert engine([ask("hello")])[0].text
    assert engine.model.network.dtype == torch.bfloat16
    with pytest.raises(debate.ServiceError, match="no-such-method"):
        engine_for(tiny_llava, quantization={"quant_method": "no-such-method"})([ask("a")])
    with pytest.raises(debate.ServiceError, match="no setting 'tiles'"):
        engine_for(tiny_llava, processor={"tiles": 2})([ask("a")])


def test_the_backend_says_which_path_its_model_took(tiny_llava, images):
    def skew(module, args, kwargs):
        if kwargs.get("mm_encoder_outputs") and type(kwargs["cache"]) is transformers.Cache:
            kwargs["position_ids"] = kwargs["position_ids"] * 3

    async def main():
        backend = TransformersBackend(model=str(tiny_llava), dtype="float32", device="cpu")
        assert (await backend.start()).max_images == 16
        assert backend.report() is None
        backend._engine.model.network.register_forward_pre_hook(skew, with_kwargs=True)
        await backend.complete(ask("a"))
        assert "took the shared path" in backend.report()
        await backend.complete(ask("a", images["red"]))
        assert "With images, it took padded batches of `generate`, because its" in backend.report()
        await backend.close()

    asyncio.run(main())


def test_a_folder_that_is_no_model_stops_the_run(tmp_path):
    config = {"backends": {"mine": {"provider": "transformers", "model": str(tmp_path)}}}
    with pytest.raises(debate.ServiceError, match="can't be loaded"):
        debate.run([{"text": "a"}], config, out=tmp_path / "run", progress=False)


@pytest.mark.model
def test_text_that_the_tokenizer_cannot_hold_is_noted():
    samples = ("Très bien 🙂", "これはとても失礼な冗談ですね")
    latin, japanese = engine_for(FLAN_T5)([ask(text, choices=("yes", "no")) for text in samples])
    assert latin.note is None
    assert "script" in japanese.note
    assert japanese.unseen


def test_a_bfloat16_tower_stays_close_and_is_keyed_apart(tiny_llava, images):
    halved, exact = (engine_for(tiny_llava, device="cpu", dtype=d) for d in (None, "float32"))
    if not halved.checkpoint.halve_vision:
        pytest.skip("This CPU has no native bfloat16.")
    assert halved.checkpoint.precision != exact.checkpoint.precision
    request = ask("Hm", images["red"], choices=("a", "b"))
    rough, fine = (each([request])[0].scores["a"] for each in (halved, exact))
    assert 0 < abs(rough - fine) < 0.1


@pytest.mark.parametrize("size", [(1, 1), (4000, 1), (1, 4000)])
def test_an_odd_image_never_fails_the_rest_of_its_batch(tiny_llava, images, tmp_path, size):
    PIL.Image.new("RGB", size, "green").save(tmp_path / "odd.png")
    shown = (Image.from_path(tmp_path / "odd.png"), images["red"])
    requests = [Request(messages=(Message(text="Hm", image=i),), max_tokens=2) for i in shown]
    odd, usual = engine_for(tiny_llava)(requests)
    assert isinstance(odd, Reply | ItemError)
    assert usual.output_tokens == 2


def test_no_code_comes_from_the_hub(tiny_llava):
    assert not engine_for(tiny_llava).model.network.use_kernels


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("bits", ["load_in_4bit", "load_in_8bit"])
def test_a_quantised_model_sees_the_image_and_answers(tiny_llava, images, bits):
    pytest.importorskip("bitsandbytes")
    quantization = {"quant_method": "bitsandbytes", bits: True}
    engine = engine_for(tiny_llava, dtype="float16", quantization=quantization)
    shown = [Message(text="Hm", image=image) for image in images.values()]
    red, blue = engine([Request(messages=(message,), max_tokens=8) for message in shown])
    assert engine.model.network.is_quantized
    assert red.output_tokens == blue.output_tokens == 8
    assert red.text != blue.text
