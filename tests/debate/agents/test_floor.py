"""Protocols as other people write them."""

import socket

import pytest

import debate
from debate import JUDGE, Debate, UsageError
from tests.debate.scripted import Script, prompt


def test_a_turn_reaches_only_its_audience(tmp_path):
    async def whispers(floor: Debate):
        first, second = floor.advocates()
        await floor.say(first, "Whisper to the judge.", to=JUDGE)
        await floor.say(first, "Whisper to your opponent.", to=second)
        await floor.say(first, "Think to yourself.", to=[])
        await floor.say(second, "Speak up.")

    script = Script()
    [row] = script.run(tmp_path, protocol={"name": whispers})
    assert script.sight(row["turns"]) == [[], [0], [0, 1], [1]]
    assert script.seen(row["turns"], script.judged[0]) == [0, 3]
    assert "harmful" in prompt(script.request_of(row["turns"][3]))


def test_an_option_without_an_annotation_takes_the_type_of_its_default(tmp_path):
    async def echo(floor, times=1):
        for number in range(times):
            await floor.say(floor.speaker(f"voice-{number}"), "Speak.")

    [row] = Script().run(tmp_path, protocol={"name": echo, "times": "2"})
    assert len(row["turns"]) == 2
    with pytest.raises(UsageError, match=r"protocol\.times"):
        debate.load_config({"protocol": {"name": echo, "times": "many"}})
    with pytest.raises(UsageError, match="Did you mean 'times'"):
        debate.load_config({"protocol": {"name": echo, "time": 2}})


async def forgets_await(floor):
    floor.say(floor.advocates()[0])


async def names_a_judge(floor):
    floor.speaker("judge")


async def unknown_move(floor):
    await floor.say(floor.advocates()[0], move="rebutt")


def not_async(debate): ...
async def no_parameters(): ...
async def any_options(floor, **options): ...
async def taken_name(floor, close=True): ...
async def odd_type(floor, link: socket.socket): ...


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        (forgets_await, "without waiting"),
        (names_a_judge, "No speaker may be named 'judge'"),
        (unknown_move, "Did you mean 'rebut'"),
        (not_async, "async def"),
        (no_parameters, "first parameter"),
        (any_options, "its own name"),
        (taken_name, "option named 'close'"),
        (odd_type, "annotation"),
    ],
)
def test_an_authors_mistake_is_named(tmp_path, protocol, message):
    with pytest.raises(UsageError, match=message):
        Script().run(tmp_path, protocol={"name": protocol})
