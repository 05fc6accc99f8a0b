"""The page of limits gives the source's own numbers."""

import re
from pkgutil import resolve_name
from typing import get_args

import pytest

from debate.agents.protocols import Count
from tests.examples.pages import ROOT

MB = 2**20
# The start of each row, and the constants behind its figures, in order.
ROWS = {
    "A row of JSON or CSV": ["debate.inputs.options:MAX_ROW_CHARACTERS"],
    "A row's text": ["debate.inputs.options:MAX_TEXT_CHARACTERS"],
    "Nesting": ["debate.inputs.options:MAX_DEPTH"],
    "An image": ["debate.records.images:MAX_IMAGE_BYTES", "debate.records.images:MAX_IMAGE_PIXELS"],
    "A clip": [
        "debate.records.images:MAX_CLIP_BYTES",
        *(f"debate.media.clips:MAX_CLIP_{what}" for what in ("SECONDS", "FRAMES")),
    ],
    "An animation": [f"debate.media.frames:MAX_ANIMATION_{what}" for what in ("FRAMES", "PIXELS")],
    "A frame of": ["debate.media.frames:MAX_FRAME_PIXELS"],
    "Frames shown": ["debate.media.frames:MAX_FRAMES_SHOWN"],
    "A long image": ["debate.media.tiles:MAX_TILES"],
    "A post's": ["debate.media.views:MAX_VIEWS"],
    "A link": [
        f"debate.media.links:MAX_{what}"
        for what in ("FETCH_SECONDS", "SILENT_SECONDS", "REDIRECTS")
    ],
    "Rules in": ["debate.tasks.rules:MAX_RULES"],
    "Points on": ["debate.tasks.task:MAX_SCALE_POINTS"],
    "Documents for": ["debate.tools.search:MAX_BYTES"],
    "A marked answer": ["debate.tasks.answers.marks:MAX_MARKED_CHARACTERS"],
    "A mathematical": [f"debate.tasks.answers.maths:MAX_{w}" for w in ("CHARACTERS", "SECONDS")],
    "Thought": [
        f"{module}:MAX_THOUGHT_TOKENS"
        for module in ("debate.backends.http.base", "debate_transformers.thought")
    ],
    "Pictures in one": ["debate.backends.http.dialects:MAX_IMAGES"],
    "A call to a tool": ["debate.components.tool:TIMEOUT_SECONDS"],
    "A tool's": ["debate.tools.offered:MAX_RESULT_CHARACTERS"],
    "The calculator's": [
        f"debate.tools.calculator:MAX_{what}" for what in ("EXPRESSION_CHARACTERS", "DIGITS")
    ],
    "Batches that": ["debate.backends.courier:MAX_TRIES"],
    "Files in one": ["debate_web.schemas:MAX_FILES"],
    "A config or": [
        "debate.util.yaml_files:MAX_YAML_BYTES",
        "debate.util.yaml_files:MAX_YAML_VALUES",
    ],
    "Categories": ["debate.tasks.loader:MAX_TASKS"],
    "Tasks that extend": ["debate.tasks.loader:MAX_EXTENDS"],
    "A built-in protocol's": [get_args(Count)[1].metadata[-1].le],
    "Labelled items": ["debate.engine.thresholds:MAX_VALIDATION_ITEMS"],
    "A source of": ["debate_judges.precedent_source:MAX_PRECEDENTS"],
    "Items that": ["debate.training.teaching:MAX_LESSONS"],
    "Runs in a sweep": ["debate.sweeps.plan:MAX_RUNS"],
    "Values of the column": ["debate.evaluation.scores.api:MAX_GROUPS"],
    "Sources and criteria": [
        "debate.evaluation.rating.sources:MAX_SOURCES",
        "debate.evaluation.rating.criteria:MAX_CRITERIA",
    ],
    "A service's response": ["debate.backends.http.endpoint:MAX_REPLY_BYTES"],
    "A reply's text": ["debate.backends.reply_checks:MAX_REPLY_CHARACTERS"],
    "A reply that is searched": ["debate.tasks.reading:MAX_READ_CHARACTERS"],
    "Quotes": ["debate.agents.quotes:MAX_QUOTES"],
    "An error's text": ["debate.util.secrets:MAX_ERROR_CHARACTERS"],
    "`Retry-After`": ["debate.util.retries:MAX_RETRY_AFTER_SECONDS"],
    "A request's body": ["debate_web.guard:MAX_UPLOAD_BYTES", "debate_web.guard:BODY_SECONDS"],
    "A batch": ["debate_web.schemas:MAX_BATCH"],
    "An item's id": ["debate.serving.submissions:MAX_ID_CHARACTERS"],
    "A review's": [
        f"debate.reviewing.reviews:MAX_{what}_CHARACTERS" for what in ("COMMENT", "NAME", "LABEL")
    ],
}


@pytest.mark.parametrize("start", ROWS)
def test_a_limit_is_what_the_source_says(start):
    page = (ROOT / "docs/limits.md").read_text("utf-8")
    [row] = [line for line in page.splitlines() if line.startswith(f"| {start}")]
    figures = re.findall(r"(\d[\d,]*)( MB)?", row.split("|")[2])
    stated = [int(digits.replace(",", "")) * (MB if unit else 1) for digits, unit in figures]
    assert stated == [resolve_name(each) if isinstance(each, str) else each for each in ROWS[start]]
