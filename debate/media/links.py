"""Downloading the pictures that rows link to, from the hosts in `input.fetch` and no others."""

import asyncio
import re
import ssl
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from debate.errors import ItemError, TransientError
from debate.media.files import is_link, local_path, write_whole
from debate.media.views import check_count
from debate.records.images import HEAD_BYTES, check_size, checked_suffix
from debate.records.items import Row
from debate.util.retries import retry_after, with_retries

if TYPE_CHECKING:
    import httpx

MAX_FETCH_SECONDS = 120
"""For one link, with all of its tries."""
MAX_SILENT_SECONDS = 15
MAX_REDIRECTS = 5
RETRIES = 2
FIRST_WAIT_SECONDS = 1

_HOST = re.compile(r"(\*\.)?([\w-]+(\.[\w-]+)*|\[[0-9a-f:]+\])(:\d{1,5})?")
# A compressed body could unpack to far more than the limit before it is measured.
_HEADERS = {"Accept-Encoding": "identity", "Accept": "*/*", "User-Agent": "debate-toolkit"}
_downloading = WeakValueDictionary[Path, asyncio.Lock]()


def checked_host(host: str) -> str:
    """Normalise an entry of `input.fetch`. Raises `ValueError` if it names no host."""
    if not _HOST.fullmatch(tidy := host.strip().lower()):
        raise ValueError(
            f"'{host}' is not a host. Write it as cdn.example.com, cdn.example.com:8443 or "
            "'*.example.com', with no https:// and no path."
        )
    return tidy


async def fetch_links(row: Row, hosts: Sequence[str], run_folder: Path) -> Row:
    """Return the row with files in place of its links. A file that the run has is not fetched."""
    if not any(map(is_link, row.images)):
        return row
    check_count(len(row.images))
    for link in filter(is_link, row.images):
        file = Path(local_path(run_folder, link))
        async with _downloading.setdefault(file, asyncio.Lock()):
            if not file.is_file():
                await asyncio.to_thread(_keep, await _download(link, hosts), link, file)
    return row.with_images(local_path(run_folder, name) for name in row.images)


def _keep(data: bytes, link: str, file: Path) -> None:
    # An error page must not be kept, or no later run would try the link again.
    checked_suffix(data, _shown(link))
    write_whole(file, data)


async def _download(link: str, hosts: Sequence[str]) -> bytes:
    import httpx

    async def attempt() -> bytes:
        try:
            return await _follow(client, link, hosts)
        except httpx.TransportError as error:
            raise TransientError(str(error).rstrip(".") or "the server was silent") from None

    try:
        async with (
            asyncio.timeout(MAX_FETCH_SECONDS),
            httpx.AsyncClient(verify=_certificates()) as client,
        ):
            return await with_retries(attempt, retries=RETRIES, backoff=FIRST_WAIT_SECONDS)
    except TransientError as error:
        failure = str(error)
    except TimeoutError:
        failure = f"it took over the limit of {MAX_FETCH_SECONDS} seconds"
    except (httpx.InvalidURL, UnicodeError):
        raise ItemError(f"{_shown(link)} is not a valid link. Fix the row.") from None
    raise ItemError(f"{_shown(link)} can't be fetched: {failure}. Run the command again later.")


async def _follow(client: "httpx.AsyncClient", link: str, hosts: Sequence[str]) -> bytes:
    """Make one try. Each request is built afresh, so that it carries no cookie or password."""
    import httpx

    url = httpx.URL(link)
    timeout = {"timeout": httpx.Timeout(MAX_SILENT_SECONDS).as_dict()}
    for hop in range(MAX_REDIRECTS + 1):
        if not _is_listed(url, hosts):
            verb = "redirects to" if hop else "is on"
            raise ItemError(
                f"{_shown(link)} {verb} {url.netloc.decode() or url.scheme}, which input.fetch "
                "doesn't list. Add that host if you trust it."
            )
        plain = url.copy_with(userinfo=b"")
        request = httpx.Request("GET", plain, headers=_HEADERS, extensions=timeout)
        response = await client.send(request, stream=True)
        try:
            if not response.next_request:
                return await _body(response, _shown(link))
            url = response.next_request.url
        finally:
            await response.aclose()
    raise ItemError(f"{_shown(link)} redirects more than {MAX_REDIRECTS} times. Fix the row.")


async def _body(response: "httpx.Response", name: str) -> bytes:
    status = f"the server answered {response.status_code}"
    if response.status_code in (408, 429) or response.is_server_error:
        raise TransientError(status, retry_after=retry_after(response.headers))
    if response.status_code != 200:
        raise ItemError(f"{name} can't be fetched: {status}. Fix or remove the row's link.")
    data, promised = bytearray(), int(response.headers.get("Content-Length", 0))
    async for chunk in response.aiter_raw():
        data += chunk
        if len(data) >= HEAD_BYTES:
            check_size(name, max(promised, len(data)), bytes(data[:HEAD_BYTES]))
    return bytes(data)


def _is_listed(url: "httpx.URL", hosts: Sequence[str]) -> bool:
    if url.scheme not in ("http", "https") or (url.port or 0) > 65535:
        return False
    port = url.port or (443 if url.scheme == "https" else 80)
    spellings = [f"[{url.host}]"] if ":" in url.host else [url.host, url.raw_host.decode()]
    names = [name for host in spellings for name in (host, f"{host}:{port}")]
    return any(
        name == listed or (listed.startswith("*.") and name.endswith(listed[1:]))
        for listed in hosts
        for name in names
    )


def _shown(link: str) -> str:
    """Name a link without its password or query, where a signed link has its secret."""
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", link)[:200]


@cache
def _certificates() -> ssl.SSLContext:
    """Load the trusted certificates once, since that takes longer than most downloads."""
    import httpx

    return httpx.create_ssl_context()
