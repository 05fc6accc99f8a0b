"""Plugins that are one `.py` file, named in the config."""

import hashlib
import sys
from pathlib import Path
from types import ModuleType

from debate.decoding import read_text
from debate.errors import UsageError
from debate.registry import register, unregister


def load_plugin_file(path: Path) -> None:
    """Run the file and register its hooks. An edited file replaces its earlier self."""
    # Named by the file alone, so that a moved project still resumes its runs.
    name = f"debate_plugin_file_{path.stem.replace('.', '_')}"
    source = read_text(path)
    digest = hashlib.sha256(source.encode()).hexdigest()[:16]
    if earlier := sys.modules.get(name):
        if earlier.__source_digest__ == digest:
            return
        unregister(earlier)
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(__file__=str(path.absolute()), __source_digest__=digest)
    try:
        exec(compile(source, path, "exec"), vars(module))
        register(module)
    except Exception as error:
        del sys.modules[name]
        raise UsageError(
            f"The plugin {path} failed to load: {type(error).__name__}: {error}"
        ) from error
