"""`rate`, from sources and files to the result."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from debate.config.loader import ConfigSource, Overrides, read_config
from debate.engine.side_session import FOLDER, finish_all, side_session
from debate.errors import UsageError, suggest
from debate.evaluation.rating.agreement import agreements
from debate.evaluation.rating.asking import Rater
from debate.evaluation.rating.criteria import Criteria, load_criteria
from debate.evaluation.rating.records import (
    Rating,
    RatingSource,
    check_destination,
    read_ratings,
    with_same_ids,
    write_ratings,
)
from debate.evaluation.rating.remarks import rater_remarks, self_rated, unmatched_remarks
from debate.evaluation.rating.result import Ratings as Ratings
from debate.evaluation.rating.result import means
from debate.evaluation.rating.sources import MAX_SOURCES, Sources, Writer, line_up, read_writers
from debate.evaluation.systems.gold import gold_options
from debate.evaluation.systems.grader import grader_config
from debate.evaluation.systems.labels import with_one_task
from debate.inputs.rows import Source, read_rows
from debate.records.items import Row
from debate.store.database import GRADES_FILE
from debate.util.sync import blocking

REFERENCES = "references"


async def arate(
    sources: Sources = (),
    config: ConfigSource = None,
    *,
    overrides: Overrides = (),
    items: Source | None = None,
    criteria: Criteria = "explainhm",
    columns: Sequence[str] = (),
    references: bool = False,
    authors: Mapping[str, str] | None = None,
    ratings: RatingSource = (),
    task: str | None = None,
    alone: bool = False,
    limit: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    cache: str | Path | None = None,
    progress: bool = True,
) -> Ratings:
    """Have the backend of the config's judge rate explanations. Calling again resumes.

    `items` has what is explained, for sources that lack it, and `references` rates its reasons
    too. `authors` names the model behind each file. `ratings` are people's, for agreement; with
    those and no source, no model is asked. `out` is a file for the model's ratings.
    """
    data, folder = read_config(config, overrides)
    given = read_ratings(ratings, gold_options(data, ())[0])
    writers = read_writers(sources, [columns] if isinstance(columns, str) else columns, task)
    if not writers:
        if not given or out:
            raise UsageError("Give a run or a file of explanations to rate.")
        return _summed_up(with_same_ids(given, ()), seed)
    if limit is not None and limit < 1:
        raise UsageError("limit must be at least 1.")
    questions = load_criteria(criteria)
    if out is not None:
        check_destination(Path(out))
    own = next((writer.task for writer in writers.values() if writer.task), None)
    data = data | {"task": own} if own else with_one_task(data, folder, task)
    loaded = grader_config(data, folder)
    known = [] if items is None else list(read_rows(items, loaded.input, to_debate=True))
    rows = line_up(list(writers.values()), known, limit)
    if not loaded.input.images:
        rows = [row.with_images(()) for row in rows]
    _complete(writers, rows if references else None, authors or {})

    async with side_session(loaded, FOLDER / GRADES_FILE, cache) as session:
        rater = Rater(session, writers, questions, alone, seed)
        await finish_all(session, rows, rater.rate, progress=progress, doing="Rating")
    if rater.errors.total() == len(rater.scores):
        raise UsageError(f"The rater failed on every item. {rater.errors.most_common(1)[0][0]}")
    made = rater.ratings(rows)
    if out is not None:
        write_ratings(made, Path(out))
    # The model's earlier ratings of the same texts give way to these.
    fresh = {(r.id, r.source, r.rater, r.criterion) for r in made}
    given = with_same_ids(given, (row.id for row in rows))
    given = [r for r in given if (r.id, r.source, r.rater, r.criterion) not in fresh]
    return _summed_up(made + given, seed).model_copy(
        update={
            "self_rated": self_rated(rater),
            "failed": rater.errors.total(),
            "spent": session.meter.usage,
            "cached_calls": session.meter.cached_calls,
            "notes": [*rater_remarks(rater, rows), *unmatched_remarks(made, given)],
        }
    )


rate = blocking(arate)


def _complete(
    writers: dict[str, Writer], rows: list[Row] | None, authors: Mapping[str, str]
) -> None:
    """Add the rows' reference reasons as one more source, and the models that users name."""
    if rows is not None:
        reasons = {row.id: row.references[0] for row in rows if row.references}
        if not reasons or REFERENCES in writers:
            raise UsageError(
                f"--references needs items that have `{REFERENCES}`, and no source of that name."
            )
        writers[REFERENCES] = Writer(reasons, {}, {"people"})
    if len(writers) > MAX_SOURCES:
        raise UsageError(f"There are over {MAX_SOURCES} sources. Rate some of them at a time.")
    for name, model in authors.items():
        if name not in writers:
            raise UsageError(
                f"--author names '{name}', which is no source. {suggest(name, writers)}"
            )
        writers[name].models = {model}


def _summed_up(ratings: list[Rating], seed: int) -> Ratings:
    return Ratings(
        means=list(means(ratings, seed)), agreement=list(agreements(ratings)), ratings=ratings
    )
