"""From a row to the case that its agents are handed."""

from dataclasses import replace

from debate.agents.case import Case
from debate.engine.session import Session
from debate.media.links import fetch_links
from debate.media.views import views_of
from debate.records.items import Row


async def prepared_case(session: Session, row: Row) -> Case:
    """Make a row's case as a debate would see it. Raises `ItemError` if the row is unusable."""
    return await enrich(session, await viewed(await opened_case(session, row)))


async def opened_case(session: Session, row: Row) -> Case:
    """Download a row's links and read its files. The case has the columns of all the tasks."""
    if not session.dry_run:
        await fetch_links(row, session.config.input.fetch, session.folder)
    return session.case(row, *session.config.tasks)


async def viewed(case: Case) -> Case:
    """Put frames and tiles in place of the item's clips, animations and long images."""
    views = await views_of(case.item, case.folder)
    for note in views.notes:
        case.note(note)
    for note in views.unseen:
        case.note_unseen(note)
    return case.about(views.item)


async def enrich(session: Session, case: Case) -> Case:
    config = session.config
    if config.enrichers and case.item.image:
        judges = filter(None, [config.judge, *(triage.judge for triage in config.triage)])
        case = replace(case, judge_sees=all(judge.sees_pictures(case) for judge in judges))
    for enricher in config.enrichers:
        case = case.about(await enricher.enrich(case))
    return case
