import asyncio
import threading
import time

import pytest

from debate import Batcher, stop_if_abandoned


def call_all(batcher, values):
    async def scenario():
        return await asyncio.gather(*map(batcher, values), return_exceptions=True)

    return asyncio.run(scenario())


def test_concurrent_calls_are_batched_in_order_off_the_event_loop():
    batches = []

    def double(values):
        assert threading.current_thread() is not threading.main_thread()
        batches.append(len(values))
        return [2 * value for value in values]

    assert call_all(Batcher(double, 4), range(10)) == list(range(0, 20, 2))
    assert batches == [4, 4, 2]


def test_the_batch_is_halved_until_it_fits():
    def small_memory(values):
        if len(values) > 2 or 5 in values:
            raise MemoryError
        return values

    batcher = Batcher(small_memory, 8)
    outputs = call_all(batcher, range(8))
    assert isinstance(outputs.pop(5), MemoryError)
    assert outputs == [0, 1, 2, 3, 4, 6, 7]
    assert batcher.batch_size == 1


def test_an_exception_in_an_outputs_place_fails_that_call_alone():
    error = ValueError()
    assert call_all(Batcher(lambda values: [1, error, 3], 4), range(3)) == [1, error, 3]


def test_too_few_outputs_fail_every_call():
    outputs = call_all(Batcher(lambda values: values[1:], 4), range(2))
    assert list(map(str, outputs)) == ["A batch of 2 inputs gave 1 outputs."] * 2


def test_closing_abandons_the_batch_and_cancels_its_callers():
    started, stopped = threading.Event(), threading.Event()

    def endless(values):
        started.set()
        try:
            for _ in range(3000):
                stop_if_abandoned()
                stopped.wait(0.01)
        except asyncio.CancelledError:
            stopped.set()
            raise

    async def scenario():
        batcher = Batcher(endless, 1)
        calls = [asyncio.create_task(batcher(value)) for value in range(2)]
        await asyncio.to_thread(started.wait)
        await batcher.close()
        for call in calls:
            with pytest.raises(asyncio.CancelledError):
                await asyncio.wait_for(call, 20)

    asyncio.run(scenario())
    assert stopped.wait(20)


def test_callers_that_a_busy_loop_holds_up_still_join_the_batch():
    sizes = []
    batcher = Batcher(lambda values: sizes.append(len(values)) or values, 8)

    async def after_some_work():
        for _ in range(6):
            until = time.thread_time() + 0.01
            while time.thread_time() < until:
                pass
            await asyncio.sleep(0.0001)
        return await batcher(2)

    async def main():
        return await asyncio.gather(batcher(1), after_some_work())

    assert asyncio.run(main()) == [1, 2]
    assert sizes == [2]


def test_a_model_with_several_batches_to_do_does_not_split_the_next_models():
    sizes = []
    first = Batcher(lambda values: sizes.append(len(values)) or values, 8)
    second = Batcher(lambda values: time.sleep(0.05) or values, 4)

    async def item():
        await first(await second(await first(0)))

    async def main():
        await asyncio.gather(*(item() for _ in range(8)))

    asyncio.run(main())
    assert sizes == [8, 8]


def test_an_unfinished_input_comes_again_beside_new_ones():
    batches = []

    def finish_the_shortest(words):
        batches.append(words)
        shortest = min(words, key=len)
        return [word.upper() if word == shortest else Batcher.UNFINISHED for word in words]

    assert call_all(Batcher(finish_the_shortest, 2), ["long", "a", "to"]) == ["LONG", "A", "TO"]
    assert batches == [["long", "a"], ["long", "to"], ["long"]]
