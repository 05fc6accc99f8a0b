from functools import partial

import pytest

import debate


def label(folder, function, **options):
    config = {"backends": {"f": function}, "protocol": "direct"}
    [row] = debate.run([{"text": "Hm"}], config, out=folder, progress=False, **options)
    return row["label"]


def saying(text):
    return lambda request: text


def say(text, request):
    return text


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda request: "harmless", lambda request: "harmful"),
        (saying("harmless"), saying("harmful")),
        (partial(say, "harmless"), partial(say, "harmful")),
    ],
)
def test_two_functions_share_no_cached_reply(tmp_path, first, second):
    cache = tmp_path / "cache.sqlite"
    assert label(tmp_path / "a", first, cache=cache) == "harmless"
    assert label(tmp_path / "b", second, cache=cache) == "harmful"


def test_a_forgotten_return_is_named(tmp_path):
    with pytest.raises(debate.UsageError, match="must return a str or a Reply, not None"):
        label(tmp_path, lambda request: None)
