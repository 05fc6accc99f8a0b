"""Text that a tokenizer has no tokens for. T5's lacks emoji and most scripts other than Latin."""

from functools import lru_cache
from typing import Any

import emoji

# A stray foreign letter or two hides no message.
MIN_UNKNOWN_LETTERS = 8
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
    """Say whether the tokenizer turns whole words of this text into its unknown token."""
    if text.isascii() or tokenizer.unk_token_id is None:
        return False
    encoded = tokenizer(text, return_offsets_mapping=True, verbose=False)
    spans = zip(encoded["input_ids"], encoded["offset_mapping"], strict=True)
    lost = "".join(text[a:b] for token, (a, b) in spans if token == tokenizer.unk_token_id)
    return sum(map(str.isalpha, lost)) >= MIN_UNKNOWN_LETTERS


@lru_cache(maxsize=4096)
def _is_known(tokenizer: Any, symbol: str) -> bool:
    tokens = tokenizer.encode(symbol, add_special_tokens=False)
    # Some tokenizers drop what they lack, and leave no unknown token.
    return tokenizer.unk_token_id not in tokens and bool(tokenizer.decode(tokens).strip())
