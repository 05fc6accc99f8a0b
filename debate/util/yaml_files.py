"""Reading YAML and checking it against a model, with errors that name the key."""

import re
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from debate.errors import UsageError, suggest
from debate.util.decoding import read_text

Model = TypeVar("Model", bound=BaseModel)

MAX_YAML_VALUES = 100_000
MAX_YAML_BYTES = 2**20
# Text that is pasted from a web page has these where YAML needs a space.
_ODD_SPACE = re.compile(r"(?:^ *|:)[\t\xa0]", re.MULTILINE)
# A # that touches a word, after a value or indented on the next line.
_HASHTAG = re.compile(r"(?:[ \t]+|[ \t]*\r?\n(?P<indent> +))#[^\s#-]")
_PROSE_KEYS = {"policy", "question", "rules", "templates", "persona"}


def validate(model: type[Model], data: object, where: str) -> Model:
    """Validate data, or raise a `UsageError` about the keys under `where`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            path = ".".join(map(str, [where, *problem["loc"]])).lstrip(".")
            if problem["type"] == "extra_forbidden":
                known = _keys(model, problem["loc"][:-1])
                lines.append(f"Unknown key '{path}'. {suggest(str(problem['loc'][-1]), known)}")
            else:
                lines.append(f"{path}: {problem['msg'].removeprefix('Value error, ')}")
        raise UsageError("\n".join(lines)) from None


def _keys(annotation: Any, path: tuple[int | str, ...]) -> set[str]:
    """Return the keys that are allowed at a path."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return {key for part in get_args(annotation) for key in _keys(part, path)}
    fields = annotation.model_fields
    for position, step in enumerate(path):
        if isinstance(step, str) and step in fields:
            return _keys(fields[step].annotation, path[position + 1 :])
    return set(fields)


class _LostText(Exception):
    """It holds the number of a line where a comment would swallow part of a sentence."""


class _Loader(yaml.SafeLoader):
    """A loader whose keys are text, as in a label `no` or `1`, and which drops no words."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._text, self._keys = text, list[object]()

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._keys.append(index.value if isinstance(index, yaml.ScalarNode) else None)
        node = super().compose_node(parent, index)
        if isinstance(node, yaml.ScalarNode) and node.style is None:
            self._refuse_lost_hashtag(node)
        self._keys.pop()
        return node

    def _refuse_lost_hashtag(self, node: yaml.ScalarNode) -> None:
        """Raise if prose runs into a #hashtag, which YAML would drop with all that follows."""
        is_prose = " " in node.value or not _PROSE_KEYS.isdisjoint(self._keys)
        found = is_prose and _HASHTAG.match(self._text, node.end_mark.index)
        if found and (not found["indent"] or len(found["indent"]) >= node.start_mark.column):
            raise _LostText(node.end_mark.line + 1 + bool(found["indent"]))

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"the key '{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


def parse_yaml(text: str, source: str) -> Any:
    """Parse YAML, or raise a `UsageError` that names its `source` and the line."""
    try:
        data = yaml.load(text, _Loader)
    except _LostText as lost:
        raise UsageError(
            f"{source}, line {lost}: YAML reads # as the start of a comment, so the rest of this "
            "text would be lost. Put the whole text in quotation marks. If it is a comment, put "
            "a space after the #."
        ) from None
    except yaml.MarkedYAMLError as error:
        # Its own message quotes the line, which may hold a key.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        odd = _ODD_SPACE.search(text)
        number = odd and text.count("\n", 0, odd.end()) + 1
        hint = f" Line {number} has a tab or a no-break space. Type plain spaces."
        if not odd:
            hint = " Text that holds ': ', or starts with a symbol, needs quotation marks."
        raise UsageError(f"{source}{line} is not valid YAML: {error.problem}.{hint}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise UsageError(f"{source} is not valid YAML, or is nested too deeply.") from None
    # Aliases let a short file stand for an endless one.
    pending, count = [data], 0
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending.extend(value.values() if isinstance(value, dict) else value)
            count += len(value)
        if count > MAX_YAML_VALUES:
            raise UsageError(f"{source} is over the limit of {MAX_YAML_VALUES:,} values.")
    return data


def read_yaml(path: Path) -> dict[str, Any]:
    """Read the mapping in a YAML file."""
    if path.is_file() and path.stat().st_size > MAX_YAML_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_YAML_BYTES >> 20} MB for YAML files.")
    data = parse_yaml(read_text(path), str(path))
    if not isinstance(data, dict | None):
        raise UsageError(f"{path} must hold 'key: value' lines.")
    return data or {}
