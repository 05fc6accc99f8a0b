"""Which trials a blind study has, and the order in which each participant meets them."""

import random
import secrets
from collections.abc import Sequence
from itertools import chain, zip_longest

from debate.errors import UsageError
from debate.evaluation.rating.api import REFERENCES
from debate.records.calls import digest
from debate.reviewing.questions import arguments_in
from debate.reviewing.queue import ReviewQueue
from debate.store.export_rows import gold_label
from debate.store.run import Run
from debate.store.study import Trial


def labelling_trials(run: Run, size: int, seed: int) -> list[Trial]:
    """Draw a sample that is balanced over the gold labels, as is each of its halves."""
    by_gold: dict[str, list[str]] = {}
    for row, result in run.records():
        turns = result.turns or ()
        # Where a side declined, the other would stand unanswered.
        if arguments_in(turns) and all(turn.argues for turn in turns if turn.stance):
            by_gold.setdefault(gold_label(run.task, row) or "", []).append(row.id)
    shuffled = (sorted(ids, key=lambda id: digest([seed, id])) for ids in by_gold.values())
    ids = [id for id in chain(*zip_longest(*shuffled)) if id is not None][:size]
    if len(ids) < 2:
        raise UsageError(
            "A study needs at least two items with a debate between assigned sides, and "
            f"{run.path} lacks them. Speakers who choose their own answer would give the verdict "
            "away. Run more items, with labels and a protocol such as dialectic."
        )
    chosen = set(ids)
    grouped = [id for each in by_gold.values() for id in each if id in chosen]
    halves = {id: place % 2 for place, id in enumerate(grouped)}
    return [Trial(id=id, task=run.task.name, half=halves[id]) for id in ids]


def rating_trials(
    queue: ReviewQueue, ids: Sequence[str], count: int, criteria: dict[str, str]
) -> list[Trial]:
    """Choose `count` of these items, and a trial for each source that has explained them all.

    The runs are always sources. The references are one if every chosen item has some.
    """
    task, explained = queue.run.task.name, {}
    for id in ids:
        item = queue.item(id)[task]
        results = zip(queue.names, (item.result, item.other), strict=False)
        texts = {name: result.explanation if result else None for name, result in results}
        if all(texts.values()):
            explained[id] = texts | {REFERENCES: next(iter(item.row.references), None)}
    chosen = sorted(explained, key=lambda id: not explained[id][REFERENCES])[:count]
    return [
        Trial(id=id, task=task, source=source, explanation=text, criteria=criteria)
        for id in chosen
        for source, text in explained[id].items()
        if all(explained[each][source] for each in chosen)
    ]


def arranged(trials: list[Trial], participant: int, seed: int) -> list[Trial]:
    """Make one person's plan. Every four cover both choices of half and of first block."""
    argued_half, arguments_first = (participant - 1) % 2, (participant - 1) // 2 % 2 == 1
    draw = random.Random(f"{seed} {participant}")
    plan = [
        trial.model_copy(
            update={
                "arguments": trial.explanation is None and trial.half == argued_half,
                "reversed": draw.random() < 0.5,
                "key": secrets.token_hex(8),
            }
        )
        for trial in draw.sample(trials, len(trials))
    ]
    return sorted(plan, key=lambda t: (bool(t.explanation), t.arguments != arguments_first))
