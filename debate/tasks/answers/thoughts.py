"""Removing the private reasoning that some models write into a reply."""

import re

_TAG = r"(?:\w{1,12}:)?(?:think|thinking|thoughts?|reasoning|scratchpad|inner_monologue)"
# How each family of models opens its thoughts, and closes them.
_MARKS = (
    (rf"<\|?{_TAG}\|?>", rf"<(?:/|\|/|/\|){_TAG}\|?>"),
    (r"(?-i:\[(?:THINK|THINKING|THOUGHT)\])|\[think\]", rf"\[/{_TAG}\]"),
    ("◁think▷", "◁/think▷"),
    (r"<\|(?:begin_of_thought|start_thinking)\|>", r"<\|(?:end_of_thought|end_thinking)\|>"),
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),
    (r"<\|channel>thought|<unused94>", r"<channel\|>|<unused95>"),
    (r"<\|channel\|>analysis", r"<\|channel\|>final\s?<\|message\|>|assistantfinal"),
    (r"\A\s*Here is my thought process:", r"^Here is my response:"),
    (r"\A\s*Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),
    (r"\A\s*Thinking\.\.\.$", r"^\.\.\.done thinking\."),
)
_OPEN, _CLOSE = ("|".join(marks) for marks in zip(*_MARKS, strict=True))
_MARK = re.compile(rf"(?P<open>{_OPEN})|{_CLOSE}", re.IGNORECASE | re.MULTILINE)
_WRAPPING = re.compile(
    r"<\|(?:(?:begin|end)_of_solution|(?:start|end)_response|(?:begin|end)_of_box|return|end)\|>"
    r"|<\|start\|>assistant|\[END FINAL RESPONSE\]",
    re.IGNORECASE,
)
# Every mark above holds one of these, so most replies need no search.
_HINTS = ("<", "[", "◁", "assistantfinal", "Here ", "Thinking...")
_QUOTE_REACH = 300


def without_thoughts(reply: str) -> str:
    """Return what a reply says aloud. A thought that never closes runs to the end."""
    if not any(hint in reply for hint in _HINTS):
        return reply.strip()
    said: list[str] = []
    start, thinking, has_thought = 0, False, False
    for mark in _MARK.finditer(reply):
        if not thinking and _is_quoted(
            reply[max(start, mark.start() - _QUOTE_REACH) : mark.start()]
        ):
            continue
        if mark["open"] and not thinking:
            said.append(reply[start : mark.start()])
        elif not mark["open"] and not thinking and has_thought:
            # The mark that seemed to close the thought was only a part of it.
            del said[1:]
        # A close alone ends a thought that the chat template opened.
        start, thinking, has_thought = mark.end(), bool(mark["open"]), True
    if not thinking:
        said.append(reply[start:])
    return _WRAPPING.sub("", "".join(said)).strip()


def _is_quoted(before: str) -> bool:
    """Tell whether a mark stands in a quotation, where it may be the item's own text."""
    line = before.rpartition("\n")[2]
    unclosed = line.count('"') % 2 or line.count("`") % 2 or line.count("“") > line.count("”")
    return bool(unclosed) or line.endswith((" '", "‘"))
