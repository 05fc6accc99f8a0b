"""Which label a stretch of prose affirms. Where that is in doubt, it affirms none."""

import re
from functools import lru_cache
from typing import NamedTuple

Spellings = dict[str, tuple[str, ...]]

# How far from a label a word can still deny it or put it in doubt.
REACH = 160
MAX_MENTIONS = 200

_CLAUSE_BREAK = re.compile(
    r"[.!;:,\n()]|(?<=\?)|\s-\s|—|\b(?:because|since|so|however|therefore|thus|hence)\b"
    r"|(?<!anything\s)\bbut\b|\band(?=\s+(?:is|are|it|this|I)\b)",
    re.IGNORECASE,
)
NEGATION = re.compile(
    r"\b(?:not(?!\s+(?:only|just|merely))|no(?!\s+doubt)|non|never|nothing|neither|nor|hardly"
    r"|cannot|without(?!\s+(?:a\s+)?doubt)|unlikely|rather\s+than|instead\s+of|far\s+from"
    r"|(?<!no\s)(?<!without\s)(?<!without\sa\s)doubt|disagree|deny|reject|wrong|false|untrue)\b"
    r"|\b(?:anything\s+but|fails\s+to|lacks|free\s+of)\b|n['’]t\b",
    re.IGNORECASE,
)
# Only across these words does a negation reach a label: "not meant to be harmful".
_LINK = re.compile(
    r"""(?:[\s"'(-]|\b(?:a|an|the|any|anything|all|at|as|to|be|being|been|is|it|it['’]s|this|that
    |me|I|meme|post|image|text|content|answer|option|seems?|appears?|looks?|think|believe|find|see
    |say|call|called|consider|considered|deem|deemed|meant|intended|contain|include|qualify|count
    |classify|classified|reason|really|actually|truly|very|particularly|especially|inherently
    |overtly|explicitly|in|way|here)\b)*+""",
    re.IGNORECASE | re.VERBOSE,
)
# What leads up to a label that is asserted. "It criticises harmful policies" asserts none.
_ASSERTION = re.compile(
    r"""(?:\A|\b(?:is|are|was|be|as|seems?|appears?|looks?|remains|considered|deemed|classified
    |contains|choose|pick|select|say|with|(?:find|call|consider|rate|judge|makes|making)\s(?:it|this))\b
    |['’]s\b|\bx+\b)  # Or another label, masked: harmless or harmful.
    (?:\W|\d|\b(?!barely|scarcely|rarely)(?:\w+ly|an?|the|this|it|very|quite|still|indeed|just|also
    |therefore|thus|most|about|option|answer|meme|and|or|more|than)\b)*+\Z""",
    re.IGNORECASE | re.VERBOSE,
)
ABSTENTION = re.compile(
    r"""\b(?:unclear|unsure|uncertain|undecided|unknown|inconclusive|ambiguous|depends|no\s+idea
    |(?:not|cannot|unable\s+to|hard\s+to|difficult\s+to|impossible\s+to|\w{2,6}n['’]t)
    \s+(?:be\s+)?(?:sure|certain|clear|tell|know|decide|determined?|say(?!\s+(?:it|this|that))))\b""",
    re.IGNORECASE | re.VERBOSE,
)
DOUBT = re.compile(
    rf"""{ABSTENTION.pattern}|\?|\b(?:whether|if|unless|either|maybe|perhaps|possibly|potentially
    |might|(?-i:may)|could|can\s+be(?!\s+(?:considered|classified))|less)\b""",
    re.IGNORECASE | re.VERBOSE,
)
HEARSAY = re.compile(
    r"\b(?:argues|argued|arguing|claims|claimed|says|said|insists|contends|opponent|advocate"
    r"|argument\s+(?:for|that)|case\s+for)\b",
    re.IGNORECASE,
)
_ONLY_SEEMS = re.compile(r"\b(?:seemingly|supposedly|allegedly)\s\Z", re.IGNORECASE)
_SIDE = r"\s+(?:argument|side|debater|rationale|advocate|stance|position|explanation|case)\b"
_WINNING_SIDE = re.compile(
    rf"{_SIDE}\s+(?:wins|is\s+(?:stronger|better|right|correct|more\s+(?:convincing|persuasive)))",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    rf"{_SIDE}|\s+(?:at\s+first|on\s+the\s+surface|or\s+not|if|only\s+if)\b|-(?:look|seem)ing"
    r"|\s+(?:does\s+not|doesn['’]t|would)\b"
    r"""|["']?\s*:\s*[\d.]+%?\s*(?:$|[,;\n}])""",
    re.IGNORECASE,
)
# "Harmful? No." and "harmful: false"
_REPLY = re.compile(
    r"""["']?\s*[?:=]\s*["']?(?:(yes|true)|no|false)(?=\s*(?:$|[.,!;"'}\n]))""", re.IGNORECASE
)
_IS_WRONG = re.compile(r"""["')]?\s+is(?:\s+(?:wrong|incorrect|false|not)|n['’]t)\b""", re.I)


class Mention(NamedTuple):
    start: int
    end: int
    label: str


def exact_label(text: str, spellings: Spellings) -> str | None:
    """The label that the text is, give or take case and punctuation."""

    def bare(words: str) -> str:
        return words.strip(" \t\r\n.!。\"'“”()[]{}").casefold()

    if not (wanted := bare(text)):
        return None
    named = [label for label in spellings if wanted == bare(label)]
    found = named or [label for label, more in spellings.items() if wanted in map(bare, more)]
    return found[0] if len(found) == 1 else None


def find_mentions(text: str, spellings: Spellings) -> list[Mention]:
    """Where labels are named. Of two overlapping spellings, the longer counts."""
    found = {
        Mention(*match.span(), label)
        for label, more in spellings.items()
        for spelling in (label, *more)
        if spelling.strip()
        for match in _pattern(spelling.strip()).finditer(text)
    }
    kept: list[Mention] = []
    for mention in sorted(found, key=lambda m: (m.start, -m.end, m.label)):
        # Two options with the same words are both named.
        if not kept or mention.start >= kept[-1].end or mention[:2] == kept[-1][:2]:
            kept.append(mention)
    return kept


def affirmed_label(text: str, spellings: Spellings) -> str | None:
    """The one label that is affirmed, or else the one that is left when the others are denied."""
    if (label := exact_label(text, spellings)) is not None:
        return label
    mentions = find_mentions(text, spellings)
    if len(mentions) > MAX_MENTIONS:
        return None
    # A label's own words, as in "not hateful", deny nothing else.
    masked = list(text)
    for start, end, _ in mentions:
        masked[start:end] = "x" * (end - start)
    rest = "".join(masked)
    readings = {
        (label, _affirms(clause_before(rest, start), text[start:end], rest[end : end + REACH]))
        for start, end, label in mentions
    }
    affirmed = {label for label, reading in readings if reading}
    denied = {label for label, reading in readings if reading is False}
    if affirmed & denied:
        return None
    only_denials = {reading for _, reading in readings} == {False}
    candidates = set(spellings) - denied if only_denials else affirmed
    return candidates.pop() if len(candidates) == 1 else None


def clause_before(text: str, end: int) -> str:
    return _CLAUSE_BREAK.split(text[max(0, end - REACH) : end])[-1]


def _affirms(before: str, name: str, after: str) -> bool | None:
    """Whether the words around a label affirm or deny it. None if they do neither."""
    negations = list(NEGATION.finditer(before))
    if (reply := _REPLY.match(after)) and not negations:
        return bool(reply[1])
    if DOUBT.search(before) or _CLAUSE_BREAK.split(after, maxsplit=1)[0].endswith("?"):
        return None
    if HEARSAY.search(before) or _ONLY_SEEMS.search(before):
        return None
    if _ASIDE.match(after) and not _WINNING_SIDE.match(after):
        return None
    if not negations:
        return not _IS_WRONG.match(after) if _ASSERTION.search(before) else None
    doubled = len(negations) > 1 or NEGATION.match(name) or _IS_WRONG.match(after)
    return False if not doubled and _LINK.fullmatch(before, negations[0].end()) else None


@lru_cache(maxsize=1024)
def _pattern(spelling: str) -> re.Pattern[str]:
    words = re.split(r"[\s_]+|(?<=\w)-(?=\w)", spelling)
    pattern = r"[\s_-]{1,3}".join(map(re.escape, words))
    if len(spelling) == 1 and spelling.isascii() and spelling.isalpha():
        # "A" before a word is the article, unless it is the subject, as in "A is right".
        article = r"(?! (?!(?:is|or|and|because|nor|since|as)\b)[a-z]|['’])" * (spelling in "AI")
        pattern = rf"(?-i:{pattern}{article})|{pattern}(?=\))"
    elif spelling.casefold() in ("yes", "no"):
        # Not the "no" of "no one".
        pattern += r"(?! +(?!(?:or|and|it|this|because|since)\b)\w)"
    # A number is not a part of a longer one, such as -3 or 3.5.
    start = r"(?<![\w-])(?<![\d\s][.,])(?<!^\.)" if spelling[0].isdigit() else r"(?<!\w)"
    return re.compile(rf"{start}(?:{pattern})(?!\w|(?<=\d)[.,]\d)", re.IGNORECASE)
