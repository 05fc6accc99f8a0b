"""Plugins that are one `.py` file, named in the config."""

import hashlib
import inspect
import sys
import traceback
from pathlib import Path
from types import ModuleType

from debate.decoding import read_text
from debate.errors import UsageError, suggest
from debate.registry import KINDS, register, unregister


def load_plugin_file(path: Path) -> None:
    """Run the file and register its hooks. An edited file replaces its earlier self."""
    # Named by the file alone, so that a moved project still resumes its runs.
    name = f"debate_plugin_file_{path.stem.replace('.', '_')}"
    source = read_text(path)
    digest = hashlib.sha256(source.encode()).hexdigest()[:16]
    module = sys.modules.get(name)
    if module:
        unregister(module)
    try:
        if not module or module.__source_digest__ != digest:
            module = sys.modules[name] = ModuleType(name)
            vars(module).update(__file__=str(path.absolute()), __source_digest__=digest)
            exec(compile(source, path, "exec"), vars(module))
            _check_hooks(module)
        register(module)
    except Exception as error:
        unregister(sys.modules.pop(name))
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" at line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        cause = error if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        raise UsageError(
            f"The plugin {path} failed to load{''.join(lines[-1:])}: {cause}"
        ) from error


def _check_hooks(module: ModuleType) -> None:
    """pluggy passes over a misspelled hook, and a file with none, without a word."""
    known = [f"debate_{kind}" for kind in KINDS]
    functions = {name: value for name, value in vars(module).items() if inspect.isfunction(value)}
    marks = {name: getattr(function, "debate_impl", None) for name, function in functions.items()}
    hooks = [mark["specname"] or name for name, mark in marks.items() if mark]
    if not hooks:
        raise UsageError("It has no hook. Put @hookimpl above a function like debate_protocols.")
    for hook in hooks:
        if hook not in known:
            raise UsageError(f"There is no hook named {hook}. {suggest(hook, known)}")
