"""`saliency`, from Python."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from debate import (
    JUDGE,
    Example,
    Image,
    Item,
    Result,
    Row,
    Run,
    Transcript,
    UsageError,
    needs_extra,
)
from debate_judges.fusion import FusionJudge
from debate_judges.saliency.page import write_page
from debate_judges.saliency.record import Saliency
from debate_judges.writer import ReasonWriter


def saliency(
    run: Run | str | Path,
    *,
    of: str | None = None,
    ids: Collection[str] = (),
    limit: int = 20,
    steps: int = 64,
    out: str | Path | None = None,
) -> list[Saliency]:
    """Attribute the named items, or else the first `limit`, and keep the outcome in the run.

    `of` is `judge` or `explainer`, where the run has both. `out` is an HTML file to write.
    """
    run = Run(run)
    with needs_extra("saliency"):
        from debate_judges.saliency import gradients
        from debate_judges.trained.files import save_json
        from debate_judges.trained.reasoner import load_reasoner
    component = _component(run, of)
    is_judge = isinstance(component, FusionJudge)
    chosen = list(islice(_with_output(run, ids, is_judge), None if ids else limit))
    if missing := set(ids) - {row.id for row, _ in chosen}:
        raise UsageError(f"The run has no output of that model for the id '{min(missing)}'.")
    explain: Callable[..., tuple[Item, dict[str, Any]]]
    if isinstance(component, FusionJudge):
        explain = partial(gradients.of_verdict, component)
    else:
        explain = partial(gradients.of_reason, component.reasoner, load_reasoner(component).network)
    found = []
    for row, result in chosen:
        example = _example(row.enriched(result), result, run.pictures(row), component.evidence)
        verdict = [result.probabilities] if is_judge else []
        part, scores = explain(example, *verdict, steps)
        picture = example.item.images.index(part.image) if part.image else 0
        record = Saliency(id=row.id, task=run.task.name, picture=picture, **scores)
        save_json(record.model_dump(), record.file(run.path))
        found.append((record, part.image))
    if out:
        write_page(found, Path(out))
    return [record for record, _ in found]


def _component(run: Run, of: str | None) -> FusionJudge | ReasonWriter:
    kinds: dict[str, tuple[str, Any]]
    kinds = {"judge": ("fusion", FusionJudge), "explainer": ("writer", ReasonWriter)}
    for section, (name, kind) in kinds.items():
        entry = run.meta["config"].get(section) or {}
        if of in (None, section) and entry.get("name") == name:
            free = {key: entry[key] for key in (kind.free_options & entry.keys()) - {"ranker"}}
            component: FusionJudge | ReasonWriter = kind(checkpoint=entry["checkpoint"], **free)
            if component.fingerprint() not in run.meta["identity"]["the checkpoint"]:
                raise UsageError(f"{component.checkpoint} has changed since it made this run.")
            return component
    raise UsageError("Saliency needs a run whose judge is `fusion` or whose explainer is `writer`.")


def _with_output(run: Run, ids: Collection[str], is_judge: bool) -> Iterator[tuple[Row, Result]]:
    for row, result in run.records():
        judged = result.probabilities and result.route != "triaged"
        if (judged if is_judge else result.explanation) and (not ids or row.id in ids):
            yield row, result


def _example(row: Row, result: Result, images: list[Image], evidence: tuple[str, ...]) -> Example:
    item = Item(id=row.id, text=row.text, context=row.context, evidence=row.values(evidence))
    item = item.with_images(images)
    return Example(item=item, turns=Transcript(result.turns or ()).visible_to(JUDGE))
