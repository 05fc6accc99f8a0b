from hypothesis import given, settings
from hypothesis import strategies as st

from debate.media.text import text_pieces


def test_pieces_end_with_sentences_and_overlap():
    pieces = text_pieces("Lovely day. Nice dog. Get out.", 22)
    assert pieces == ["Lovely day. Nice dog.", "Nice dog. Get out."]


def test_a_text_that_fits_is_untouched():
    assert text_pieces(" two\n words ", 2, lambda text: len(text.split())) == [" two\n words "]


def test_a_script_without_spaces_is_cut_too():
    text = "".join(chr(0x4E00 + n) for n in range(100))
    pieces = text_pieces(text, 20)
    assert max(map(len, pieces)) == 20
    assert all(any(text[n : n + 5] in piece for piece in pieces) for n in range(96))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([" ", ". ", "\n", "! "]), max_size=120), st.integers(12, 40))
def test_each_two_neighbouring_words_share_a_piece(gaps, limit):
    words = [f"w{n}x" for n in range(len(gaps))]
    text = "".join(word + gap for word, gap in zip(words, gaps, strict=True))
    pieces = text_pieces(text, limit, lambda text: len(text.split()))
    assert all(len(piece.split()) <= limit for piece in pieces)
    for one, other in zip(words, words[1:], strict=False):  # noqa: RUF007
        assert any(one in piece and other in piece for piece in pieces)
    assert len(pieces) <= 1 + 5 * len(words) // limit
