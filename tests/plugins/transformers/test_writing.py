"""The choice of tokens, with a script in the place of a model."""

from collections import Counter

import pytest
import torch

from debate import Message, Request
from debate_transformers import writing
from debate_transformers.prompting import Prompter
from debate_transformers.sampling import Writers
from debate_transformers.writing import Style, Writer
from tests.plugins.transformers.families import END, byte_level, tokenizer_for

pytestmark = pytest.mark.slow


def ask(**settings):
    return Request(messages=(Message(text="Hm"),), **settings)


def thinking_tokenizer(special):
    tokenizer = tokenizer_for(byte_level())
    tokenizer.add_tokens(["[THINK]", "[/THINK]"], special_tokens=special)
    return tokenizer


def reply_of(follow, prompt="Q:", context=4096, **settings):
    """`follow` gives the text that the model would write after the text so far."""
    tokenizer = thinking_tokenizer(special=True)
    style = Style(tokenizer, {END}, 1, context)
    writer, writers = Writer(ask(**settings), tokenizer.encode(prompt), style), Writers(style)
    writers.add([writer])
    so_far = []
    while not writer.finished:
        token = tokenizer.encode(follow(tokenizer.decode(so_far)))[0]
        writers.write(torch.eye(len(tokenizer))[[token]])
        so_far += writers.last_tokens.tolist()
    return writer.reply(0)


def script(text):
    return lambda so_far: text.removeprefix(so_far) + "</s>"


@pytest.mark.parametrize(
    ("prompt", "thought"),
    [
        ("Q:", "<think>" + "Hm, so. " * 9 + "</think>"),
        ("Q:", "\n[THINK]" + "hm" * 40 + "[/THINK]"),
        ("Q: <think>\n", "It is cruel. Or not. " * 4 + "</think>"),
    ],
)
def test_thought_is_private_and_has_its_own_allowance(prompt, thought):
    model = script(f"{thought}\nIt is kind. It is short. And so on")
    reply = reply_of(model, prompt, max_tokens=16)
    assert (reply.text, reply.finish) == ("It is kind. It ", "length")
    assert reply.output_tokens == reply.thought_tokens + 16 > 80
    assert reply_of(model, prompt, sentences=2).text.strip() == "It is kind. It is short."


@pytest.mark.parametrize(("context", "allowed"), [(4096, 100), (120, 78)])
def test_an_endless_thought_is_closed_for_the_model(monkeypatch, context, allowed):
    monkeypatch.setattr(writing, "MAX_THOUGHT_TOKENS", 100)

    def ponder(so_far):
        _, closed, said = so_far.partition("</think>")
        return script("Yes")(said) if closed else script("<think>" + "m" * 999)(so_far)

    reply = reply_of(ponder, context=context, max_tokens=16)
    assert (reply.text, reply.finish) == ("Yes", "stop")
    assert reply.thought_tokens == allowed - 1 + len("</think>")


def test_a_thought_in_mid_reply_keeps_the_marks_that_give_it_away():
    assert reply_of(script("So [THINK]hm[/THINK] no<pad>")).text == "So [THINK]hm[/THINK] no"


def test_a_thought_that_the_template_opens_is_closed_before_scores_or_a_prefill():
    tokenizer = thinking_tokenizer(special=False)
    tokenizer.chat_template = "{{ messages[0].content }} [THINK]"
    text = Prompter(tokenizer, encoder_decoder=False).text
    assert text(ask()) == "Hm [THINK]"
    assert text(ask(choices=("a", "b"))) == "Hm [THINK][/THINK]\n\n"
    assert text(ask(prefill="It is")) == "Hm [THINK][/THINK]\n\nIt is"


def test_samples_follow_the_models_chances():
    tokenizer = tokenizer_for(byte_level())
    style, chances = Style(tokenizer, {END}, 1, 8), {20: 0.6, 30: 0.3, 40: 0.1}
    writers = Writers(style)
    writers.add([Writer(ask(temperature=0.5, seed=seed), [9], style) for seed in range(2000)])
    logits = torch.full((2000, len(tokenizer)), -50.0)
    logits[:, list(chances)] = 0.5 * torch.tensor(list(chances.values())).log()
    writers.write(logits)
    shares = {token: n / 2000 for token, n in Counter(writers.last_tokens.tolist()).items()}
    assert shares == pytest.approx(chances, abs=0.03)
