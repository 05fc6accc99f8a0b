import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from debate_transformers.prefixes import PrefixCache, common_length
from debate_transformers.states import State

SEQUENCES = st.lists(st.sampled_from([-(2**40), -1, 0, 1, 256]), min_size=1, max_size=5)


def state_of(keys):
    return State(len(keys), {0: [torch.tensor(keys).view(1, -1, 1)]})


@settings(derandomize=True, deadline=None)
@given(st.lists(SEQUENCES, max_size=12), SEQUENCES, st.booleans())
def test_it_finds_the_longest_start_that_it_was_given(known, wanted, recurrent):
    cache = PrefixCache(10**6, recurrent=recurrent)
    for keys in known:
        cache.add(np.array(keys), state_of(keys))
    usable = [keys for keys in known if not recurrent or keys == wanted[: len(keys)]]
    length = max((common_length(np.array(keys), np.array(wanted)) for keys in usable), default=0)
    found = cache.longest(np.array(wanted))
    assert (found.growing[0][0].flatten().tolist() if found.length else []) == wanted[:length]


def test_the_oldest_go_first_when_it_is_full():
    cache = PrefixCache(2 * state_of([0, 0]).growing_bytes, recurrent=False)
    for keys in ([3], [3, 3], [1, 1], [2, 2]):
        cache.add(np.array(keys), state_of(keys))
    assert [cache.longest(np.array([n])).length for n in (3, 1, 2)] == [0, 1, 1]
