import pytest
import transformers

from debate_transformers.vocabulary import misses_words, name_unknown_emoji
from tests.plugins.transformers.families import byte_level, tokenizer_for
from tests.plugins.transformers.models import FLAN_T5, byte_tokenizer

pytestmark = pytest.mark.slow


@pytest.mark.model
def test_emoji_go_in_by_name_only_where_the_tokenizer_lacks_them():
    t5, text = transformers.AutoTokenizer.from_pretrained(FLAN_T5), "you 🔫🐒 👍🏿"
    named = name_unknown_emoji(t5, text)
    assert named == "you (water pistol)(monkey) (thumbs up dark skin tone)"
    assert t5.unk_token_id not in t5.encode(named)
    assert name_unknown_emoji(byte_tokenizer(), text) == text


@pytest.mark.model
def test_even_a_short_word_in_an_unknown_script_is_missed():
    t5 = transformers.AutoTokenizer.from_pretrained(FLAN_T5)
    for text in ("これはとても失礼な冗談ですね", "lol 去死", "сдохни"):
        assert misses_words(t5, text)
        assert not misses_words(tokenizer_for(byte_level()), text)
    assert not misses_words(t5, "Très bien, Łukasz (ツ)")
