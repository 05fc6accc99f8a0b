"""Plugins that are one `.py` file, named in the config."""

import inspect
import logging
import sys
import traceback
from collections.abc import Collection, Iterator
from pathlib import Path
from types import ModuleType

from debate.components.registry import KINDS, register, unregister
from debate.errors import UsageError, suggest
from debate.util.decoding import read_text

MODULE_PREFIX = "debate_plugin_file_"


def load_plugin_file(path: Path) -> None:
    """Run the file and register its hooks. An edited file replaces its earlier self."""
    # Named by the file alone, so that a moved project still resumes its runs.
    name = f"{MODULE_PREFIX}{path.stem.replace('.', '_')}"
    source = read_text(path)
    module = sys.modules.get(name)
    if module:
        unregister(module)
    try:
        if not module or module.__sources__ != _sources(source, module.__neighbours__):
            for neighbour in module.__neighbours__ if module else ():
                sys.modules.pop(neighbour, None)
            module = sys.modules[name] = ModuleType(name)
            _execute(source, path, module)
            _check_hooks(module)
        register(module)
    except Exception as error:
        unregister(sys.modules.pop(name))
        logging.getLogger("debate.tracebacks").debug("", exc_info=True)
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" at line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        cause = error if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        raise UsageError(
            f"The plugin {path} failed to load{''.join(lines[-1:])}: {cause}"
        ) from error


def plugin_sources(modules: Collection[str]) -> Iterator[dict[Path, bytes]]:
    """Each loaded plugin file that holds one of these modules: itself, then what it imports."""
    for name, module in list(sys.modules.items()):
        if name.startswith(MODULE_PREFIX) and {name, *module.__neighbours__} & set(modules):
            file = Path(str(module.__file__))
            files = (file, *module.__neighbours__.values())
            yield {each.relative_to(file.parent): each.read_bytes() for each in files}


def _execute(source: str, path: Path, module: ModuleType) -> None:
    """Run a plugin file. It may import the modules beside it, which count as its source."""
    folder, before = path.absolute().parent, set(sys.modules)
    vars(module)["__file__"] = str(path.absolute())
    sys.path.append(str(folder))
    try:
        exec(compile(source, path, "exec"), vars(module))
    finally:
        sys.path.remove(str(folder))
    neighbours = {}
    for name in sorted(sys.modules.keys() - before):
        file, top = getattr(sys.modules[name], "__file__", None), name.partition(".")[0]
        if file and {folder / top, folder / f"{top}.py"} & {Path(file), *Path(file).parents}:
            neighbours[name] = Path(file)
    vars(module).update(__neighbours__=neighbours, __sources__=_sources(source, neighbours))


def _sources(source: str, neighbours: dict[str, Path]) -> tuple[bytes, ...]:
    return (source.encode(), *(f.read_bytes() for f in neighbours.values() if f.is_file()))


def _check_hooks(module: ModuleType) -> None:
    """Refuse a misspelled hook or a file with none, which pluggy would pass over."""
    known = [f"debate_{kind}" for kind in KINDS]
    functions = {name: value for name, value in vars(module).items() if inspect.isfunction(value)}
    marks = {name: getattr(function, "debate_impl", None) for name, function in functions.items()}
    hooks = [mark["specname"] or name for name, mark in marks.items() if mark]
    if not hooks:
        raise UsageError(
            "It has no hook. Register what it defines, as in:\n"
            '  @debate.hookimpl\n  def debate_protocols():\n      return {"my-name": my_function}'
        )
    for hook in hooks:
        if hook not in known:
            raise UsageError(f"There is no hook named {hook}. {suggest(hook, known)}")
