"""A hash of the code behind a component, so that edited code gets no stale results."""

import ast
import dis
import hashlib
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path
from types import CodeType
from typing import Any

from debate.components.base import Component

TOOLKIT = "the toolkit's code"
SOURCE = "the source of"

_known_sources: ContextVar[dict[str, str] | None] = ContextVar("known_sources", default=None)


@contextmanager
def known_sources(known: dict[str, str]) -> Iterator[None]:
    """Meanwhile, source that differs only in its comments keeps the hash that it first had.

    `known` maps the hash of code without comments to that first hash, and gains new entries.
    """
    token = _known_sources.set(known)
    try:
        yield
    finally:
        _known_sources.reset(token)


def source_digest(implementation: Any) -> str:
    """The hash of a class's or function's plugin file or package, or else of its own code."""
    name, package = implementation.__qualname__, _package(implementation)
    file = getattr(package, "__file__", None)
    if from_plugin_file(implementation):
        source = _first_digest(package.__sources__)
    elif file and implementation.__module__ != "__main__":
        source = _first_digest(_package_sources(Path(file)))
    else:
        # A script or notebook changes for many reasons; only the component's own code counts.
        return _own_digest(implementation)
    # The name tells apart two functions of one module, unless they are lambdas or closures.
    return f"{name}@{source}" + (_own_digest(implementation) if "<" in name else "")


def is_built_in(implementation: Any) -> bool:
    return str(implementation.__module__).partition(".")[0] in _toolkit_packages()


@cache
def toolkit_digest() -> str:
    """The hash of the toolkit's packages and default prompts."""
    specs = filter(None, map(find_spec, sorted(_toolkit_packages())))
    packages = "".join(_digest(_package_sources(Path(str(spec.origin)))) for spec in specs)
    prompts = b"".join(
        map(Path.read_bytes, sorted(Path(__file__).parents[1].glob("tasks/*/*.yaml")))
    )
    return hashlib.sha256(packages.encode() + prompts).hexdigest()[:16]


@cache
def toolkit_version() -> str:
    """The release, with the start of the source's hash, since a clone changes between releases."""
    return f"{distribution('debate-toolkit').version}+{toolkit_digest()[:8]}"


@cache
def _toolkit_packages() -> set[str]:
    return {each.module.partition(".")[0] for each in distribution("debate-toolkit").entry_points}


def from_plugin_file(implementation: Any) -> bool:
    return hasattr(_package(implementation), "__sources__")


def _package(implementation: Any) -> Any:
    return sys.modules.get(str(implementation.__module__).partition(".")[0])


@cache
def _package_sources(path: Path) -> tuple[bytes, ...]:
    files = sorted(path.parent.rglob("*.py")) if path.name == "__init__.py" else [path]
    return tuple(file.read_bytes() for file in files)


def _digest(sources: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]


def _first_digest(sources: tuple[bytes, ...]) -> str:
    known = _known_sources.get()
    if known is None:
        return _digest(sources)
    return known.setdefault(_digest(map(_bare_code, sources)), _digest(sources))


@cache
def _bare_code(source: bytes) -> bytes:
    """The code without its comments and layout. A file that isn't Python stays as it is."""
    try:
        return ast.dump(ast.parse(source)).encode()
    except (SyntaxError, ValueError, RecursionError):
        return source


def _own_digest(implementation: Any) -> str:
    parts = _parts(implementation, implementation.__module__, set())
    return hashlib.sha256(ascii(list(parts)).encode()).hexdigest()[:16]


def _parts(value: Any, module: str, seen: set[int]) -> Iterator[object]:
    """Code, and the text, numbers and neighbouring functions that it names.

    Lists, flags and other objects are left out: they are state, such as a log of calls.
    """
    value = value.__func__ if inspect.ismethod(value) or isinstance(value, staticmethod) else value
    if type(value) in (str, bytes, int, float):
        yield value
    elif type(value) is tuple:
        for part in value:
            yield from _parts(part, module, seen)
    elif inspect.isfunction(value) or inspect.isclass(value):
        if value.__module__ != module or id(value) in seen:
            return
        seen.add(id(value))
        named: list[object]
        if inspect.isclass(value):
            named = [*value.__bases__, *filter(inspect.isroutine, vars(value).values())]
        else:
            yield _instructions(value.__code__)
            named = [value.__defaults__, *(value.__kwdefaults__ or {}).values(), *_read_by(value)]
        yield from _parts(tuple(named), module, seen)


def _read_by(function: Any) -> list[object]:
    """The outer variables that a function reads and never assigns."""
    outer = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # Not yet assigned.
            outer[name] = cell.cell_contents
    steps = list(_steps(function.__code__))
    read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF")}
    assigned = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    return [outer.get(name) for name in sorted(read - assigned)]


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _steps(inner)


def _instructions(value: Any) -> object:
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_instructions(part) for part in value.co_consts]
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def code_identity(components: Iterable[Component]) -> dict[str, Any]:
    """Hashes of the toolkit, of each plugin's source, and of the files that components load."""
    identity: dict[str, Any] = {TOOLKIT: toolkit_digest()}
    for component in components:
        if not is_built_in(part := component.implementation()):
            identity[f"{SOURCE} {part.__module__}:{part.__qualname__}"] = source_digest(part)
        if fingerprint := component.fingerprint():
            identity.setdefault("the checkpoint", []).append(fingerprint)
    return identity
