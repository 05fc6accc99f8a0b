"""Debates that are kept apart from their input, and joined to it by id."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from debate.errors import UsageError
from debate.evaluation.entries import match_ids
from debate.items import Row
from debate.runs import Run, as_run
from debate.task import Task
from debate.training.gathering import run_rows_of
from debate.transcript import Turn

MAX_LINE_BYTES = 2**24


class StoredDebate(BaseModel):
    """A line of an export, or of any JSONL with these keys."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    task: str | None = None
    turns: tuple[Turn, ...] | None
    probabilities: dict[str, float] | None = None


def read_debates(sources: Iterable[Run | str | Path], task: Task) -> dict[str, StoredDebate]:
    """Each source is a run, a JSONL file that may be gzipped, or a folder of such files."""
    found: dict[str, StoredDebate] = {}
    for source in sources:
        for debate in _read(source, task):
            usable = debate.turns is not None and debate.task in (None, task.name)
            if usable and found.setdefault(debate.id, debate).turns != debate.turns:
                raise UsageError(f"The id '{debate.id}' has two different debates. Remove one.")
    return found


def with_debates(rows: list[Row], debates: dict[str, StoredDebate]) -> list[Row]:
    partners = match_ids((row.id for row in rows), debates)
    return [
        row.model_copy(update={"turns": debate.turns, "probabilities": debate.probabilities})
        if row.id in partners and (debate := debates[partners[row.id]])
        else row
        for row in rows
    ]


def _read(source: Run | str | Path, task: Task) -> Iterator[StoredDebate]:
    if run := as_run(source):
        for row in run_rows_of(run, task):
            yield StoredDebate(id=row.id, turns=row.turns, probabilities=row.probabilities)
    elif not isinstance(source, Run):
        path = Path(source)
        for file in sorted(path.glob("*.jsonl*")) if path.is_dir() else [path]:
            yield from _lines(file)


def _lines(file: Path) -> Iterator[StoredDebate]:
    number = 0
    try:
        with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as opened:
            while line := opened.readline(MAX_LINE_BYTES):
                number += 1
                if line.strip():
                    yield StoredDebate.model_validate_json(line.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError:
        raise UsageError(
            f"{file}, line {number}, is not a debate. Each line must be JSON in UTF-8 with `id` "
            f"and `turns`, as `debate export` writes it, of at most {MAX_LINE_BYTES >> 20} MB."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"The debates in {file} can't be read: {error}.") from error
