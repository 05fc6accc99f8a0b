"""The enricher that shows the nearest items that people have labelled."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import Field

from debate import (
    Batcher,
    Case,
    ConfigPath,
    Enricher,
    InputOptions,
    Item,
    Operational,
    Precedent,
    Pretrained,
    Run,
    UsageError,
    digest,
    needs_extra,
    printable,
)
from debate_judges.precedent_source import Known, as_item, hashes_of, read_source
from debate_judges.trained.parts import whole_text
from debate_transformers.installation import check_installation

BATCH_SIZE = 32
COPY_LIKENESS = 0.9
"""An item that is this alike is a copy with a slip of OCR, a watermark or another encoding."""
# Thai, Japanese and Chinese have no spaces, so they go by the character, as emoji do.
_TOKEN = r"[^\W\u0e00-\u0eff\u3040-\u9fff]+|[^\x00-\x7f\u2000-\u206f\s]|^\W+$"


class PrecedentFinder(Enricher):
    """Shows the speakers and the judge the nearest items that people have labelled."""

    source: Operational[ConfigPath]
    """A file of labelled rows, or a run with reviews."""
    input: Operational[InputOptions] = InputOptions()
    """How to read that file."""
    count: int = Field(4, ge=1, le=50)
    encoder: Pretrained[str | None] = None
    """A SigLIP or CLIP model, to compare pictures too. None compares words."""
    features: Operational[ConfigPath] = Path("checkpoints/features")
    """A folder in which `debate train` may have left the encoder's features. It is only read."""
    device: Operational[str | None] = None

    _usable: dict[int, Precedent] | None = None

    def stored_options(self) -> dict[str, Any]:
        """A fingerprint stands in for the source's path, so that a rerun notices a new label."""
        rows = (
            [
                each.reviews or each.row.model_dump(mode="json", include={"gold", "columns"}),
                each.item.model_dump(include={"id", "text", "context"}),
                each.item.media_digest,
            ]
            for each in self._known
        )
        return {"source": digest([*map(digest, rows)])}

    def batchers(self) -> dict[str, Batcher[Any, Any]]:
        return {"compare": self._batcher}

    async def close(self) -> None:
        self._usable = None
        await self._batcher.close()

    async def enrich(self, case: Case) -> Item:
        from debate_judges.trained.retrieval import nearest

        if self._usable is None:
            self._usable = self._usable_in(case)
        usable, shown = self._usable, set(hashes_of(case.item))
        if case.dry_run:
            found = list(islice(usable.values(), self.count))
            return case.item.model_copy(update={"precedents": tuple(found)})
        likeness, found = await self._batcher(case.item), []
        for number in nearest(likeness):
            precedent = usable.get(number) if likeness[number] < COPY_LIKENESS else None
            if precedent and shown.isdisjoint(precedent.hashes) and not case.has_erased(precedent):
                found.append(precedent)
                shown.update(precedent.hashes)
                if len(found) == self.count:
                    break
        return case.item.model_copy(update={"precedents": tuple(found)})

    def _usable_in(self, case: Case) -> dict[int, Precedent]:
        """Pick the source's rows that have a label, and that give away none of the run's gold."""
        tasks = case.tasks or (case.task,)
        for task in (task for task in tasks if not isinstance(task.labels, dict)):
            raise UsageError(f"Precedents need a task with fixed labels, unlike '{task.name}'.")
        every = enumerate(each.precedent(tasks) for each in self._known)
        labelled = {number: precedent for number, precedent in every if precedent.labels}
        if not labelled:
            raise UsageError(f"No row of {self.source} has a label for '{case.task.name}'.")
        # A file that holds the run's own rows is their gold, even if the input leaves that out.
        from_file, scored = not Run.is_at(self.source), set[str]()
        for row, _ in Run(case.folder).all_records() if Run.is_at(case.folder) else ():
            if from_file or any(task.with_own_gold(row).gold for task in tasks):
                scored.update(hashes_of(as_item(row)))
        usable = {n: each for n, each in labelled.items() if scored.isdisjoint(each.hashes)}
        if not usable:
            raise UsageError(
                f"Every labelled item of {self.source} is in the input too, so precedents would "
                "give away its gold labels. Take them from other data, such as a training split."
            )
        if withheld := len(labelled) - len(usable):
            remark = f"{withheld:,} items of {self.source} are in the input, and are no precedents."
            logging.getLogger("debate").warning(printable(remark))
        return usable

    @cached_property
    def _known(self) -> list[Known]:
        return read_source(self.source, self.input)

    @cached_property
    def _batcher(self) -> Batcher[Item, Any]:
        return Batcher(lambda items: list(self._likeness(items)), BATCH_SIZE)

    @cached_property
    def _likeness(self) -> Callable[[Sequence[Item]], Any]:
        items = [each.item for each in self._known]
        if self.encoder is None:
            from debate_judges.trained.retrieval import WordIndex

            with needs_extra("precedents"):
                index = WordIndex([_words(item) for item in items], token_pattern=_TOKEN)
            return lambda new: index.likeness([_words(item) for item in new])
        check_installation()
        with needs_extra("local"):
            from debate_judges.trained.features import FeatureIndex
            from debate_judges.trained.sight import Sight
            from debate_judges.trained.towers import Towers
        sight = Sight(Towers(self.encoder, device=self.device), self.features, keep=False)
        return FeatureIndex(sight, items).likeness


def _words(item: Item) -> str:
    return f"{whole_text(item)} {item.context.get('caption', '')}"
