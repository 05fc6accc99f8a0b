"""A request's messages as a service gets them: made safe, and in the order that it can cache."""

import hashlib
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from debate.backends.base import CachePrefix
from debate.backends.http.logprobs import verdict_schema
from debate.records.calls import CHARACTERS_PER_TOKEN, Message, Request
from debate.records.images import Image

# Servers read these in a message as an image slot or the end of a turn.
_CONTROL_TOKEN = re.compile(
    r"<(?=\|[^\s<>|]{1,40}\|>|/?s>|image>|\w{0,20}_\w{1,30}>)|\[(?=img(?:-\d+)?\]|/?INST\])"
)


class Part(NamedTuple):
    """A text or a picture of a message."""

    content: str | Image
    cached: bool = False
    """Other calls share the prompt up to the end of this part, so it earns a cache breakpoint."""


def without_control_tokens(message: Message) -> Message:
    """The message with a zero-width space in each control token, which makes it plain text."""
    places = [found.end() for found in _CONTROL_TOKEN.finditer(message.text)]
    if not places:
        return message
    changes: dict[str, object] = {"text": _CONTROL_TOKEN.sub("\\g<0>\u200b", message.text)}
    for name in ("run_prefix", "item_prefix"):
        length = getattr(message, name)
        changes[name] = length + sum(place <= length for place in places)
    return message.model_copy(update=changes)


def parts_of(message: Message) -> list[Part]:
    """Split a message into what all items share, its pictures, the item's text and the rest."""
    text, shared = message.text, message.run_prefix
    end = max(shared, message.item_prefix)
    start = _texts(text[:shared], cached=True)
    item = [*map(Part, message.images), *_texts(text[shared:end])]
    if item and message.item_prefix:
        item[-1] = item[-1]._replace(cached=True)
    return [*start, *item, *_texts(text[end:])]


def _texts(text: str, *, cached: bool = False) -> list[Part]:
    """Services reject a part that is blank."""
    return [Part(text, cached)] if text.strip() else []


def marked_prefixes(request: Request, count_image: Callable[[Image], int]) -> Iterator[CachePrefix]:
    """Each prefix that the messages mark. Its key doesn't depend on the other marks."""
    head = preamble(request)
    seen, tokens = hashlib.sha256(head.encode()), count_text(head)
    for place, message in enumerate(request.messages):
        calls = "".join(call.id + call.arguments for call in message.tool_calls)
        seen.update(f"\0{message.role}{calls}\0".encode(errors="replace"))
        tokens += count_text(calls)
        for_run = bool(message.text[: message.run_prefix].strip())
        for content, cached in parts_of(message):
            if isinstance(content, Image):
                seen.update(content.sha256.encode())
                tokens += count_image(content)
            else:
                seen.update(content.encode(errors="replace"))
                tokens += count_text(content)
            if cached:
                yield CachePrefix(seen.hexdigest(), tokens, None if for_run else place)
            for_run = False


def only_marked(messages: Sequence[Message], prefixes: Sequence[CachePrefix]) -> list[Message]:
    """The messages with no marks but those of these prefixes."""
    kept = {prefix.message for prefix in prefixes}
    unmarked = []
    for place, message in enumerate(messages):
        changes = {}
        if message.item_prefix and place not in kept:
            changes["item_prefix"] = 0
        # It still goes before the pictures, for the servers that cache without being asked.
        if message.run_prefix and None not in kept and not message.image:
            changes["run_prefix"] = 0
        unmarked.append(message.model_copy(update=changes) if changes else message)
    return unmarked


def preamble(request: Request) -> str:
    """The tools and the schema, which a service puts before the messages."""
    tools = "".join(tool.model_dump_json() for tool in request.tools)
    if not request.choices:
        return tools
    return tools + json.dumps(verdict_schema(request, sorted(request.choices)))


def count_text(text: str) -> int:
    """An estimate of a text's tokens. It counts bytes, since other scripts take more tokens."""
    return len(text.encode(errors="replace")) // CHARACTERS_PER_TOKEN


@lru_cache(maxsize=1024)
def size_as_sent(image: Image, max_side: int) -> tuple[int, int]:
    """A picture's width and height once it is scaled down."""
    import PIL.Image

    return PIL.Image.open(io.BytesIO(image.encode(max_side)[0])).size
