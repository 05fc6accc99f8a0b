"""What the service takes and gives, as its OpenAPI document describes it."""

import base64
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

import debate

MAX_BATCH = 32
MAX_FILES = 200
FILE_FIELDS = ("image", "images")
NO_PATHS = "Paths and URLs are never read."


class Item(BaseModel):
    """A text, pictures or clips, or both."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    text: str = Field("", examples=["Monday morning. Coffee, my best friend."])
    image: str | None = Field(None, description="The image's bytes: a file, or base64 in JSON.")
    images: list[str] = Field([], description="Several pictures or clips, judged as one post.")
    id: str | None = Field(None, description="By default a hash of the item's content.")
    caption: str = Field("", description="A description of the image.")
    options: dict[str, str] = Field({}, description="For multiple choice: A, B, ... with texts.")
    columns: dict[str, str] = Field({}, description="Other values, which come back in the row.")

    def submission(self, uploads: Sequence[bytes] = ()) -> debate.Submission:
        encoded = [self.image, *self.images] if self.image else self.images
        try:
            files = [base64.b64decode("".join(each.split()), validate=True) for each in encoded]
        except ValueError:
            raise debate.UsageError(f"An image must be its bytes in base64. {NO_PATHS}") from None
        if not all((*files, *uploads)):
            raise debate.UsageError("One of the files is empty. Remove it, or save it again.")
        fields = self.model_dump(exclude=set(FILE_FIELDS))
        return debate.Submission(images=[*files, *uploads], **fields)


class Batch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    items: list[Item] = Field(min_length=1, max_length=MAX_BATCH)


class Row(BaseModel):
    """A row of `debate export`."""

    model_config = ConfigDict(extra="allow")

    id: str
    task: str = Field(description="The category, or the policy.")
    image: str | None = Field(description="Where the server keeps the image.")
    images: list[str] | None = Field(None, description="All of them, if it has several.")
    text: str
    status: Literal["decided", "undecided", "refused", "failed"]
    reason: str | None = Field(description="Why it is not decided, or the judge's own remark.")
    label: str | None = Field(description="Null unless decided.")
    probabilities: dict[str, float] | None
    explanation: str | None
    rules: list[str] | None = Field(None, description="With a policy's rules: those it breaks.")
    severity: str | None = Field(None, description="The worst among those rules.")
    by_rule: dict[str, Any] | None = Field(None, description="Each rule's own verdict and review.")
    rationale: str | None = Field(None, description="The judge's reasoning, if it gave some.")
    score: float | None = Field(None, description="For a task with a scale.")
    reviewed_label: str | None = Field(
        None, description="A person's label for it or for the same content. It outranks `label`."
    )
    turns: list[debate.Turn] | None
    usage: dict[str, float | None]
    route: str | None = Field(None, description="With triage: triaged, checked or repost.")


class Results(BaseModel):
    results: list[Row] = Field(description="In the order sent: a row for each item and category.")


class Health(BaseModel):
    status: Literal["ok"]
    load: int = Field(description="Items under way or waiting.")
    capacity: int


class Problem(BaseModel):
    detail: str = Field(description="The cause, and the remedy.")


def request_body(*, batch: bool) -> dict[str, Any]:
    """Describe a request's body for OpenAPI, as FastAPI can't where it is JSON or a form."""
    item = Item.model_json_schema()
    if batch:
        schema = Batch.model_json_schema()
        del schema["$defs"]
        schema["properties"]["items"]["items"] = item
        content = {"application/json": {"schema": schema}}
    else:
        fields: dict[str, Any] = {name: {"type": "string"} for name in ("text", "id", "caption")}
        fields["image"] = {"type": "string", "format": "binary"}
        fields["images"] = {"type": "array", "items": fields["image"]}
        form = {"type": "object", "properties": fields, "additionalProperties": False}
        content = {"application/json": {"schema": item}, "multipart/form-data": {"schema": form}}
    return {"requestBody": {"required": True, "content": content}}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in statuses}


_MEANINGS = {
    400: "The body can't be parsed.",
    404: "No item with that id has been judged.",
    408: "The body took too long to arrive.",
    409: "The id belongs to an item with other content.",
    413: "The body is too large.",
    415: "The Content-Type is not one of those listed.",
    422: "The item can't be judged as it is.",
    429: "The queue is full. Retry-After says how many seconds to wait.",
    503: "A backend, the budget or the disk stops all judging.",
}
