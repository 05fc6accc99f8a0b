import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from debate_transformers.prefixes import PrefixCache, common_length

SEQUENCES = st.lists(st.sampled_from([-(2**40), -1, 0, 1, 256]), min_size=1, max_size=5)


def state_of(keys):
    return torch.tensor(keys).view(1, 1, 1, -1, 1)


@settings(derandomize=True, deadline=None)
@given(st.lists(SEQUENCES, max_size=12), SEQUENCES)
def test_it_finds_the_longest_start_that_it_was_given(known, wanted):
    cache = PrefixCache(10**6)
    for keys in known:
        cache.add(np.array(keys), state_of(keys))
    length = max((common_length(np.array(keys), np.array(wanted)) for keys in known), default=0)
    found = cache.longest(np.array(wanted))
    assert ([] if found is None else found.flatten().tolist()) == wanted[:length]


def test_the_oldest_go_first_when_it_is_full():
    cache = PrefixCache(2 * state_of([0, 0]).nbytes)
    for keys in ([3], [3, 3], [1, 1], [2, 2]):
        cache.add(np.array(keys), state_of(keys))
    assert [cache.longest(np.array([n])) is not None for n in (3, 1, 2)] == [False, True, True]
