"""Text that a tokenizer has no tokens for. T5's lacks emoji and most scripts other than Latin."""

import re
from functools import lru_cache
from typing import Any

import emoji

# A word in Latin letters can still be read without an accented one.
MIN_UNKNOWN_LETTERS = 8
_FOREIGN_WORD = re.compile(r"[^\W\d_\x00-\u024f\u1e00-\u1eff]{2,}")
UNKNOWN_SCRIPT = "The model's tokenizer doesn't know this script, so it missed some of the text."


def name_unknown_emoji(tokenizer: Any, text: str) -> str:
    """Put its name, such as `(water pistol)`, in place of each emoji that the tokenizer lacks."""
    if text.isascii():
        return text

    def name(symbol: str, facts: dict[str, Any]) -> str:
        if _is_known(tokenizer, symbol):
            return symbol
        return f"({facts['en'].strip(':').replace('_', ' ')})"

    return emoji.replace_emoji(text, name)


def misses_words(tokenizer: Any, text: str) -> bool:
    """Say whether the tokenizer lacks letters of a word in another script, or many in all."""
    if text.isascii():
        return False
    lost = {letter for letter in set(text) if letter.isalpha() and not _is_known(tokenizer, letter)}
    foreign = "".join(_FOREIGN_WORD.findall(text))
    return not lost.isdisjoint(foreign) or sum(map(text.count, lost)) >= MIN_UNKNOWN_LETTERS


@lru_cache(maxsize=4096)
def _is_known(tokenizer: Any, symbol: str) -> bool:
    tokens = tokenizer.encode(symbol, add_special_tokens=False)
    # Some tokenizers drop what they lack, and leave no unknown token.
    return tokenizer.unk_token_id not in tokens and bool(tokenizer.decode(tokens).strip())
