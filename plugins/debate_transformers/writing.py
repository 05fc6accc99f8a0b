"""One reply as it is written: its thought, its words, and when it ends."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from debate import Reply, Request, sentence_ends
from debate_transformers.thought import MARK_TOKENS, MARKS, MAX_THOUGHT_TOKENS, left_open, opened_by

UNWRITTEN = -1


class Style:
    """What all of one model's replies have in common."""

    def __init__(
        self, tokenizer: Any, end_ids: set[int], repetition_penalty: float, context: int
    ) -> None:
        self.tokenizer = tokenizer
        self.end_ids = end_ids
        self.repetition_penalty = repetition_penalty
        self.context = context
        # The marks of a thought in mid-reply stay, so that the toolkit can remove that thought.
        marks = {*MARKS, *MARKS.values()}
        added = tokenizer.added_tokens_decoder.items()
        self._silent = end_ids | {n for n, t in added if t.special and t.content not in marks}

    def words(self, tokens: list[int]) -> str:
        """Decode tokens, leaving out the control tokens."""
        return str(self.tokenizer.decode([token for token in tokens if token not in self._silent]))


class Writer:
    """Follows one reply. `Writers` fills its `tape`, and calls `review` when it may have ended."""

    def __init__(self, request: Request, prompt: list[int], style: Style) -> None:
        self.request = request
        self.prompt = prompt
        self.tokens: list[int] = []
        """What had been written at the last review, thought included."""
        self.finished = False
        self._style = style
        self._stopped = False
        self._room = style.context - len(prompt)
        self._closing_mark = left_open(style.tokenizer.decode(prompt[-MARK_TOKENS:]))
        self._thought_tokens = 0
        most = min(self._room, MAX_THOUGHT_TOKENS + MARK_TOKENS + request.max_tokens)
        self.tape: NDArray[np.int64] = np.concatenate([prompt, np.full(most, UNWRITTEN)])
        """The prompt's tokens, then a place for each that may follow."""
        # Its own random numbers keep the rest of its batch from changing a sample.
        self.draws = np.random.default_rng(request.seed % 2**64).random(len(self.tape), np.float32)

    @property
    def limit(self) -> int:
        """How many tokens it may have written when its thought, or else its reply, must end."""
        if self._closing_mark:
            spare = max(self._room - self.request.max_tokens - MARK_TOKENS, self._room // 2)
            return min(MAX_THOUGHT_TOKENS, spare)
        return min(self._thought_tokens + self.request.max_tokens, self._room)

    @property
    def watches_punctuation(self) -> bool:
        """Whether a sentence's end or a thought's mark would change anything."""
        return bool(self.request.sentences or self._closing_mark) or len(self.tokens) < MARK_TOKENS

    def review(self, written: int) -> None:
        """Look at the first `written` tokens of the reply, and decide whether it goes on."""
        self.tokens = self.tape[len(self.prompt) :][:written].tolist()
        if written <= MARK_TOKENS and not (self._thought_tokens or self.request.prefill):
            self._closing_mark = self._closing_mark or opened_by(self._recent())
        if self._closing_mark:
            self._review_thought()
        elif written > self._thought_tokens:
            self._stopped = self.tokens[-1] in self._style.end_ids or self._has_its_sentences()
        self.finished = self._stopped or written >= self.limit

    def reply(self, input_tokens: int) -> Reply:
        said = len(self.tokens) - self._thought_tokens
        note = None
        if said < self.request.max_tokens and not self._stopped:
            note = f"A reply was cut at the context of {self._style.context:,} tokens."
        return Reply(
            text=self._text(),
            finish="stop" if self._stopped else "length",
            input_tokens=input_tokens,
            output_tokens=len(self.tokens),
            thought_tokens=self._thought_tokens,
            note=note,
        )

    def _review_thought(self) -> None:
        written = len(self.tokens)
        if self._closing_mark in self._recent():
            self._closing_mark, self._thought_tokens = "", written
        elif written >= self.limit or self.tokens[-1] in self._style.end_ids:
            # The closing mark is put in the last token's place, so that the model must answer.
            mark = self._style.tokenizer.encode(self._closing_mark, add_special_tokens=False)
            places = self.tape[len(self.prompt) + written - 1 :][: len(mark)]
            places[:] = mark[: len(places)]
            self._closing_mark, self._thought_tokens = "", written - 1 + len(places)

    def _recent(self) -> str:
        return str(self._style.tokenizer.decode(self.tokens[-MARK_TOKENS:]))

    def _text(self) -> str:
        said = self.tokens[self._thought_tokens :]
        if not self.request.prefill:
            return self._style.words(said).lstrip()
        # Some tokenizers drop the space before the first word unless something precedes it.
        lead = self.prompt[-4:]
        return self._style.words(lead + said)[len(self._style.words(lead)) :]

    def _has_its_sentences(self) -> bool:
        if not self.request.sentences:
            return False
        text = self.request.prefill + self._text()
        # A stop counts once something follows it: "3." may yet become "3.5".
        ends = (len(self.request.prefill) < end < len(text) for end in sentence_ends(text))
        return sum(ends) >= self.request.sentences
