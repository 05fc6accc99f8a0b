import asyncio
import sys
import threading
from concurrent.futures import Future
from typing import ClassVar
from weakref import WeakKeyDictionary

from debate import Case, Cue, Debater, Turn, UsageError, hookimpl, printable, read_label

# Two people may be called on at once, but there is one terminal.
_terminal: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


class Person(Debater):
    """Someone at the terminal. Their turns are stored, so a resumed run doesn't ask again."""

    interactive: ClassVar[bool] = True
    """The run takes one item at a time, and shows no progress bar."""

    async def speak(self, case: Case, cue: Cue) -> Turn:
        item = case.item
        private = {name: item.evidence[name] for name in self.evidence if name in item.evidence}
        said = [turn for earlier, own in cue.history for turn in (*earlier.heard, own)]
        parts = [
            case.render("item"),
            case.render("evidence", evidence=private) if private else "",
            case.render("heard", turns=[*said, *cue.heard]),
            case.render("role", stance=cue.stance) if cue.stance else "",
            cue.instruction,
            case.render("manner", wants_answer=cue.wants_answer),
        ]
        prompt = "\n".join(filter(None, parts))
        heading = f"--- Item {item.id}, round {cue.round}. You are {cue.speaker}."
        picture = f"Image: {item.image.path}\n" if item.image else ""
        key = ["person", heading, prompt, item.image and item.image.sha256]
        text = await case.remember(key, lambda: ask(f"{heading}\n{picture}{prompt}"))
        answer = read_label(text, case.task, item) if cue.wants_answer else None
        return cue.turn(text, answer=answer)


async def ask(prompt: str) -> str:
    async with _terminal.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
        print(f"\n{printable(prompt)}", file=sys.stderr)
        while True:
            print("Your turn, on one line: ", end="", file=sys.stderr, flush=True)
            line = await _read_line()
            if not line:
                raise UsageError("The input ended. Run the same command again to go on.")
            if line.strip():
                return line.strip()


async def _read_line() -> str:
    """Model calls go on while the person types, and Ctrl-C doesn't wait for Enter."""
    typed: Future[str] = Future()
    typed.set_running_or_notify_cancel()

    def read() -> None:
        try:
            # Unbuffered: Python can't exit while a thread holds the lock of sys.stdin's buffer.
            with open(0, "rb", buffering=0, closefd=False) as keyboard:
                typed.set_result(keyboard.readline().decode(errors="replace"))
        except OSError:
            typed.set_result("")

    threading.Thread(target=read, daemon=True).start()
    return await asyncio.wrap_future(typed)


@hookimpl
def debate_debaters():
    return {"person": Person}
