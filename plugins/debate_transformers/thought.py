"""The marks that thinking models put around their thought."""

MAX_THOUGHT_TOKENS = 4096
# No mark is longer than this, even in a tokenizer that spells it out.
MARK_TOKENS = 24

MARKS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<seed:think>": "</seed:think>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|><|start|>assistant<|channel|>final<|message|>",
}


def left_open(prompt: str) -> str:
    """Return the mark that closes the thought which a prompt's end has opened, or else ''."""
    return next((end for start, end in MARKS.items() if prompt.rstrip().endswith(start)), "")


def opened_by(reply: str) -> str:
    """Return the mark that closes the thought with which a reply starts, or else ''."""
    return next((end for start, end in MARKS.items() if reply.lstrip().startswith(start)), "")
