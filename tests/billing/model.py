"""A stand-in model, and the bill for its calls. What it says depends only on the prompt."""

import base64
import hashlib
import io
import json
import random
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache

import PIL.Image

INPUT_PRICE, OUTPUT_PRICE = 3e-6, 15e-6
WRITE_RATE, READ_RATE = 1.25, 0.1
MESSAGE_TOKENS = 3
# Close to a real tokenizer on English: a word of up to eight letters, or a mark, is one token.
_TOKEN = re.compile(r"\w{1,8}|[^\w\s]")
_WORDS = _TOKEN.findall(
    "the picture and its words show that this joke is aimed at a habit of office life rather than "
    "any group so it would not demean anyone who sees it in context although the caption is sharp"
)


def count(text):
    return len(_TOKEN.findall(text))


@lru_cache(maxsize=256)
def picture(data):
    """The hash and the size of a picture in base64."""
    return _hash(data), PIL.Image.open(io.BytesIO(base64.b64decode(data))).size


def _hash(text):
    return hashlib.sha256(text.encode()).hexdigest()[:24]


class Rejected(Exception):
    """The request breaks one of the provider's rules, and gets a 400."""


@dataclass
class Prompt:
    """A request, whichever provider it came to."""

    max_tokens: int
    cache_minimum: int
    schema: dict | None = None
    tools: list = field(default_factory=list)
    """The names of the tools that it may call now."""
    seed: object = None
    text: str = ""
    images: int = 0
    tokens: int = 0
    prefix: str = ""
    marks: list = field(default_factory=list)
    """The hash and the tokens of the prefix at each breakpoint."""

    def add(self, content, tokens, *, marked=False):
        self.prefix, self.tokens = _hash(self.prefix + content), self.tokens + tokens
        if marked:
            self.mark()

    def add_text(self, text, *, marked=False):
        self.text += text
        self.add(text, count(text), marked=marked)

    def add_image(self, digest, tokens, *, marked=False):
        self.text, self.images = f"{self.text}[{digest}]", self.images + 1
        self.add(digest, tokens, marked=marked)

    def mark(self):
        self.marks.append((self.prefix, self.tokens))
        if len(self.marks) > 4:
            raise Rejected("A request may have at most 4 cache breakpoints.")

    @property
    def identity(self):
        """What makes it one call, wherever its breakpoints are."""
        return _hash(json.dumps([self.text, self.schema, self.tools, self.seed]))


@dataclass
class Said:
    text: str = ""
    tool: str | None = None
    cut: bool = False
    refused: bool = False
    thought: int = 0
    output: int = 0
    read: int = 0
    written: int = 0


class Account:
    """Answers prompts, and keeps the prompt cache and the bill."""

    def __init__(self, argument_tokens):
        self.argument_tokens = argument_tokens
        self.thought_tokens = 0
        self.script = lambda prompt: None
        """It may return a `Said` in place of the model's, or raise `Rejected`."""
        self.dollars = 0.0
        self.paid = Counter()
        """How often each call was billed."""
        self.tokens = Counter()
        self._cached = set()

    def answer(self, prompt, rate=1.0):
        """Bill a call. What it writes to the cache can be read only after `publish`."""
        said = self.script(prompt) or self._say(prompt)
        said.output = count(said.text) + said.thought + 10 * bool(said.tool)
        marks = [mark for mark in prompt.marks if mark[1] >= prompt.cache_minimum]
        said.read = max((tokens for key, tokens in marks if key in self._cached), default=0)
        said.written = marks[-1][1] - said.read if marks else 0
        plain = prompt.tokens - said.read - said.written
        weighted = plain + said.read * READ_RATE + said.written * WRITE_RATE
        self.dollars += rate * (weighted * INPUT_PRICE + said.output * OUTPUT_PRICE)
        self.paid[prompt.identity] += 1
        self.tokens.update(plain=plain, read=said.read, written=said.written, output=said.output)
        return said

    def publish(self, prompt):
        self._cached.update(key for key, tokens in prompt.marks if tokens >= prompt.cache_minimum)

    def _say(self, prompt):
        draw = random.Random(prompt.identity)
        thought = min(self.thought_tokens, prompt.max_tokens)
        room = prompt.max_tokens - thought
        if not room:
            return Said(cut=True, thought=thought)
        if prompt.tools and "[result]" not in prompt.text:
            return Said(tool=prompt.tools[0], thought=thought)
        if prompt.schema:
            # Both of a judge's orders get one verdict, since they have the same words.
            draw = random.Random(" ".join(sorted(_TOKEN.findall(prompt.text))))
            fields = prompt.schema["properties"].items()
            picked = {name: _pick(draw, field.get("enum")) for name, field in fields}
            return Said(json.dumps(picked, separators=(",", ":")), thought=thought)
        length = min(self.argument_tokens, room)
        words = [draw.choice(_WORDS) if n % 12 else "." for n in range(length - 1, -1, -1)]
        text = " ".join(words).replace(" .", ".")
        return Said(text, cut=self.argument_tokens > room, thought=thought)


def _pick(draw, choices):
    return draw.choice(sorted(set(choices) - {"undecided"})) if choices else "It is plain."
