"""`view` and `serve` from Python. Each runs until it is interrupted or cancelled."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import debate
from debate_web.access import Access
from debate_web.defaults import LOOPBACK, SERVE_PORT, SERVE_QUEUE, VIEW_PORT

with debate.needs_extra("web"):
    from debate_web import hosting
    from debate_web.apps import service_app, study_app, view_app

TRY_IT = "Send it a meme: curl {url}v1/judge -F image=@meme.png"
WITH_TOKEN = ' -H "Authorization: Bearer $DEBATE_TOKEN"'


async def aview(
    run: debate.Run | str | Path,
    *,
    against: debate.Run | str | Path | None = None,
    reviewer: str | None = None,
    host: str = LOOPBACK,
    port: int = VIEW_PORT,
    allow_hosts: Sequence[str] = (),
    token: str | None = None,
) -> None:
    """Serve a run's review page. `against` sets a second run's verdicts beside its own."""
    access = Access.of(host, allow_hosts, token)
    with hosting.listen(host, port) as listener, debate.ReviewQueue(run, against) as queue:
        app = view_app(queue, access, reviewer)
        await hosting.host_app(app, listener, f"Review {queue.run.path}")


async def astudy(
    study: debate.Study,
    *,
    host: str = LOOPBACK,
    port: int = VIEW_PORT,
    allow_hosts: Sequence[str] = (),
    token: str | None = None,
) -> None:
    """Serve a blind study, and no page that would give a verdict away."""
    access = Access.of(host, allow_hosts, token)
    with hosting.listen(host, port) as listener:
        purpose = f"Take the blind study of {len(study.trials)} questions"
        await hosting.host_app(study_app(study, access), listener, purpose)


async def aserve(
    config: str | Path | Mapping[str, Any] | None = None,
    *,
    overrides: Iterable[str] | Mapping[str, Any] = (),
    out: str | Path = "runs/serve",
    queue: int = SERVE_QUEUE,
    cache: str | Path | None = None,
    erase_after: float | None = None,
    host: str = LOOPBACK,
    port: int = SERVE_PORT,
    allow_hosts: Sequence[str] = (),
    token: str | None = None,
) -> None:
    """Judge what is sent over HTTP into the run `out`, and serve that run's review page.

    With `erase_after`, each item is erased once it is that many seconds old.
    """
    access = Access.of(host, allow_hosts, token)
    opening = debate.open_service(
        config, out=out, overrides=overrides, queue=queue, cache=cache, erase_after=erase_after
    )
    with hosting.listen(host, port) as listener:
        async with opening as service:
            with debate.ReviewQueue(service.run) as reviews:
                app = service_app(service, reviews, access)
                hint = TRY_IT + WITH_TOKEN if access.token else TRY_IT
                await hosting.host_app(app, listener, f"Judging into {service.run.path}", hint)


view = debate.blocking(aview)
study = debate.blocking(astudy)
serve = debate.blocking(aserve)
