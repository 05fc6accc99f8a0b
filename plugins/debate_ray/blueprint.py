"""A component as data: its class and options, its plugin files, and the files that it names."""

# mypy: disable-error-code="no-untyped-call"

import io
import os
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any

from ray.cloudpickle.cloudpickle import Pickler

from debate import (
    Options,
    Order,
    Replicable,
    UsageError,
    code_versions,
    load_plugin_file,
    plugin_sources,
)

Listing = dict[Path, tuple[int, int]]
"""The size and time of each file at a path, by where it is below that."""


@dataclass(frozen=True)
class Blueprint:
    pickled: bytes
    plugins: list[dict[Path, bytes]]
    files: dict[Path, Listing]
    versions: dict[str, str]
    """The installed code that a replica must have."""

    @classmethod
    def of(cls, order: Order, *, travels: bool) -> "Blueprint":
        """Unless it `travels`, it is for this machine, which has the files and the code."""
        pickler = _Packer(buffer := io.BytesIO(), with_files=travels)
        try:
            pickler.dump(order.component)
        except Exception as error:
            raise UsageError(
                f"Replicas need a copy of {order.title}, and its options or code can't be "
                f"pickled: {error}. Make such objects in its first call."
            ) from None
        files = {path: listing(path) for path in pickler.paths}
        versions = code_versions(order.component) if travels else {}
        return cls(buffer.getvalue(), list(plugin_sources(pickler.modules)), files, versions)

    def build(self, folder: Path, copies: Mapping[Path, Path]) -> Replicable:
        """`copies` says where the files are that this machine lacked."""
        for number, sources in enumerate(self.plugins):
            files = {folder / str(number) / name: source for name, source in sources.items()}
            for file, source in files.items():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(source)
            load_plugin_file(next(iter(files)))
        component: Replicable = _Unpacker(self.pickled, copies).load()
        return component


def listing(path: Path) -> Listing:
    found = [path]
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found += [Path(folder, name) for name in names]
    stats = {file.relative_to(path): file.stat() for file in found if file.is_file()}
    return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}


@dataclass(frozen=True)
class _Local:
    """An option that names a file or folder of the driver's."""

    value: str | Path


class _Packer(Pickler):
    """Leaves out a component's state, such as its batchers and any weights that it has loaded."""

    def __init__(self, file: io.BytesIO, with_files: bool) -> None:
        super().__init__(file)
        self._with_files = with_files
        self.modules: set[str] = set()
        self.paths: set[Path] = set()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType):
            self.modules.add(obj.__module__)
        if not isinstance(obj, Options):
            return super().reducer_override(obj)
        options = {
            name: self._marked(getattr(obj, name), "pretrained" in field.metadata)
            for name, field in type(obj).model_fields.items()
        }
        return _construct, (type(obj), obj.model_fields_set, options)

    def persistent_id(self, obj: Any) -> tuple[Path, type] | None:
        if not isinstance(obj, _Local):
            return None
        self.paths.add(path := Path(obj.value).expanduser().absolute())
        return path, type(obj.value)

    def _marked(self, value: Any, pretrained: bool) -> Any:
        if type(value) in (list, tuple):
            return type(value)(self._marked(part, pretrained) for part in value)
        if type(value) is dict:
            return {key: self._marked(part, pretrained) for key, part in value.items()}
        if isinstance(value, Path):
            local = value.exists()
        else:
            # Unlike pathlib, this takes any text, such as a name too long for a file's.
            local = pretrained and os.path.isdir(os.path.expanduser(value or ""))  # noqa: PTH111, PTH112
        return _Local(value) if local and self._with_files else value


class _Unpacker(pickle.Unpickler):
    def __init__(self, pickled: bytes, copies: Mapping[Path, Path]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._copies = copies

    def persistent_load(self, pid: tuple[Path, type]) -> Any:
        path, kind = pid
        return kind(self._copies.get(path, path))


def _construct(kind: type[Options], given: set[str], options: dict[str, Any]) -> Options:
    """The driver has validated them."""
    return kind.model_construct(given, **options)
