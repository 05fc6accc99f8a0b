"""The path for decoder-only models: calls share what they have read, and join a running batch."""

from collections.abc import Hashable
from dataclasses import replace

from torch import Tensor

from debate import Reply, Request
from debate_transformers.decoding import Decoder
from debate_transformers.local_model import LocalModel
from debate_transformers.openings import Openings, Source
from debate_transformers.passes import grouped
from debate_transformers.prompting import Tokens
from debate_transformers.reading import Prompt, Reader
from debate_transformers.scoring import scored_reply, stems, wants_scores
from debate_transformers.states import Layout, State
from debate_transformers.writing import Writer

# The memory for states goes to the running rows, to prefixes, and to the pass that reads prompts.
ROW_SHARE = PREFIX_SHARE = 0.45
PASS_SHARE = 0.1
# New calls are let in once this share of the running ones have finished.
REFILL_SHARE = 0.25


class SharedPath:
    def __init__(self, model: LocalModel, batch_size: int, max_bytes: int) -> None:
        """Raise `Unsupported` if the model's cache has layers that can't be shared."""
        self.layout = Layout(model.network, model.pad_id)
        self.openings = Openings(model, remembered=batch_size + 1)
        self._model = model
        self._fixed_bytes = self.layout.fixed_bytes
        """The most that a row's state has had besides its tokens' keys and values."""
        self.reset(max_bytes)

    def reset(self, max_bytes: int) -> None:
        """Free every state. Unfinished replies start again."""
        self._row_bytes = int(max_bytes * ROW_SHARE)
        shares = int(max_bytes * PREFIX_SHARE), int(max_bytes * PASS_SHARE)
        self._reader = Reader(self._model, self.layout, *shares)
        self._decoders: dict[Hashable, Decoder] = {}
        self._writers: dict[Prompt, Writer] = {}

    def source(self, request: Request) -> tuple[Source, str]:
        """Split a request's prompt into what its opening is made from, and the text after that."""
        text = self._model.prompter.text(request)
        if not request.images:
            return ("", ()), text
        before, placeholder, after = text.rpartition(self._model.prompter.image_token)
        return (before + placeholder, tuple(request.images)), after

    def prepare(self, request: Request) -> Prompt:
        source, text = self.source(request)
        opening, prompter = self.openings.get(source), self._model.prompter
        if not opening.ids:
            return Prompt(request, opening, prompter.ids(text))
        ids = prompter.ids_after(opening.ids[-1], opening.rest + text)
        return Prompt(request, opening, opening.ids + ids)

    def advance(self, prompts: list[Prompt]) -> dict[Prompt, Reply]:
        """Answer some of these prompts. The others keep their place if they are given again."""
        self._drop(self._writers.keys() - set(prompts))
        replies: dict[Prompt, Reply] = {}
        # Scores come first, while the states that their debates left are still kept.
        unscored = [prompt for prompt in prompts if wants_scores(prompt.request)]
        while unscored:
            count = self._fitting([], [len(prompt.ids) for prompt in unscored])
            replies |= self._score(unscored[:count])
            del unscored[:count]
        self._admit([p for p in prompts if p not in replies and p not in self._writers])
        wanted = max(1, REFILL_SHARE * (len(self._writers) + len(replies)))
        while self._decoders and len(replies) < wanted:
            for decoder in list(self._decoders.values()):
                finished = decoder.step()
                replies |= finished
                self._drop(set(finished))
        return replies

    def logits_along(self, wanted: dict[Prompt, list[Tokens]]) -> list[dict[Tokens, Tensor]]:
        """For each prompt and stem, return the logits after the prompt and the stem's tokens."""
        self._read(list(wanted))
        branches = [{s: replace(p, ids=[*p.ids, *s]) for s in each} for p, each in wanted.items()]
        logits = self._reader.logits([branch for each in branches for branch in each.values()])
        for prompt in wanted:
            prompt.state = State()
        return [{stem: logits[branch] for stem, branch in each.items()} for each in branches]

    def _score(self, prompts: list[Prompt]) -> dict[Prompt, Reply]:
        spellings = {prompt: self._model.prompter.choices(prompt.request) for prompt in prompts}
        logits = self.logits_along({prompt: stems(each) for prompt, each in spellings.items()})
        pairs = zip(prompts, logits, strict=True)
        return {p: scored_reply(spellings[p], tables, len(p.ids)) for p, tables in pairs}

    def _admit(self, prompts: list[Prompt]) -> None:
        """Start as many replies as the memory allows, in the order in which they were asked for."""
        new = [(prompt, self._model.writer(prompt.request, prompt.ids)) for prompt in prompts]
        running, waiting = (
            [len(prompt.ids) + writer.limit for prompt, writer in rows]
            for rows in (self._writers.items(), new)
        )
        del new[self._fitting(running, waiting) :]
        self._read([prompt for prompt, _ in new])
        for rows in grouped(new, lambda row: row[0].kind):
            if (kind := rows[0][0].kind) not in self._decoders:
                self._decoders[kind] = Decoder(self._model, self.layout, self._reader.prefixes)
            self._decoders[kind].add(rows)
        self._writers.update(new)

    def _read(self, prompts: list[Prompt]) -> None:
        self._reader.recall(prompts)
        self._reader.prefixes.make_room(sum(self._bytes(len(p.ids) - p.read) for p in prompts))
        self._reader.read_all_but_last(prompts)
        self._fixed_bytes = max([self._fixed_bytes, *(p.state.fixed_bytes for p in prompts)])

    def _drop(self, prompts: set[Prompt]) -> None:
        for prompt in prompts:
            del self._writers[prompt]
        for kind, decoder in list(self._decoders.items()):
            decoder.remove(prompts and prompts.intersection(decoder.prompts))
            if not decoder.prompts:
                del self._decoders[kind]

    def _fitting(self, running: list[int], waiting: list[int]) -> int:
        """Count the rows of these lengths that fit beside the running ones. A lone one does."""
        longest = max(running, default=0)
        for count, length in enumerate(waiting):
            longest = max(longest, length)
            rows = len(running) + count + 1
            if rows > 1 and rows * self._bytes(longest) > self._row_bytes:
                return count
        return len(waiting)

    def _bytes(self, tokens: int) -> int:
        return tokens * self.layout.token_bytes + self._fixed_bytes
