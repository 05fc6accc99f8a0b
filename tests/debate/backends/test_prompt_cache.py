"""Prompt caching, and the dry run's price, against servers that bill by the published rules."""

import asyncio
from pathlib import Path

import PIL.Image
import pytest

import debate
from tests.billing.anthropic import Anthropic
from tests.billing.openai import OpenAI
from tests.debate.harness import TASK, config, run
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder

SETTINGS = {"judge": "llm", "debaters": {"max_tokens": 256}}
ALONE = {"protocol": "direct", "judge": {"name": "llm", "order": "fixed"}}
LONG_POLICY = TASK | {"policy": " ".join(f"Rule {n} bans one kind of abuse." for n in range(250))}


@pytest.fixture(params=[OpenAI, Anthropic])
def provider(request):
    with request.param(argument_tokens=256) as server:
        yield server


def memes(count):
    PIL.Image.new("RGB", (1024, 1024), "red").save("red.jpg")
    return [{"id": n, "image": "red.jpg", "text": f"Meeting number {n}"} for n in range(count)]


def test_twins_read_what_the_first_of_them_wrote(provider):
    summary = run(memes(10), provider.config(), sections=SETTINGS).summary
    tokens = provider.account.tokens
    # The first item shows which calls have twins.
    assert tokens["read"] == tokens["written"] > 9 * 2 * 1229
    assert summary.spent.cost == pytest.approx(provider.account.dollars)
    assert summary.saved == pytest.approx(tokens["read"] * (0.9 - 0.25) * 3e-6)


def test_a_call_that_nothing_follows_pays_for_no_write(provider):
    run(memes(10), provider.config(), sections=ALONE)
    assert provider.account.tokens["written"] == 0


def test_a_long_policy_is_written_once(provider):
    posts = [{"id": n, "text": f"Post {n}"} for n in range(10)]
    run(posts, provider.config(), sections=ALONE | {"task": LONG_POLICY})
    assert provider.account.tokens["read"] == 9 * provider.account.tokens["written"] > 0


def test_a_speakers_history_is_cached_in_all_rounds_but_the_last(provider):
    run(memes(6), provider.config(concurrency=1), sections=SETTINGS | {"protocol": {"rounds": 3}})
    tokens = provider.account.tokens
    # Each of the five later items reads its picture six times, and two histories of 512 tokens.
    assert tokens["read"] > 5 * (6 * 1229 + 2 * 512)
    assert tokens["written"] < 5 * 2 * (1500 + 600)


def test_a_waiting_client_has_no_call_held_back_and_pays_for_no_write(provider):
    provider.delay, under_way, most = 0.05, [], []
    provider.before = lambda request: under_way.append(1) or most.append(len(under_way))
    provider.after = lambda request: under_way.pop() and None

    async def judge(rows):
        async with debate.open_service(config(provider.config(), **SETTINGS), out="run") as service:
            for row in rows:
                most.clear()
                image = Path(row["image"]).read_bytes()
                await service.judge(debate.Submission(text=row["text"], image=image))

    asyncio.run(judge(memes(3)))
    assert most == [1, 2, 1, 2]
    assert provider.account.tokens["written"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("sections", [{}, {"protocol": {"rounds": 3}, "task": LONG_POLICY}])
def test_the_dry_run_is_near_the_bill_on_every_tier(provider, sections):
    source, sections = memes(16), SETTINGS | sections
    estimate = debate.dry_run(source, config(provider.config(concurrency=4), **sections))
    prices = {None: estimate.usage.cost} | estimate.cheaper
    options = {None: {}, "batch": {"batch": True}, "flex": {"service_tier": "flex"}}
    assert prices.keys() == options.keys() - (
        {"flex"} if isinstance(provider, Anthropic) else set()
    )
    for tier, price in prices.items():
        with type(provider)(argument_tokens=256) as fresh:
            run(source, fresh.config(concurrency=4, **options[tier]), str(tier), sections=sections)
        assert price == pytest.approx(fresh.account.dollars, rel=0.1), tier
