import pytest

from debate.util.text import printable, sentence_ends, valid_unicode


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Dr. Lee is in the U.S. today. More", "Dr. Lee is in the U.S. today."),
        ('It says "Stop. Now." Then', 'It says "Stop. Now."'),
        ("It costs 1.50 now!!! Then", "It costs 1.50 now!!!"),
        ("无害。其他", "无害。"),
    ],
)
def test_the_first_sentence(text, first):
    assert text[: sentence_ends(text)[0]] == first


def test_long_and_degenerate_replies():
    assert len(sentence_ends("Go. " * 100_000)) == 100_000
    assert sentence_ends("." * 100_000 + "x") == []


def test_control_characters_are_replaced_and_text_is_kept():
    assert printable("a\x1b[2J\u202eb\rc\r\n\té") == "a\ufffd[2J\ufffdb\ufffdc\n\té"
    assert valid_unicode("é\ud83d") == "é\ufffd"
