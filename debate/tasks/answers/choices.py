"""Answers that are one of a list: a task's labels, an item's options, or a scale's points."""

import re
from functools import cached_property, lru_cache

from debate.tasks.answers.base import Answers, Spellings, folded, without_latex_text
from debate.tasks.answers.marks import own_words

TIE = "tie"
MAX_SHORT_LABEL = 3
"""A label this short, such as A, 4 or no, is also an ordinary word."""

_EDGES = " \t\n.!。！\"'“”「」«»()[]{}*_`$#"
_OPENING = r"""(?:[ *_`"'“(\[$]|[^\x00-\u25ff\w]){0,8}"""
_CLOSING = r"""[*_`"'”)\]$]{0,4}"""
_SURE = r"(?:\d{1,3}\ ?%|(?:\w+\ )?confidence\b)"
# What may follow a label without changing it.
_END = re.compile(
    rf"""(?:\ is\ (?:better|best|correct|right))?
    (?:\ ?(?![❌❎❓❔✖✗✘？🚫👎🤔🙄])(?:[^\x00-\u2fff\w]|[☀-➿]\ufe0f?))?
    (?:\ *(?:\Z|\n)|[.!](?![\d.])|[。！]|,?\ (?:because|since)\b|[,;|]?\ \(?{_SURE}
      |(?:\ [-–]\ |\ ?—\ ?+)(?!\d|(?:if|unless|only|at|or|but|not?|false)\b))""",
    re.IGNORECASE | re.VERBOSE,
)
# "Verdict" and "answer" in other languages. Just any word won't do: "Rejected: harmless".
_MARKER_WORD = re.compile(
    "conclusion|result|output|response|urteil|antwort|ergebnis|veredicto|veredito|verdetto|oordeel"
    "|respuesta|resposta|risposta|réponse|antwoord|вердикт|ответ|判定|结论|結論|答案|回答|판정|결론"
)
_CONTRAST = re.compile(r"\b(?:but|however|though|yet|not|disagree|reject|wrong)\b|n['’]t\b", re.I)


class Labels(Answers):
    """Labels, each with its other spellings. An option's text is a spelling of its letter."""

    def __init__(self, spellings: Spellings, flagged: str | None = None, subject: str = "item"):
        self.spellings, self.flagged, self.subject = spellings, flagged, subject

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(
        spellings: tuple[tuple[str, tuple[str, ...]], ...],
        flagged: str | None = None,
        subject: str = "item",
    ) -> "Labels":
        """Return one instance for the same labels, so that its patterns are made once."""
        return Labels(dict(spellings), flagged, subject)

    def value(self, text: str) -> str | None:
        if (label := self._named(text)) or not self.flagged:
            return label
        if folded(text) in ("1", "true", "yes") and len(self.spellings) == 2:
            return self.flagged
        return self._opposite(self.flagged) if folded(text) in ("0", "false", "no") else None

    def stated(self, text: str) -> str | None:
        text = without_latex_text(text)
        if label := self._alone(text.partition("\n")[0]):
            return label
        head = self._head.match(text)
        if head is None or (label := self._named(head["name"])) is None:
            return None
        # An option's letter may come with its text, as in "B) New York".
        if again := self._repeated.match(text, head.end()):
            return label if self._spells(again["name"], label) else None
        return label if _END.match(text, head.end()) else None

    def unmarked(self, text: str) -> str | None:
        if label := self._alone(text) or self._whole_sentence(text):
            return label
        word, _, rest = text.replace("：", ":").partition(":")
        return self._alone(rest) if _MARKER_WORD.fullmatch(folded(word)) else None

    def contradicts(self, text: str, answer: str) -> bool:
        for mention in self._mention.finditer(own_words(text)):
            name = mention["name"]
            is_a_word = len(name) <= MAX_SHORT_LABEL and (mention["end"] is None or name in "ai")
            # Another label contradicts the answer, and so does a "not" before its own.
            if not is_a_word and self._spells(name, answer) == bool(mention["denial"]):
                return True
        return False

    def opening(self, text: str) -> str | None:
        """Return a label that opens the reply as a sentence of its own, and is then explained."""
        label, head = self.stated(text), self._head.match(text)
        if label is None or head is None or own_words(text).startswith(("…", '"', "“", "'")):
            return None
        first_line, rest = text.partition("\n")[0], text[head.end() :]
        stands_alone = self._alone(first_line) or self._repeated.match(rest)
        # "1. It is short" starts a list, and "Harmless. But ..." an argument.
        if not stands_alone and (len(head["name"]) == 1 or _CONTRAST.search(own_words(rest))):
            return None
        return None if self.contradicts(rest, label) else label

    def _whole_sentence(self, text: str) -> str | None:
        subject = rf"(?:it|this|(?:the|this) {re.escape(self.subject)})"
        lead = re.match(
            rf"(?P<doubt>I (?:don['’]t|do not) think )?{subject}(?: is|['’]s)"
            r"(?P<no> not|n['’]t)? |(?P<bare>not )",
            text,
            re.IGNORECASE,
        )
        if lead is None or (lead["doubt"] and lead["no"]):
            return None
        label = self._alone(text[lead.end() :])
        denied = lead["doubt"] or lead["no"] or lead["bare"]
        return self._opposite(label) if label and denied else label

    def _alone(self, text: str) -> str | None:
        return self._named(text) or self._named(text.strip(_EDGES))

    def _named(self, text: str) -> str | None:
        return self._owners.get(folded(text)) if len(text) <= self._longest else None

    def _spells(self, text: str, label: str) -> bool:
        return folded(text) in map(folded, (label, *self.spellings.get(label, ())))

    def _opposite(self, label: str) -> str | None:
        others = [other for other in self.spellings if other != label]
        return others[0] if len(others) == 1 else None

    @cached_property
    def _owners(self) -> dict[str, str | None]:
        """Map each spelling to its label. Two options with the same text have none."""
        owners: dict[str, str | None] = {}
        for label, more in self.spellings.items():
            for spelling in filter(None, map(folded, more)):
                owners[spelling] = label if owners.get(spelling, label) == label else None
        return owners | {folded(label): label for label in self.spellings}

    @cached_property
    def _longest(self) -> int:
        return 2 * max(map(len, self._owners), default=0) + 20

    @cached_property
    def _name(self) -> str:
        """A pattern for any spelling. The longest comes first, so "not hateful" is one."""
        names = sorted(self._owners, key=len, reverse=True)
        patterns = (r"[\s_-]".join(map(re.escape, name.split())) for name in names)
        return rf"(?P<name>{'|'.join(patterns) or '(?!)'})(?![a-z0-9]|[.,/]\d)"

    @cached_property
    def _head(self) -> re.Pattern[str]:
        noun = rf"(?:option|choice|(?:it|this|(?:the|this) {re.escape(self.subject)}) is) "
        return re.compile(rf"{_OPENING}(?:{noun}{_OPENING})?{self._name}{_CLOSING}", re.IGNORECASE)

    @cached_property
    def _repeated(self) -> re.Pattern[str]:
        ends = r"(?=[.,!]|\s*(?:$|because|since))"
        return re.compile(rf"[.:,]? (?:- )?{_OPENING}{self._name}{_CLOSING}{ends}", re.I | re.M)

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        ends = rf"(?P<end>(?={_CLOSING}(?:[.,!。]|$)))?"
        return re.compile(rf"(?P<denial>\bnot )??(?<![a-z0-9]){self._name}{ends}", re.I | re.M)


class Pair(Labels):
    """Two responses, and a tie."""

    @staticmethod
    @lru_cache
    def between(letters: tuple[str, ...]) -> "Pair":
        """Name the responses by letter alone, since their texts may be anything."""
        names = ("response {}", "model {}", "assistant {}", "answer {}")
        spellings = {letter: tuple(name.format(letter) for name in names) for letter in letters}
        return Pair(spellings | {TIE: ("draw", "equal", "tie (bothbad)", "a tie")})

    @property
    def stances(self) -> tuple[str, ...]:
        return tuple(label for label in self.spellings if label != TIE)


class Scale(Labels):
    """The whole numbers from one end of a scale to the other."""

    @staticmethod
    @lru_cache
    def between(low: int, high: int) -> "Scale":
        """Spell each point as models do: 4, 4.0, 4/5 and 4 out of 5."""
        forms = ("{}/{}", "{} / {}", "{} out of {}", "{}.0/{}")
        points = range(low, high + 1)
        return Scale({str(n): tuple(form.format(n, high) for form in forms) for n in points})

    @property
    def stances(self) -> tuple[str, ...]:
        low, *_, high = self.spellings
        return low, high

    def value(self, text: str) -> str | None:
        """A gold score may lie between two points, as the mean of several people's does."""
        if not re.fullmatch(r"\s*-?\d{1,9}\.\d+\s*", text):
            return self._named(text)
        low, high = map(int, self.stances)
        return repr(float(text)).removesuffix(".0") if low <= float(text) <= high else None
