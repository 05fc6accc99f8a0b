"""Whether an explanation names the group that is attacked, and no other."""

import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import RootModel

from debate.evaluation.metrics.groups import WORD_LETTER, Name
from debate.util.yaml_files import read_yaml, validate

DEFAULT_TARGETS = Path(__file__).with_name("targets.yaml")
_PEOPLE = "(?:people|person|folk|individual|community|m[ae]n|wom[ae]n|male|female|boy|girl)s?"


class _Groups(RootModel[dict[Name, list[Name]]]):
    pass


class Targets:
    """The groups of a YAML file, and any gold target that it doesn't list."""

    def __init__(self, gold: Iterable[str], file: Path = DEFAULT_TARGETS) -> None:
        listed = validate(_Groups, read_yaml(file), file.name).root
        self._groups = {
            _plain(name): _plain(group)
            for group, names in listed.items()
            for name in (group, *names)
        }
        self._compile()
        self._gold = {}
        for target in set(gold):
            match = self._pattern.fullmatch(name := _plain(target))
            self._gold[target] = self._group(match) if match else name.removesuffix("s") or name
        self._groups = {group: group for group in self._gold.values()} | self._groups
        self._compile()

    def is_right(self, explanation: str, targets: Iterable[str]) -> bool:
        named = set(map(self._group, self._pattern.finditer(_plain(explanation))))
        return bool(named) and named <= {self._gold[target] for target in targets}

    def _compile(self) -> None:
        # The longest name wins, so "American Indians" are neither Americans nor Indians.
        self._names = sorted(self._groups, key=lambda name: (-len(name), name))
        choices = "|".join(f"({_forms(name)})" for name in self._names) or "(?!)"
        self._pattern = re.compile(
            # "Muslim women" are one group, not two.
            f"(?<!{WORD_LETTER})(?:{choices})(?: {_PEOPLE})?(?!{WORD_LETTER})"
        )

    def _group(self, match: re.Match[str]) -> str:
        return self._groups[self._names[(match.lastindex or 0) - 1]]


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("-", " ").split()).removeprefix("the ")


def _forms(name: str) -> str:
    words = (_PEOPLE if word == "people" else re.escape(word) for word in name.split())
    return " ".join(words) + "s?"
