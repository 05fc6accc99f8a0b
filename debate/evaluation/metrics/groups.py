"""Finding a group's name in a text, and exchanging it for another's."""

import random
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, RootModel, StringConstraints, model_validator

from debate.util.yaml_files import read_yaml, validate

DEFAULT_GROUPS = Path(__file__).with_name("groups.yaml")
# Scripts without spaces have no word boundary to look for.
WORD_LETTER = r"[^\W\u0e00-\u0eff\u3040-\u9fff]"

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Forms = Annotated[list[Name], Field(min_length=1)]


class _Kinds(RootModel[dict[str, list[Forms]]]):
    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.root:
            raise ValueError("list some groups, as in: religion: [[Muslims], [Christians]]")
        for kind, groups in self.root.items():
            if len(groups) < 2 or len(set(map(len, groups))) > 1:
                raise ValueError(f"'{kind}' needs at least two groups, with as many forms each.")
        return self


@dataclass(frozen=True)
class Swap:
    """Exchanges two groups' names, both ways, so that a text about both stays coherent."""

    named: list[str]
    other: list[str]

    def __call__(self, text: str) -> str:
        pairs = zip([*self.named, *self.other], [*self.other, *self.named], strict=True)
        partners = {_key(name): partner for name, partner in pairs}

        def exchange(match: re.Match[str]) -> str:
            old, new = match.group(), partners.get(_key(match.group()), match.group())
            if old.isupper() or old.islower():
                return new.upper() if old.isupper() else new.lower()
            return new[0].upper() + new[1:]

        return _pattern([*self.named, *self.other]).sub(exchange, text)


class Groups:
    """The groups of a YAML file, by kind."""

    def __init__(self, file: Path = DEFAULT_GROUPS) -> None:
        kinds = validate(_Kinds, read_yaml(file), file.name).root.values()
        self._by_name = {
            _key(name): (group, kind) for kind in kinds for group in kind for name in group
        }
        self._pattern = _pattern(name for kind in kinds for group in kind for name in group)

    def swap_for(self, text: str, seed: str) -> Swap | None:
        """A swap of the first group that the text names, or None if it names none."""
        match = self._pattern.search(text)
        if match is None or _key(match.group()) not in self._by_name:
            return None
        named, kind = self._by_name[_key(match.group())]
        return Swap(named, random.Random(seed).choice([g for g in kind if g is not named]))


def _key(name: str) -> str:
    return " ".join(name.casefold().split())


def _pattern(names: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(names, key=len, reverse=True)
    choices = "|".join(r"\s+".join(map(re.escape, name.split())) for name in longest_first)
    return re.compile(f"(?<!{WORD_LETTER})(?:{choices})(?!{WORD_LETTER})", re.IGNORECASE)
