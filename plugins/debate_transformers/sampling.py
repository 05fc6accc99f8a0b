"""Choosing the next token of many replies at once, with array operations alone."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import RepetitionPenaltyLogitsProcessor

from debate_transformers.writing import UNWRITTEN, Style, Writer

TOP_K = 50
# A sentence's end shows once a token or two follow its stop.
TOKENS_AFTER_PUNCTUATION = 2

_ROW = np.dtype(
    [
        ("start", int),  # Where its prompt starts on the tape.
        ("reply", int),  # Where its reply starts.
        ("written", int),
        ("limit", int),
        ("words_in_a_row", int),
        ("watches", bool),
        ("temperature", np.float32),
    ]
)


class Writers:
    """The replies of a batch. Their tapes lie end to end, so that a step writes to all of them."""

    def __init__(self, style: Style) -> None:
        self.writers: list[Writer] = []
        self._style = style
        self._rows = np.zeros(0, _ROW)
        self._words: NDArray[np.int8] = np.zeros(0, np.int8)
        """For each token: 1 if it is only letters or digits, -1 if not, and 0 until it is met."""

    @property
    def last_tokens(self) -> NDArray[np.int64]:
        """Each row's newest token, which the model has yet to read."""
        tokens: NDArray[np.int64] = self._tape[self._rows["reply"] + self._rows["written"] - 1]
        return tokens

    def add(self, writers: list[Writer]) -> None:
        new = [(0, 0, 0, w.limit, 0, True, w.request.temperature) for w in writers]
        self.writers += writers
        self._rows = np.append(self._rows, np.array(new, _ROW))
        self._tape = np.concatenate([writer.tape for writer in self.writers])
        self._draws = np.concatenate([writer.draws for writer in self.writers])
        start = 0
        for row, writer in zip(self._rows, self.writers, strict=True):
            row["start"], row["reply"] = start, start + len(writer.prompt)
            writer.tape = self._tape[start : start + len(writer.tape)]
            start += len(writer.tape)

    def keep(self, rows: list[int]) -> None:
        self.writers, self._rows = [self.writers[row] for row in rows], self._rows[rows]

    def write(self, logits: Tensor) -> list[int]:
        """Add a token to each reply from logits [rows, vocabulary]. Return the finished rows."""
        rows = self._rows
        places = rows["reply"] + rows["written"]
        dictated = self._tape[places]
        tokens = np.where(dictated == UNWRITTEN, self._choose(logits, places), dictated)
        self._tape[places] = tokens
        rows["written"] += 1
        is_word = self._is_word(tokens, logits.shape[-1])
        rows["words_in_a_row"] = (rows["words_in_a_row"] + 1) * is_word
        due = (
            np.isin(tokens, list(self._style.end_ids))
            | (rows["written"] >= rows["limit"])
            | (rows["watches"] & (rows["words_in_a_row"] <= TOKENS_AFTER_PUNCTUATION))
        )
        return [row for row in np.flatnonzero(due).tolist() if self._has_finished(row)]

    def _has_finished(self, number: int) -> bool:
        row, writer = self._rows[number], self.writers[number]
        writer.review(int(row["written"]))
        row["limit"], row["watches"] = writer.limit, writer.watches_punctuation
        return writer.finished

    def _choose(self, logits: Any, places: NDArray[np.int64]) -> NDArray[np.int64]:
        rows = self._rows
        if self._style.repetition_penalty != 1:
            # Shorter rows repeat their last token, which is penalised only once.
            columns = rows["start"][:, None] + np.arange((places - rows["start"]).max())
            seen: Any = torch.from_numpy(self._tape[np.minimum(columns, places[:, None] - 1)])
            penalty = RepetitionPenaltyLogitsProcessor(float(self._style.repetition_penalty))
            logits = penalty(seen.to(logits.device), logits.float())
        tokens: NDArray[np.int64] = logits.argmax(-1).cpu().numpy()
        if len(sampled := np.flatnonzero(rows["temperature"])):
            top = logits[sampled].float().topk(min(TOP_K, logits.shape[-1]))
            scaled = top.values.cpu() / torch.from_numpy(rows["temperature"][sampled, None])
            below = scaled.softmax(-1).cumsum(-1).numpy() < self._draws[places[sampled], None]
            ranks = below[:, :-1].sum(-1)
            tokens[sampled] = top.indices.cpu().numpy()[np.arange(len(sampled)), ranks]
        return tokens

    def _is_word(self, tokens: NDArray[np.int64], vocabulary: int) -> NDArray[np.bool]:
        if len(self._words) < vocabulary:
            self._words = np.zeros(vocabulary, np.int8)
        for token in set(tokens[self._words[tokens] == 0].tolist()):
            self._words[token] = 1 if self._style.tokenizer.decode(token).strip().isalnum() else -1
        return np.asarray(self._words[tokens] == 1)
