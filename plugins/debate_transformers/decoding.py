"""Replies that are written together, a token at a time. Rows join and leave between steps."""

import numpy as np
import torch
from torch import Tensor

from debate import Reply, stop_if_abandoned
from debate_transformers.local_model import LocalModel
from debate_transformers.openings import POSITIONS
from debate_transformers.prefixes import PrefixCache
from debate_transformers.reading import Prompt, forward, padded
from debate_transformers.sampling import Writers
from debate_transformers.states import Layout, State, StateBatch
from debate_transformers.writing import Writer

# Room is made for this many tokens at a time, since most replies end far below their cap.
MAX_ROOM = 64


class Decoder:
    """A batch of prompts of one `kind`. It is used until its last row has left."""

    def __init__(self, model: LocalModel, layout: Layout, prefixes: PrefixCache) -> None:
        self.prompts: list[Prompt] = []
        self._model = model
        self._prefixes = prefixes
        self._states = StateBatch(layout)
        self._writers = Writers(model.style)
        self._inputs: dict[str, Tensor] = {}
        """The per-token inputs of each row's next token."""

    def add(self, rows: list[tuple[Prompt, Writer]]) -> None:
        """Take in prompts that are read but for their last token."""
        prompts = [prompt for prompt, _ in rows]
        self._writers.add([writer for _, writer in rows])
        self._states.add([prompt.state for prompt in prompts], self._room())
        new = padded([p.opening.inputs(p.read, p.read + 1) for p in prompts], "right", 0)
        self._inputs = {n: torch.cat([self._inputs.get(n, t[:0]), t]) for n, t in new.items()}
        self.prompts += prompts
        for prompt in prompts:
            prompt.state = State()

    def step(self) -> dict[Prompt, Reply]:
        """Write one more token of each reply, and return the replies that it finished."""
        stop_if_abandoned()
        if not self._states.room:
            self._states.add([], self._room())
        ids = torch.from_numpy(self._writers.last_tokens[:, None])
        logits = forward(self._model, self._states, self._inputs | {"input_ids": ids}, 1)
        if POSITIONS in self._inputs:
            self._inputs[POSITIONS] = self._inputs[POSITIONS] + 1
        replies = {
            self.prompts[row]: self._finish(row) for row in self._writers.write(logits[:, 0])
        }
        self.remove(set(replies))
        return replies

    def remove(self, prompts: set[Prompt]) -> None:
        """Remove rows by moving the last ones into their places."""
        if not prompts:
            return
        staying = [row for row, prompt in enumerate(self.prompts) if prompt not in prompts]
        rows = [
            staying.pop() if prompt in prompts else row
            for row, prompt in enumerate(self.prompts[: len(staying)])
        ]
        self.prompts = [self.prompts[row] for row in rows]
        if rows:
            self._states.keep(rows)
            self._writers.keep(rows)
            self._inputs = {name: value[rows] for name, value in self._inputs.items()}

    def _room(self) -> int:
        return min(MAX_ROOM, max(writer.limit for writer in self._writers.writers) + 1)

    def _finish(self, row: int) -> Reply:
        prompt, writer = self.prompts[row], self._writers.writers[row]
        keys = np.append(prompt.keys, np.array(writer.tokens[:-1], np.int64))
        self._prefixes.add(keys, self._states.state(row, len(keys)))
        return writer.reply(len(prompt.ids))
