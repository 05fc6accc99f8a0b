import asyncio
import contextlib

import pytest

import debate
from debate.backends.throttle import Throttle
from tests.debate.harness import Model, hosted, rows, run
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server
from tests.loopback import Status


def test_concurrency_is_reached_and_not_passed(server):
    server.delay = 0.05
    run(rows(12), hosted(server, concurrency=5))
    assert max(call.under_way for call in server.calls) == 5


def test_a_server_that_admits_two_calls_at_once_fails_no_item(server):
    server.delay = 0.01
    server.fault = lambda call: Status(429) if call.under_way > 2 else None
    assert run(rows(60), hosted(server, concurrency=64)).summary.counts == {"decided": 60}
    later = server.calls[len(server.calls) // 2 :]
    assert max(call.under_way for call in later) <= 4
    assert sum(call.fault is None for call in later) > len(later) / 2


@pytest.mark.parametrize("says_when", [True, False])
def test_a_rate_limited_server_fails_no_item(server, says_when):
    def limit(call):
        recent = [other.time for other in server.answered if other.time > call.time - 0.1]
        if len(recent) >= 10:
            wait = {"retry-after-ms": str(1000 * (recent[0] + 0.1 - call.time))}
            return Status(429, headers=wait if says_when else {})

    server.fault = limit
    backend = hosted(server, concurrency=32, backoff=0.005)
    assert run(rows(30), backend).summary.counts == {"decided": 30}


def test_a_service_that_only_ever_asks_for_a_pause_stops_the_run(server):
    server.fault = lambda call: Status(429, headers={"retry-after-ms": "5"})
    with pytest.raises(debate.ServiceError, match=r"Every call is failing.*429"):
        run(rows(100), hosted(server))
    assert server.count < 200


def test_requests_per_minute_spaces_the_calls(server):
    run(rows(4), hosted(server, requests_per_minute=1200))
    assert server.calls[-1].time - server.calls[1].time >= 0.3


async def attempt(throttle, error=None, tokens=1):
    with contextlib.suppress(debate.TransientError):
        async with throttle.attempt(tokens):
            await asyncio.sleep(0)
            if error:
                raise error


def throttle_for(**options):
    return Throttle(debate.FunctionBackend(function=Model(), **options))


def test_each_overload_lowers_the_limit_and_success_restores_it():
    async def scenario():
        throttle, busy = throttle_for(), debate.TransientError("Busy.", overloaded=True)
        await attempt(throttle, debate.TransientError("Broken."))
        assert throttle.limit == 16
        await asyncio.gather(*(attempt(throttle, busy) for _ in range(8)))
        assert throttle.limit == 8
        await asyncio.gather(*(attempt(throttle) for _ in range(100)))
        assert throttle.limit == 16

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("options", "first"),
    [
        ({"tokens_per_minute": 100}, None),
        ({"concurrency": 1}, debate.TransientError("Busy.", overloaded=True, retry_after=60)),
    ],
)
def test_spent_tokens_or_a_pause_hold_back_the_next_call(options, first):
    async def scenario():
        throttle = throttle_for(**options)
        await attempt(throttle, first, tokens=1000)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(attempt(throttle, tokens=100), 0.05)

    asyncio.run(scenario())
