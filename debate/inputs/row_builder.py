"""From a record, with whatever headers it has, to a Row."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from string import ascii_uppercase
from typing import Any

from debate.errors import ItemError
from debate.inputs import exports
from debate.inputs.choices import read_options, shuffled
from debate.inputs.columns import Plan, make_plan
from debate.inputs.image_paths import ImageFinder, is_url
from debate.inputs.layout import layouts
from debate.inputs.options import GOLD_LISTS, MAX_TEXT_CHARACTERS, InputOptions
from debate.inputs.values import (
    UnusableField,
    as_name,
    as_text,
    plain,
    read_probabilities,
    read_texts,
    read_turns,
)
from debate.records.items import GOLD_PREFIX, Row
from debate.records.result import Result

MAX_PLANS = 1024
_HOST = re.compile(r"https?://(?:[^/@]*@)?([\w.:-]{1,260})", re.IGNORECASE)
_FORMULA_ERRORS = ("#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#N/A", "#ERROR!")
_EXPORT_PLAN = Plan(
    {f: f for f in ("id", "text", "caption", "options", "turns", "probabilities")}
    | {field: GOLD_PREFIX + field for field in GOLD_LISTS}
    | {"label": "gold"},
    picture_headers=("image",),
)


class RowBuilder:
    """Builds the rows of one input. A bad value is its row's `problem`, and stops no other."""

    def __init__(
        self, options: InputOptions, images: ImageFinder, *, spreadsheet: bool, to_join: bool
    ) -> None:
        self._options, self._images, self._spreadsheet = options, images, spreadsheet
        self._to_join = to_join
        self._layouts = layouts()
        self._plans: dict[tuple[str, ...], Plan] = {}

    def plan(self, record: Mapping[str, Any]) -> Plan:
        if exports.is_export(record):
            return _EXPORT_PLAN
        headers = tuple(record)
        plan = self._plans.get(headers)
        if plan is None or (plan.unsure and plan.misses_pictures(record)):
            if len(self._plans) >= MAX_PLANS:
                self._plans.clear()
            plan = self._plans[headers] = make_plan(record, self._options, self._layouts)
        return plan

    def build(self, record: Mapping[str, Any], number: int) -> Row:
        plan = self.plan(record)
        exported = plan is _EXPORT_PLAN
        if self._spreadsheet:
            record = exports.from_cells(record) if exported else _with_plain_newlines(record)
        values = {field: record.get(header) for field, header in plan.headers.items()}
        fields: dict[str, Any] = {"id": str(number), "numbered": True}
        try:
            self._read_item(record, values, plan, fields)
            fields["columns"] = (
                exports.passed_through(record)
                if exported
                else {plain(header): plain(record[header]) for header in plan.others}
            )
            for field in filter(values.__contains__, GOLD_LISTS):
                if texts := read_texts(field, values.get(field)):
                    # As a gold column it is exported, and is gold again when it is read back.
                    fields[field], fields["columns"][GOLD_PREFIX + field] = texts, list(texts)
            if plan.option_headers:
                values["options"] = [record[header] for header in plan.option_headers]
            fields["options"] = read_options(values.get("options"))
            if plan.headers.get("label") in plan.option_headers:
                place = plan.option_headers.index(plan.headers["label"])
                fields["gold"] = fields["gold"] and ascii_uppercase[place]
            fields["probabilities"] = read_probabilities(values.get("probabilities"))
            fields["turns"] = read_turns(values.get("turns"))
            if exported:
                fields["verdict"] = exports.read_verdict(record, fields)
                if self._to_join:
                    fields["earlier"] = exports.results_by_rule(record, fields["verdict"])
            self._check(fields, plan)
        except ItemError as error:
            fields["problem"] = str(error)
            if isinstance(error, UnusableField):
                fields["problem_field"] = error.field
        if exported:
            fields.setdefault("verdict", Result(status="failed", reason=fields.get("problem")))
            fields["task"] = task if isinstance(task := record.get("task"), str) else None
        row = Row(**fields)
        # A right answer that is always in one column would always get one letter.
        if (
            self._options.shuffle_options is None
            and plan.headers.get("label") in plan.option_headers
        ):
            return shuffled(row, self._options.seed)
        return row

    def _read_item(
        self, record: Mapping[str, Any], values: dict[str, Any], plan: Plan, fields: dict[str, Any]
    ) -> None:
        cells = [record.get(header) for header in plan.picture_headers]
        if plan is _EXPORT_PLAN and exports.lists_pictures(record):
            cells = [record["images"]]
        if id := as_name(values.get("id")):
            fields.update(id=id, numbered=False)
        elif plan.is_named_by_image and isinstance(cells[0], str) and cells[0].strip():
            name = PurePosixPath(as_name(cells[0]).replace("\\", "/")).name
            fields.update(id=name, numbered=False)
        label = plain(values.get("label"))
        label = plan.layout.label(label) if plan.layout else label
        # An empty list stays, since it may say that no rule is broken.
        if isinstance(label, list) and len(label) == 1:
            label = label[0]
        fields["gold"] = as_name(label) or None
        text = values.get("text")
        if not isinstance(text, str) and isinstance(plain(text), list | dict):
            raise ItemError("The row's text is a list or a mapping. Give it as one string.")
        fields["text"] = as_text(text)
        caption = as_text(values.get("caption"))
        fields["context"] = {"caption": caption} if caption.strip() else {}
        if cells and (self._options.images or self._images.names_only):
            paths = [path for cell in cells for path in self._images.paths(cell, plan.layout)]
            for cell in plan.further_pictures(record, bool(paths)) if plan.spare else ():
                paths += self._images.paths(cell, plan.layout)
            fields["images"] = list(dict.fromkeys(paths))
            said = self._options.text_is_lettering
            by_layout = plan.layout is not None and plan.layout.text_is_lettering
            fields["text_is_lettering"] = by_layout if said is None else said

    def _check(self, fields: dict[str, Any], plan: Plan) -> None:
        images, text = fields.get("images", ()), fields["text"]
        if not self._options.fetch and (link := next(filter(is_url, images), None)):
            fields["problem_field"] = "image"
            raise ItemError(_unfetched(link))
        if self._spreadsheet and text in _FORMULA_ERRORS and plan is not _EXPORT_PLAN:
            raise ItemError(
                f"The row's text is {text}, which a spreadsheet wrote over it. "
                "Type it again, after a ' if it starts with =, + or -."
            )
        size = sum(map(len, (text, *fields["context"].values(), *fields["options"].values())))
        if size > MAX_TEXT_CHARACTERS:
            raise ItemError(
                f"The row's text is over the limit of {MAX_TEXT_CHARACTERS:,} characters. "
                "Shorten or split it."
            )
        if images or text.strip():
            return
        if not self._options.images and plan.picture_headers:
            if fields["context"]:
                return
            raise ItemError("The row has no text, and input.images is false.")
        if plan.others and not plan.fields & {"text", "image"}:
            raise ItemError(f"The row has no text or image. {mapping_hint(plan.others)}")
        raise ItemError("The row has no text or image. Give it one, or remove it.")


def _unfetched(link: str) -> str:
    host = _HOST.match(link)
    fetch = f"Allow its host with --set input.fetch={host[1]}" if host else "Save it as a file"
    return (
        f"The row's image is a URL, and input.fetch lists no host. {fetch}, "
        "or set input.images: false."
    )


def mapping_hint(headers: tuple[str, ...]) -> str:
    shown = ", ".join(f"'{plain(header)[:40]}'" for header in headers[:20])
    return f"Its columns include {shown}. Name yours, as in --set input.columns.text=HEADER."


def _with_plain_newlines(record: Mapping[str, Any]) -> dict[str, Any]:
    """Saving a table on another system changes the line breaks inside its cells too."""
    return {
        header: cell.replace("\r\n", "\n").replace("\r", "\n")
        if isinstance(cell, str) and "\r" in cell
        else cell
        for header, cell in record.items()
    }
