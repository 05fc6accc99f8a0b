"""What runs in a replica's process."""

import os
from collections import Counter
from contextlib import AsyncExitStack
from functools import cached_property
from pathlib import Path

from debate import Capabilities, LocalWork, code_versions
from debate_ray.blueprint import Blueprint, Listing, listing
from debate_ray.parcels import Images, Parcel
from debate_ray.scratch import scratch_folder

Loaded = tuple[Capabilities | None, dict[str, str]]
"""What the component can do, and the versions of its code."""

IMAGES_IN_USE = "in-use"


class Worker:
    """Ray restarts it blank, and the driver then loads it again."""

    def __init__(self) -> None:
        self._stack = AsyncExitStack()
        self._copies: dict[Path, Path] = {}
        self._images_in_use: Counter[str] = Counter()
        self._work: LocalWork | None = None
        self._loaded: Loaded | None = None

    @cached_property
    def _folder(self) -> Path:
        return self._stack.enter_context(scratch_folder("debate-replica"))

    async def versions(self) -> dict[str, str]:
        return code_versions()

    async def lacking(self, files: dict[Path, Listing]) -> list[Path]:
        """Those that this machine doesn't have just as the driver does."""
        for number, (path, wanted) in enumerate(files.items()):
            if not (os.access(path, os.R_OK) and listing(path) == wanted):
                self._copies[path] = self._folder / "files" / str(number) / path.name
        return [] if self._work else list(self._copies)

    async def write(self, path: Path, name: Path, offset: int, data: bytes, time: int) -> None:
        file = self._copies[path] / name
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab") as opened:
            opened.truncate(offset)
            opened.write(data)
        # The revision of a model in a folder is made from its files' times.
        os.utime(file, ns=(time, time))

    async def load(self, blueprint: Blueprint) -> Loaded:
        if self._loaded is None:
            component = blueprint.build(self._folder / "plugins", self._copies)
            work = LocalWork(component)
            self._stack.push_async_callback(work.close)
            self._loaded = await work.start(), code_versions(component)
            self._work = work
        return self._loaded

    async def call(self, name: str, *pieces: bytes) -> bytes | None:
        """A parcel for a parcel. None if it has been restarted since it was loaded."""
        if self._work is None:
            return None
        reply = await self._answer(self._work, name, Parcel.from_bytes(b"".join(pieces)))
        return reply.to_bytes()

    async def _answer(self, work: LocalWork, name: str, parcel: Parcel) -> Parcel:
        """The output, or the exception."""
        saved = parcel.save_images(self._folder, IMAGES_IN_USE)
        originals = {copy: original for original, copy in saved.items()}
        files = [copy.path for copy in originals]
        self._images_in_use.update(files)
        try:
            return Parcel.of(await work.call(name, parcel.open(saved)), originals)
        except Exception as error:
            return _error_parcel(error, originals)
        finally:
            self._images_in_use -= Counter(files)
            for file in files:
                if file not in self._images_in_use:
                    Path(file).unlink(missing_ok=True)

    async def close(self) -> None:
        await self._stack.aclose()


def _error_parcel(error: Exception, originals: Images) -> Parcel:
    """It names images as the user knows them, and keeps its type if that can be pickled."""
    for copy, original in originals.items():
        error.args = tuple(
            part.replace(copy.path, original.path) if isinstance(part, str) else part
            for part in error.args
        )
    try:
        parcel = Parcel.of(error)
        parcel.open({})
    except Exception:
        return Parcel.of(RuntimeError(f"{type(error).__name__}: {error}"))
    return parcel
