"""Cutting a reply down to what counts as its turn."""

import re
from itertools import islice

from debate.util.text import sentence_ends

MIN_RUN_ON_CHARACTERS = 200
"""Cut text this long makes a point though it has no full stop, as in a list or in Thai."""

# "Sure!", "Of course, happy to help." or "Here is the reason:", which answer nothing.
_PLEASANTRY = re.compile(
    r"""\W{0,4}(?:
        (?:sure(?:\ thing)?|certainly|of\ course|okay|ok|absolutely|alright|understood|got\ it)
        (?:[.!]+ | ,\ (?=here\b) | ,\ (?:I\ can|I'll|I'd|happy|glad)\b[^.!:\n]{0,60}[.!]+)
      | here(?:\ is|['’]s|\ are)\ [^.!:\n]{0,120}(?: : | \.(?=\s+\S) )
      | let(?:\ me|['’]s)\ (?:explain|break|think|analy[sz]e|look|go|take)\b[^.!:\n]{0,60}[.:]
      | yes,\ (?:it|this|the)(?:\ \w+)?\ is\ \w+\.(?=\s+\S) | step\ \d\d?[.:](?=\*)
      | (?:claro|por\ supuesto|bien\ sûr|certo|natürlich|gerne?|конечно)
        (?:\. | ,\ (?:aquí|aqui|voici|ecco|hier|вот)\b[^.!:\n]{0,60}[.:])
      | \w{1,12}(?:\ \w{1,12})?! | \w{1,3}！
    )\**(?:\s+|\Z|(?<=[ ！]))""",
    re.IGNORECASE | re.VERBOSE,
)
# Japanese and Chinese have no spaces, so each character is a word. A lone dash is none.
_WORD = re.compile(r"[\u3040-\u9fff]|\w[^\s\u3040-\u9fff]*")


def trimmed(text: str, *, opening: str = "", sentences: int | None = None, cut: bool) -> str:
    """Return a reply's first whole sentences. A fragment gives "", since it is no argument.

    Args:
        text: The reply, with its opening words and without its thoughts.
        opening: The words that the model was made to start with, which count as no sentence.
        sentences: How many sentences to keep, or None for all of them.
        cut: Whether the reply reached its token cap, so that its end is unfinished.
    """
    if not (sentences or cut):
        return text
    if not opening:
        text = _without_pleasantries(text, cut)
    ends = [end for end in sentence_ends(text) if end > len(opening)][:sentences]
    if ends and (cut or len(ends) == sentences):
        return text[: ends[-1]].strip()
    return text.strip() if not cut or len(text) - len(opening) >= MIN_RUN_ON_CHARACTERS else ""


def within_words(text: str, words: int | None) -> str:
    """Cut a text to a number of words, at the end of a sentence if that keeps half of them."""
    found = list(islice(_WORD.finditer(text), words + 1)) if words else []
    if not words or len(found) <= words:
        return text
    half, most = found[words // 2].start(), found[words - 1].end()
    ends = [end for end in sentence_ends(text) if half <= end <= found[words].start()]
    return text[: ends[-1]] if ends else f"{text[:most]}…"


def _without_pleasantries(text: str, cut: bool) -> str:
    start = 0
    while found := _PLEASANTRY.match(text, start):
        start = found.end()
    # A finished reply such as "Harmful!" is all that the model has to say.
    return text[start:] if cut or start < len(text) else text
