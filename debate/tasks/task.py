"""A task: the question, its labels and its prompts. It is data, read from YAML."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from debate.components.base import Options
from debate.errors import UsageError, suggest
from debate.records.items import Item, Row
from debate.tasks.templates import check_template, render
from debate.util.yaml_files import read_yaml

# What people and spreadsheets vary in a label: `not_ok`, `not-ok`, `Not ok.`, and 2.0 for 2.
_INCIDENTAL = re.compile(r"_|(?<=[a-z])-(?=[a-z])|(?<=[a-z])\.$|(?<=\d)\.0$")
# YAML reads each of these, when bare, as a boolean.
_BOOLEAN_WORDS = {True: ("yes", "true", "on"), False: ("no", "false", "off")}


class Task(Options):
    """What is asked about each item."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = "custom"
    question: str
    subject: str = "item"
    """What prompts call an item."""
    policy: str = ""
    labels: dict[str, tuple[str, ...]] | Literal["options", "open"]
    """Each label with its other spellings, or the item's own `options`, or `open` answers."""
    flagged: str | None = None
    threshold: float | None = Field(default=None, gt=0, lt=1)
    """The probability of the flagged label at which an item gets it."""
    gold: str | None = None
    """The input column with this task's gold labels. None, or `label`, is the row's label."""
    scoring: Literal["exact", "numeric", "model"] = "exact"
    """How an open answer is compared with the gold one."""
    columns: tuple[str, ...] = ()
    """Input columns that prompts may show."""
    language: str | None = None
    """The language of arguments and explanations."""
    enrichers: tuple[Any, ...] = ()
    """Used where the config names none."""
    templates: dict[str, str] = {}
    judge_presets: dict[str, dict[str, Any]] = {}
    """Settings of the `llm` judge that were validated for one model, by that model's name."""

    @model_validator(mode="before")
    @classmethod
    def _allow_shorthand(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        data = dict(data)
        if "labels" in data:
            data["labels"] = _labels(data["labels"])
        if isinstance(flagged := data.get("flagged"), bool):
            words = _BOOLEAN_WORDS[flagged]
            data["flagged"] = next((w for w in words if w in data.get("labels", ())), words[0])
        for key in data.keys() & {"columns", "enrichers"}:
            data[key] = as_list(data[key])
        if isinstance(rules := data.get("policy"), list):
            data["policy"] = "\n".join(f"- {_rule(rule)}" for rule in rules)
        return data

    @model_validator(mode="after")
    def _check(self) -> Self:
        labels = self.labels if isinstance(self.labels, dict) else {}
        if isinstance(self.labels, dict) and len(labels) < 2:
            raise ValueError("a task needs at least two labels.")
        if self.flagged is not None and self.flagged not in labels:
            raise ValueError(f"flagged must be a label. {suggest(self.flagged, labels)}")
        if self.threshold is not None and self.flagged is None:
            raise ValueError("a threshold is for the flagged label. Name one under `flagged`.")
        owners: dict[str, str] = {}
        for label, spellings in labels.items():
            for spelling in (label, *spellings):
                if not _plain(spelling):
                    raise ValueError("a label or a spelling is empty.")
                if owners.setdefault(_plain(spelling), label) != label:
                    raise ValueError(f"'{spelling}' is a spelling of two labels.")
        for name, source in self.templates.items():
            check_template(name, source)
        return self

    @property
    def all_templates(self) -> dict[str, str]:
        return _default_templates() | self.templates

    def has_template(self, name: str) -> bool:
        return name in self.all_templates

    def spellings(self, item: Item | None = None) -> dict[str, tuple[str, ...]]:
        """The labels for an item, each with its other spellings."""
        if isinstance(self.labels, dict):
            return self.labels
        options = item.options if item and self.labels == "options" else {}
        return {label: (text,) for label, text in options.items()}

    def label_for(self, spelling: str, item: Item | None = None) -> str | None:
        """The label that a data file's value stands for, or None if it is not one of them."""
        if self.labels == "open":
            return spelling
        labels, value = self.spellings(item), _plain(spelling)
        for names in ({label: (label,) for label in labels}, labels):
            for label, spellings in names.items():
                if value in map(_plain, spellings):
                    return label
        if self.flagged and len(labels) == 2:
            if value in ("1", "true", "yes"):
                return self.flagged
            if value in ("0", "false", "no"):
                return next(label for label in labels if label != self.flagged)
        return None

    def with_own_gold(self, row: Row) -> Row:
        """The row, with this task's gold column as its label."""
        if self.gold is None or self.gold == "label":
            return row
        gold = (row.value(self.gold) or "").strip()
        return row.model_copy(update={"gold": gold or None})

    def render(self, template: str, item: Item, **variables: Any) -> str:
        """Fill a template. Values are inserted as text and never evaluated."""
        if template not in self.all_templates:
            known = suggest(template, self.all_templates)
            raise UsageError(f"The task '{self.name}' has no template '{template}'. {known}")
        # Private evidence reaches a prompt only through an agent that names it.
        public: dict[str, Any] = item.model_dump(exclude={"evidence"}) | {"evidence": {}}
        task = {key: value for key, value in vars(self).items() if key != "enrichers"}
        shared = {"task": task, "item": public, "labels": list(self.spellings(item))}
        given = {name: _data(value) for name, value in variables.items()}
        return render(template, self.all_templates[template], shared | given)


def _data(value: object) -> object:
    """Templates get plain data, since the sandbox would let them call a model's methods."""
    if isinstance(value, BaseModel):
        return value.model_dump()
    return [_data(part) for part in value] if isinstance(value, list | tuple) else value


def _rule(rule: object) -> str:
    # YAML reads a rule with a colon in it as a mapping.
    if isinstance(rule, Mapping) and all(isinstance(text, str) for text in rule.values()):
        return " ".join(f"{heading}: {text}" for heading, text in rule.items())
    if not isinstance(rule, str):
        raise ValueError("each rule of the policy must be text. Put it in quotation marks.")
    return rule


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def _labels(labels: Any) -> Any:
    """Each label with its spellings, from a list, a mapping, or a list that holds mappings."""
    if labels in ("options", "open"):
        return labels
    if not isinstance(labels, list | tuple | Mapping):
        raise ValueError("labels must be a list, as in [fine, spam], or `options` or `open`.")
    found: dict[str, list[str]] = {}
    for entry in as_list(labels):
        for label, more in entry.items() if isinstance(entry, Mapping) else [(entry, None)]:
            name, *spellings = (word for part in (label, *as_list(more)) for word in _words(part))
            found[name] = spellings
    return found


def _words(value: Any) -> tuple[str, ...]:
    if isinstance(value, bool):
        return _BOOLEAN_WORDS[value][:2]
    if not isinstance(value, str | int | float):
        raise ValueError("a label or a spelling must be text. Put it in quotation marks.")
    return (str(value),)


@lru_cache(maxsize=4096)
def _plain(spelling: str) -> str:
    composed = unicodedata.normalize("NFC", spelling.casefold().strip())
    return " ".join(_INCIDENTAL.sub(" ", composed).split())


@cache
def _default_templates() -> dict[str, str]:
    files = sorted(Path(__file__).parent.glob("prompts/*.yaml"))
    return {name: source for file in files for name, source in read_yaml(file).items()}


@cache
def built_in_templates() -> frozenset[str]:
    """The names that built-in protocols and judges look for."""
    names = {*_default_templates(), "judge.item", "judge.turn"}
    return frozenset(names | {f"{name}.opening" for name in names if "." not in name})


def sole_task(tasks: Sequence[Task], owner: str, remedy: str) -> Task:
    if len(tasks) > 1:
        names = ", ".join(task.name for task in tasks)
        raise UsageError(f"{owner} has several categories ({names}), and this takes one. {remedy}")
    return tasks[0]
