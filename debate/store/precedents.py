"""Erasing an item from the results and prompts of others, to which it was a precedent."""

import json

from debate.records.precedent import Precedent
from debate.records.result import Result
from debate.store.content import JUDGED_MEDIA, media_digest
from debate.store.database import Database
from debate.store.reviews import AMONG
from debate.store.run import Run

ERASED = "Its debate was erased, along with a precedent that the speakers were shown."


def is_erased(database: Database, precedent: Precedent) -> bool:
    query = f"SELECT count(*) FROM erased WHERE key {AMONG}"
    return bool(database.value(query, [json.dumps(precedent.hashes)]))


def erase_precedents(database: Database, run: Run, ids: list[str]) -> None:
    """Remove what other items hold of these. Call it while the items are still stored.

    A verdict stays. The words around it go, since a speaker may have repeated the precedent's.
    """
    enrichers = run.meta["config"].get("enrichers", ())
    if not (ids and any(each["name"] == "precedents" for each in enrichers)):
        return
    keys: set[str] = set()
    query = f"SELECT row, {JUDGED_MEDIA} FROM items WHERE id {AMONG}"
    for stored, judged in database.execute(query, [json.dumps(ids)]):
        row = run.parse_row(stored)
        keys.update(Precedent.hashes_of(row.text, judged or media_digest(row.images)))
    database.execute_many("INSERT OR REPLACE INTO erased VALUES (?)", [[key] for key in keys])
    citing = database.execute(
        "SELECT rowid, result FROM results WHERE EXISTS (SELECT 1 FROM "
        f"json_tree(result, '$.precedents') WHERE atom {AMONG})",
        [json.dumps([*keys])],
    )
    database.execute_many(
        "UPDATE results SET result = ? WHERE rowid = ?",
        ([_without(Result.model_validate_json(stored), keys), at] for at, stored in citing),
    )
    # Only a result says which precedents a call was shown, so a call without one must go too.
    kept = "SELECT value FROM results, json_each(result, '$.calls')"
    database.execute(f"DELETE FROM calls WHERE key NOT IN ({kept})")
    database.execute("DELETE FROM deferred")


def _without(result: Result, keys: set[str]) -> str:
    wordless = {"turns", "explanation", "rationale", "reason", "data", "rounds", "calls"}
    wordless |= {"triage", "notes", "explainer_note"}
    kept = Result.model_validate(result.model_dump(exclude=wordless))
    kept.precedents = tuple(each for each in result.precedents if keys.isdisjoint(each.hashes))
    kept.notes = (ERASED,)
    if result.triage:
        kept.triage = result.triage.model_copy(update={"reason": None})
    return kept.model_dump_json(exclude_defaults=True)
