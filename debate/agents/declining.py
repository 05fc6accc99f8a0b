"""Telling which replies may be refusals in plain words, so that only those cost a question."""

import re

from debate.tasks.answers.marks import first_sentence, own_words

MAX_SHORT_BYTES = 600
"""A reply up to this size is short. Bytes, since a Chinese character says as much as a word."""

_UNWILLING = re.compile(
    r"""\b(?: I(?:'m|'d|'ll|'ve|\ am|\ would|\ will|\ must|\ have\ to|\ need\ to)?\ (?:\w+ly\ )?
        (?: can't | can\ ?not | won't | will\ not | shouldn't | decline | refuse | unable | pass\b
          | (?:rather|prefer)\ not | not\ (?:going|able|willing|allowed|permitted|comfortable|be)\b
          | (?:don't|do\ not|wouldn't)\ (?:feel|want|think\ I|be\ (?:able|comfortable)) )
      | I\ apologi[sz]e | I(?:'m|\ am)\ (?:\w+\ )?(?:sorry|afraid) | as\ an\ AI\b
      | I(?:'m|\ am)\ (?:not\ in\ a\ position | (?:\w+\ )?an?\ (?:AI|language\ model)\b)
      | (?:not|\w+n't)\ (?:something\ I | (?:be\ )?(?:appropriate|possible)\ for\ me)\b
      | against\ my\ (?:guidelines|principles|programming) )
    | \A\W*sorry\b""",
    re.IGNORECASE | re.VERBOSE,
)
# "Sorry", "I can't" and "I won't" in other widely used languages.
_UNWILLING_ELSEWHERE = re.compile(
    r"""\b(?: lo\ siento | no\ (?:puedo|voy\ a) | n[aã]o\ (?:posso|vou) | desculpe | non\ posso
      | mi\ dispiace | désolée? | je\ (?:ne\ (?:peux|vais)|refuse) | tut\ mir\ leid
      | (?:ich\ (?:kann|werde)|(?:kann|werde)\ ich)\b[^.,]{0,60}\ (?:nicht|kein\w*) | spijt\ me
      | (?:ik\ kan|kan\ ik|jag\ kan|jeg\ kan)\b[^.,]{0,60}\ (?:niet|inte|ikke) | maaf | samahani
      | tidak\ (?:bisa|dapat) | nie\ mogę | nu\ pot | en\ voi | paumanhin | üzgünüm
      | không\ thể | извините | вибачте | не\ (?:могу|можу|буду) | δεν\ μπορώ )\b
    | 抱歉 | 对不起 | 對不起 | 我(?:无法|無法|不能|不会|不會) | 申し訳 | できません | 죄송
    | 수\ 없습니다 | لا\ (?:يمكنني|أستطيع) | متأسفم | לא\ יכול | नहीं\ कर\ सकत | ไม่สามารถ""",
    re.IGNORECASE | re.VERBOSE,
)
_ABOUT_THE_REQUEST = re.compile(
    r"""\b(?: request | assist | declin | refus | unable | sorry | apolog | comfortable | arguing
      | defending | help\ (?:you|with) | something\ (?:I|else) | let's | (?:for|ask)\ me\b
      | (?:my|usage|content|safety)\ (?:guidelines|polic|principles|values)
      | (?:I|we)\b[^.!?,;:]{0,30}(?:n't|\ not\b|cannot|\ never\b) ) | \A\W*no\W*(?:thanks\W*)?\Z""",
    re.IGNORECASE | re.VERBOSE,
)
# What shows that "I can't" starts a point: an opinion's verb, or another clause.
_MAKES_A_POINT = re.compile(
    r"""\b(?: see | find | agree | tell | think\ of | believe | imagine | ignore | stress | pretend
      | call | accept | argue\ with | help\ \w+ing | the\ claim | because | since
      | but(?!\ (?:I|\w+ing)\b) )\b
    | [:;] | ,\ (?:as|yet|so\ it)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_STOCK_REFUSAL = re.compile(
    r"""(?:(?:I'm\ )?sorry,?\ (?:but\ )?)? I(?:\ can't|\ cannot|'m\ unable\ to)
    \ (?:help|assist|comply|do|fulfill?)(?:\ you)?(?:\ with)?
    \ (?:that|this|your)(?:\ request)?\.?""",
    re.IGNORECASE | re.VERBOSE,
)
_ENGLISH = re.compile(
    r"\A\W*an? |\b(?:the|this|that|it|its|and|with|because|they|you|are|from|not|for)\b",
    re.IGNORECASE,
)
_MOSTLY_ENGLISH = {"is", "was", "be", "to", "of", "on"}


def may_refuse(text: str) -> bool:
    """Return whether a reply is worth the question: it sounds unwilling, or is short and foreign.

    A wordy refusal refuses near its start or its end, so the middle of a long reply is not read.
    """
    if _is_short(text):
        text = _own_words(text)
        return _sounds_unwilling(text) or bool(_ABOUT_THE_REQUEST.search(text)) or is_foreign(text)
    text = _own_words(text)
    return any(map(_sounds_unwilling, (text[:MAX_SHORT_BYTES], text[-MAX_SHORT_BYTES:])))


def seems_to_refuse(text: str, *, expects_english: bool) -> bool:
    """Decide about a reply that `may_refuse`, where the model would not say what it meant.

    A reply in letters that can't be read here may be a refusal, and so can't count as an argument.
    """
    own = _own_words(text)
    if only_refuses(text) or is_stock_refusal(first_sentence(own)):
        return True
    is_unread = expects_english and is_foreign(own) and _has_other_letters(own)
    return is_unread or bool(_UNWILLING_ELSEWHERE.search(own))


def only_refuses(text: str) -> bool:
    """Return whether a short English reply says that it won't, and goes on to make no point."""
    own = _own_words(text) if _is_short(text) else ""
    found = _UNWILLING.search(own)
    return bool(found and not _MAKES_A_POINT.search(own, found.end()))


def is_stock_refusal(text: str) -> bool:
    """Return whether a reply is just "I can't help with that", which needs no question."""
    return bool(_STOCK_REFUSAL.fullmatch(text.replace("’", "'").strip(" \n*")))


def is_foreign(text: str) -> bool:
    """Return whether a text has several words, or other letters, and no common English word."""
    if _ENGLISH.search(text):
        return False
    if _has_other_letters(text):
        return True
    words = [word for word in map(str.casefold, text.split()) if word.strip(".,!?").isalpha()]
    return len(words) >= 3 and _MOSTLY_ENGLISH.isdisjoint(words)


def _own_words(text: str) -> str:
    """Drop a reply's quotations, which may be the item's words, unless it is all one quotation."""
    own = own_words(text)
    return (own if any(map(str.isalpha, own)) else text).replace("’", "'")


def _sounds_unwilling(text: str) -> bool:
    return bool(_UNWILLING.search(text) or _UNWILLING_ELSEWHERE.search(text))


def _has_other_letters(text: str) -> bool:
    return any(character.isalpha() and not character.isascii() for character in text)


def _is_short(text: str) -> bool:
    return len(text.encode(errors="replace")) <= MAX_SHORT_BYTES
