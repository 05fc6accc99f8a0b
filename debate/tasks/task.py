"""A task: the question, its labels and its prompts. It is data, read from YAML."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from debate.components.base import Later, Options
from debate.errors import UsageError, suggest
from debate.records.items import Item, Row
from debate.tasks.answers.base import Answers, folded
from debate.tasks.answers.choices import Labels, Pair, Scale
from debate.tasks.answers.open_answers import Mathematics, Number, Text
from debate.tasks.rules import RULE_COLUMNS, Rule, Severity, check_ids, listed_ids
from debate.tasks.templates import check_template, render
from debate.util.yaml_files import read_yaml

MAX_SCALE_POINTS = 101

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
    scale: Later[tuple[int, int] | None] = None
    """The lowest and the highest score. The labels are then the whole numbers between them."""
    pairwise: Later[bool] = False
    """An item's two options are responses, and the answer is the better one or a tie."""
    rules: Later[dict[str, Rule]] = {}
    """A policy's rules by id. One debate covers them all, and each gets a verdict."""
    among_rules: Later[tuple[str, ...]] = ()
    """In a rule's own task, the ids of all the rules of its policy."""
    severity: Later[Severity | None] = None
    """How bad it is to get the flagged label."""
    flagged: str | None = None
    threshold: float | None = Field(default=None, gt=0, lt=1)
    """The probability of the flagged label at which an item gets it."""
    gold: str | None = None
    """The input column with this task's gold labels. None, or `label`, is the row's label."""
    scoring: Literal["exact", "numeric", "math", "model"] = "exact"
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
        if data.get("scale") is not None:
            points = _points(data["scale"])
            if list(_labels(data.setdefault("labels", points))) != points:
                raise ValueError("a task has `labels` or a `scale`. Describe scores in `policy`.")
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
        if self.pairwise and self.labels != "options":
            raise ValueError("a pairwise task has `labels: options`.")
        if self.rules and (self.flagged is None or len(labels) != 2):
            raise ValueError("rules need two labels, one of them flagged, as `moderation` has.")
        check_ids(self.rules)
        owners: dict[str, str] = {}
        for label, spellings in labels.items():
            for spelling in (label, *spellings):
                if not folded(spelling):
                    raise ValueError("a label or a spelling is empty.")
                if owners.setdefault(folded(spelling), label) != label:
                    raise ValueError(f"'{spelling}' is a spelling of two labels.")
        for name, source in self.templates.items():
            check_template(name, source)
        return self

    @property
    def all_templates(self) -> dict[str, str]:
        return _default_templates() | self.templates

    def has_template(self, name: str) -> bool:
        return name in self.all_templates

    def answers(self, item: Item | None = None) -> Answers:
        """Return the type of an item's answers, which reads and compares them."""
        if self.labels == "open":
            return {"numeric": Number, "math": Mathematics}.get(self.scoring, Text)()
        if self.scale:
            return Scale.between(*self.scale)
        if isinstance(self.labels, dict):
            return Labels.of(tuple(self.labels.items()), self.flagged, self.subject)
        if self.pairwise:
            return Pair.between(tuple(item.options) if item and item.options else ("A", "B"))
        return _options(item)

    def spellings(self, item: Item | None = None) -> dict[str, tuple[str, ...]]:
        """Return the labels for an item, each with its other spellings."""
        return self.labels if isinstance(self.labels, dict) else self.answers(item).spellings

    def stances(self, item: Item | None = None) -> tuple[str, ...]:
        """Return the labels that get an advocate: all but a tie, and only the ends of a scale."""
        return self.answers(item).stances

    def label_for(self, spelling: str, item: Item | None = None) -> str | None:
        """Return the answer that a gold or a reviewer's value stands for, or None if it is none."""
        return self.answers(item).value(spelling)

    def same_answer(self, answer: str | None, gold: str | None, item: Item | None = None) -> bool:
        """Tell whether two answers are one by value, as 4.0 and 4 are. None equals nothing."""
        if answer is None or gold is None:
            return False
        if self.labels == "open" and item and gold in item.options:
            # The question lists its options, and an answer may give the letter or the text.
            return _options(item).stated(answer) == gold
        return self.answers(item).same(answer, gold)

    def categories(self) -> tuple["Task", ...]:
        """Return an ordinary task for each rule, named by its id, or this task if it has none."""
        own: list[dict[str, Any]] = [
            {
                "name": id,
                "gold": id,
                "policy": self._policy_with({id: rule}),
                "rules": {},
                "among_rules": tuple(self.rules),
                "severity": rule.severity,
                "threshold": rule.threshold or self.threshold,
            }
            for id, rule in self.rules.items()
        ]
        return tuple(self.model_copy(update=fields) for fields in own) or (self,)

    def _policy_with(self, rules: Mapping[str, Rule]) -> str:
        lines = [f"{id}: {rule.text}" for id, rule in rules.items()]
        return "\n".join(filter(None, [self.policy, *lines]))

    def with_own_gold(self, row: Row) -> Row:
        """Return the row, with this task's gold column as its label."""
        if self.gold is None or self.gold == "label":
            return row
        gold = (row.value(self.gold) or "").strip()
        if self.among_rules and not gold:
            gold = self._gold_from_list(row)
        return row.model_copy(update={"gold": gold or None})

    def _gold_from_list(self, row: Row) -> str:
        """Find a rule's gold label in a cell that lists the broken rules."""
        cells = (row.value(name, keep_empty=True) for name in RULE_COLUMNS)
        cell = next((cell for cell in cells if cell not in (None, "null")), row.gold)
        if cell is None:
            return ""
        broken = listed_ids(cell, self.among_rules)
        cleared = next(label for label in self.spellings() if label != self.flagged)
        if broken is not None:
            return str(self.flagged) if self.name in broken else cleared
        # "Prohibited" doesn't say under which rule. Anything else is named as an unknown label.
        return {cleared: cleared, self.flagged: ""}.get(self.label_for(cell) or cell, cell)

    def render(self, template: str, item: Item, **variables: Any) -> str:
        """Fill a template. Values are inserted as text and never evaluated."""
        if template not in self.all_templates:
            known = suggest(template, self.all_templates)
            raise UsageError(f"The task '{self.name}' has no template '{template}'. {known}")
        # Private evidence reaches a prompt only through an agent that names it.
        public: dict[str, Any] = item.model_dump(exclude={"evidence"}) | {"evidence": {}}
        task = {key: value for key, value in vars(self).items() if key != "enrichers"}
        if self.rules:
            task |= {"policy": self._policy_with(self.rules), "rules": list(self.rules)}
        shared = {"task": task, "item": public, "labels": list(self.spellings(item))}
        given = {name: _data(value) for name, value in variables.items()}
        return render(template, self.all_templates[template], shared | given)


def _options(item: Item | None) -> Labels:
    options = item.options if item else {}
    return Labels.of(tuple((label, (text,)) for label, text in options.items()))


def _data(value: object) -> object:
    """Turn a value into plain data, since the sandbox would let a template call its methods."""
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
    """Read each label with its spellings from a list, a mapping, or a list that holds mappings."""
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


def _points(scale: Any) -> list[str]:
    is_pair = isinstance(scale, list | tuple) and [type(end) for end in scale] == [int, int]
    if not (is_pair and 0 < scale[1] - scale[0] < MAX_SCALE_POINTS):
        raise ValueError(
            "a scale is its lowest and highest whole number, as in [1, 5], and has at most "
            f"{MAX_SCALE_POINTS} points."
        )
    return [str(point) for point in range(scale[0], scale[1] + 1)]


@cache
def _default_templates() -> dict[str, str]:
    files = sorted(Path(__file__).parent.glob("prompts/*.yaml"))
    return {name: source for file in files for name, source in read_yaml(file).items()}


@cache
def built_in_templates() -> frozenset[str]:
    """Return the names that built-in protocols and judges look for."""
    names = {*_default_templates(), "judge.item", "judge.turn"}
    return frozenset(names | {f"{name}.opening" for name in names if "." not in name})


def sole_task(tasks: Sequence[Task], owner: str, remedy: str) -> Task:
    if len(tasks) > 1:
        names = ", ".join(task.name for task in tasks)
        raise UsageError(f"{owner} has several categories ({names}), and this takes one. {remedy}")
    return tasks[0]
