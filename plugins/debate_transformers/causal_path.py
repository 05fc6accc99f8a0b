"""The fast path for decoder-only models: no token is read twice, and no finished row is run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from debate import Reply, Request, stop_if_abandoned
from debate_transformers.local_model import LocalModel
from debate_transformers.passes import by_length
from debate_transformers.prefixes import Keys, PrefixCache, common_length
from debate_transformers.scoring import scored_reply, stems
from debate_transformers.state_batch import StateBatch
from debate_transformers.vision import SeenImage, Vision, encoder_outputs

MIN_SHARED_TOKENS = 8


@dataclass(eq=False)
class Prompt:
    """A request's tokens, and how far the model has read them."""

    request: Request
    ids: list[int]
    keys: Keys
    images: dict[int, SeenImage]
    """By the position of each one's first token."""
    state: Tensor
    logits: Tensor = field(default_factory=Tensor)
    """After each of the last few tokens read."""

    @property
    def read(self) -> int:
        return self.state.shape[-2]


class CausalPath:
    def __init__(self, model: LocalModel, blank_state: Tensor, cache_bytes: int) -> None:
        """`blank_state` has the shape of the model's attention state, with no tokens."""
        self._model = model
        self._blank = blank_state
        self.vision = Vision(model)
        self.prefixes = PrefixCache(cache_bytes)

    def prepare(self, request: Request) -> Prompt:
        prompter = self._model.prompter
        images = iter(request.images)
        placeholder = prompter.tokenizer.convert_tokens_to_ids(prompter.image_token)
        ids: list[int] = []
        keys: list[int] = []
        spans = {}
        for token in prompter.ids(prompter.text(request)):
            if token == placeholder and (image := next(images, None)):
                seen = spans[len(ids)] = self.vision.see(image)
                ids += seen.ids
                keys += [-1 - int(image.sha256[:15], 16)] * len(seen.ids)
            else:
                ids.append(token)
                keys.append(token)
        self._model.check_length(len(ids))
        return Prompt(request, ids, np.array(keys, np.int64), spans, self._blank)

    def answer(self, prompts: list[Prompt]) -> Iterator[tuple[int, Reply]]:
        """Each prompt's number with its reply."""
        numbers = {prompt: number for number, prompt in enumerate(prompts)}
        # Looked up for all waves at once, before the first one pushes the others' prefixes out.
        self._recall(prompts)
        for wave in self._waves(prompts):
            self._recall(wave)
            self.prefixes.make_room(self._bytes_for(wave))
            self._prefill(wave)
            scored = self._score([prompt for prompt in wave if prompt.request.choices])
            written = self._write([prompt for prompt in wave if not prompt.request.choices])
            yield from ((numbers[prompt], reply) for prompt, reply in (*scored, *written))

    def extend(self, targets: list[tuple[Prompt, int]], keep: int = 1) -> None:
        """Read each prompt up to a position, keeping the logits of its last `keep` tokens."""
        unread = [(end - prompt.read, (prompt, end)) for prompt, end in targets]
        for group in by_length(unread, self._blank.device):
            stop_if_abandoned()
            tokens = [prompt.ids[prompt.read : end] for prompt, end in group]
            images = [
                image
                for prompt, end in group
                for position, image in prompt.images.items()
                if prompt.read <= position < end
            ]
            batch = StateBatch([prompt.state for prompt, _ in group], max(map(len, tokens)))
            inputs = batch.inputs(tokens, self._model.pad_id) | encoder_outputs(images)
            logits = self._model.network(**inputs, logits_to_keep=keep).logits
            for row, (prompt, _) in enumerate(group):
                prompt.state, prompt.logits = batch.state(row), logits[row]

    def _recall(self, prompts: list[Prompt]) -> None:
        for prompt in prompts:
            # The last token is always read, for its logits.
            state = self.prefixes.longest(prompt.keys[:-1])
            if state is not None and state.shape[-2] > prompt.read:
                prompt.state = state

    def _waves(self, prompts: list[Prompt]) -> Iterator[list[Prompt]]:
        """Prompts of like length, as many as fit in the memory for attention states."""
        wave: list[Prompt] = []
        for prompt in sorted(prompts, key=lambda prompt: len(prompt.ids)):
            if wave and self._bytes_for([*wave, prompt]) > self.prefixes.max_bytes:
                yield wave
                wave = []
            wave.append(prompt)
        if wave:
            yield wave

    def _bytes_for(self, wave: list[Prompt]) -> int:
        layers, pair, heads, _, width = self._blank.shape
        room = max(0 if prompt.request.choices else prompt.request.max_tokens for prompt in wave)
        tokens = len(wave) * (max(len(prompt.ids) for prompt in wave) + room)
        return tokens * layers * pair * heads * width * self._blank.element_size()

    def _prefill(self, prompts: list[Prompt]) -> None:
        """Read each start that prompts share once, then what is left of each."""
        while groups := _sharing_a_start(prompts):
            self.extend([(group[0], _shared_length(group)) for group in groups])
            for leader, *others in groups:
                for prompt in others:
                    prompt.state = leader.state
        self.extend([(prompt, len(prompt.ids)) for prompt in prompts])

    def _score(self, prompts: list[Prompt]) -> Iterator[tuple[Prompt, Reply]]:
        # In slices, since every stem holds a copy of its prompt's state.
        for group in by_length([(len(p.ids) // 2, p) for p in prompts], self._blank.device):
            spellings = {p: self._model.prompter.choices(p.request) for p in group}
            branches = {
                p: {stem: replace(p, ids=[*p.ids, *stem]) for stem in stems(spellings[p])}
                for p in group
            }
            longer = [b for each in branches.values() for stem, b in each.items() if stem]
            keep = max((len(branch.ids) - branch.read for branch in longer), default=1)
            self.extend([(branch, len(branch.ids)) for branch in longer], keep)
            for prompt in group:
                logits = {
                    stem: torch.cat([prompt.logits, b.logits[len(b.logits) - len(stem) :]])
                    for stem, b in branches[prompt].items()
                }
                self.prefixes.add(prompt.keys, prompt.state)
                prompt.state = self._blank
                yield prompt, scored_reply(spellings[prompt], logits, len(prompt.ids))

    def _write(self, prompts: list[Prompt]) -> Iterator[tuple[Prompt, Reply]]:
        if not prompts:
            return
        rows = [(prompt, self._model.writer(prompt.request, prompt.ids)) for prompt in prompts]
        batch = StateBatch([p.state for p in prompts], max(w.max_tokens for _, w in rows))
        logits = torch.cat([prompt.logits for prompt in prompts])  # [rows, vocabulary]
        for prompt in prompts:
            prompt.state = self._blank
        while True:
            stop_if_abandoned()
            likeliest = logits.argmax(-1).tolist()
            for row in reversed(range(len(rows))):
                prompt, writer = rows[row]
                writer.write(logits[row], likeliest[row])
                if writer.finished:
                    keys = np.append(prompt.keys, np.array(writer.tokens[:-1], np.int64))
                    self.prefixes.add(keys, batch.state(row))
                    yield prompt, writer.reply(len(prompt.ids))
                    batch.drop(row)
                    rows[row] = rows[-1]
                    rows.pop()
            if not rows:
                return
            inputs = batch.inputs([writer.tokens[-1:] for _, writer in rows], self._model.pad_id)
            logits = self._model.network(**inputs, logits_to_keep=1).logits[:, -1]


def _sharing_a_start(prompts: list[Prompt]) -> list[list[Prompt]]:
    groups = defaultdict(list)
    for prompt in prompts:
        if (end := prompt.read + MIN_SHARED_TOKENS) < len(prompt.keys):
            groups[prompt.keys[:end].tobytes()].append(prompt)
    return [group for group in groups.values() if len(group) > 1]


def _shared_length(group: list[Prompt]) -> int:
    return min(common_length(group[0].keys, prompt.keys[:-1]) for prompt in group)
