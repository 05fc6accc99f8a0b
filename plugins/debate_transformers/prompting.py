"""From a request to a model's tokens."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from jinja2 import TemplateError

from debate import Image, ItemError, Message, Request
from debate_transformers.thought import left_open
from debate_transformers.vocabulary import name_unknown_emoji

Tokens = tuple[int, ...]
TAIL_CHARACTERS = 24


class Prompter:
    """Applies one model's chat template and tokenizer."""

    def __init__(self, processor: Any, *, encoder_decoder: bool) -> None:
        self.processor = processor
        self.tokenizer = getattr(processor, "tokenizer", processor)
        self.image_token = str(getattr(processor, "image_token", ""))
        self._takes_images = processor is not self.tokenizer
        self._encoder_decoder = encoder_decoder
        thinks = "enable_thinking" in str(processor.chat_template)
        self._no_thinking = {"enable_thinking": False} if thinks else {}
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.added_ids = set(self.tokenizer.added_tokens_decoder)
        added = self.tokenizer.added_tokens_decoder.values()
        markers = {t.content for t in added if t.special or t.content.startswith(("<", "["))}
        markers = {marker for marker in markers | {self.image_token} if len(marker.strip()) > 1}
        self._markers = re.compile(f"(?=({'|'.join(map(re.escape, sorted(markers))) or '(?!)'})).")
        self._spell = lru_cache(maxsize=1024)(self._spellings)

    def text(self, request: Request) -> str:
        """Write out the prompt, with one placeholder for each image."""
        if request.images and not self._takes_images:
            raise ItemError("The model takes no images. Remove `images: true` from its backend.")
        if self.processor.chat_template:
            chat = [{"role": m.role, "content": self._content(m)} for m in request.messages]
            try:
                text = self.processor.apply_chat_template(
                    chat, tokenize=False, add_generation_prompt=True, **self._no_thinking
                )
            except TemplateError as error:
                raise ItemError(f"The model's chat template refused the prompt: {error}") from error
        else:
            lines = [
                self.image_token * len(m.images) + self._defuse(m.text) for m in request.messages
            ]
            text = "\n".join(lines if self._encoder_decoder else [*lines, ""])
        if (request.prefill or request.choices) and (mark := left_open(text)):
            # The reply's start is given or scored, so the template's thought stays empty.
            text += f"{mark}\n\n"
        if not request.prefill:
            return str(text)
        return f"{text}{_gap(text)}{self._defuse(request.prefill)}"

    def ids(self, text: str) -> list[int]:
        """Tokenize a prompt that has no images."""
        encoded = self.processor(text=[text], add_special_tokens=self._needs_markers(text))
        return list(encoded["input_ids"][0])

    def ids_after(self, control_id: int, text: str) -> list[int]:
        """Tokenize text as it is after a control token, which can differ from a prompt's start."""
        control = self.tokenizer.convert_ids_to_tokens(control_id)
        ids = self.tokenizer.encode(control + text, add_special_tokens=False, verbose=False)
        return list(ids[ids.index(control_id) + 1 :])

    def whole_ids(self, request: Request) -> list[int]:
        """Tokenize a request's prompt, with the tokens that stand for its images."""
        if not request.images:
            return self.ids(self.text(request))
        return list(self.inputs(request)["input_ids"][0].tolist())

    def inputs(self, *requests: Request) -> Any:
        """Return all that the model's forward pass takes for these requests, as one batch."""
        return self.process([self.text(r) for r in requests], [r.images for r in requests])

    def process(self, texts: list[str], images: Sequence[Sequence[Image]]) -> Any:
        """Run the processor on texts that each have a list of images."""
        settings: dict[str, Any] = {}
        if any(images):
            settings["images"] = [[image.load() for image in each] for each in images]
        if len(texts) > 1:
            side = "right" if self._encoder_decoder else "left"
            settings |= {"padding": True, "padding_side": side}
        markers = self._needs_markers(texts[0])
        return self.processor(
            text=texts, **settings, add_special_tokens=markers, return_tensors="pt"
        )

    def choices(self, request: Request) -> dict[str, list[Tokens]]:
        """List the tokens with which a reply could spell each choice."""
        tail = "" if self._encoder_decoder else self.text(request)[-TAIL_CHARACTERS:]
        return self._spell(tail, request.choices)

    def _spellings(self, tail: str, choices: tuple[str, ...]) -> dict[str, list[Tokens]]:
        # Tokenized after the prompt's end, since a word's first token depends on what precedes it.
        before = self.tokenizer.encode(tail, add_special_tokens=False)
        spellings: dict[str, list[Tokens]] = {}
        for choice in choices:
            capital = choice[:1].upper() + choice[1:]
            forms = {choice} if capital in choices else {choice, capital}
            spellings[choice] = []
            for form in sorted(map(self._defuse, forms)):
                ids = self.tokenizer.encode(tail + _gap(tail) + form, add_special_tokens=False)
                if ids[: len(before)] != before:
                    ids = before + self.tokenizer.encode(form, add_special_tokens=False)
                spellings[choice].append(tuple(ids[len(before) :]))
        return {choice: sorted(set(forms)) for choice, forms in spellings.items()}

    def _content(self, message: Message) -> Any:
        text = self._defuse(message.text)
        if not self._takes_images:
            return text
        return [{"type": "image"}] * len(message.images) + [{"type": "text", "text": text}]

    def _defuse(self, text: str) -> str:
        """Name unknown emoji, and break up `<image>` or `</s>` with a space, so it stays text."""
        return self._markers.sub(r"\g<0> ", name_unknown_emoji(self.tokenizer, text))

    def _needs_markers(self, text: str) -> bool:
        if self.processor.chat_template and not self._takes_images:
            return False
        return not (self.tokenizer.bos_token and text.startswith(self.tokenizer.bos_token))


def _gap(text: str) -> str:
    """Return the space that starts a reply after `Assistant:`, but not after a line break."""
    return " " if text and not text[-1].isspace() and text[-1] != ">" else ""
