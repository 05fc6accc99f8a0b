"""Scores stand-in models on the published files of GSM8K, BIG-Bench-Hard and MATH-500.

    python -m benchmarks.published --gsm8k test.jsonl --bbh bbh/ --math math500.jsonl

One model says each problem's gold, in one of several styles, and should score 100%. The other says
the next problem's gold, and should be right only where the two are the same. Only the task and the
backend are set. The golds that the models say are read here, and not by the toolkit.
"""

import argparse
import json
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import debate

WORKING = "First I restate what is asked. Step 2 gives 17, and checking it against 3 cases agrees. "
STYLES = {
    "gsm8k": (
        "Answer: {}",
        "**Answer: {}**",
        "**Final answer:** ${}",
        "The answer is {}.",
        "$\\boxed{{{}}}$",
        "Answer: {}\n\nI hope this helps!",
        "#### {}",
    ),
    "bbh": (
        "Answer: {}",
        "So the answer is {}.",
        "**Answer:** {}",
        "Final answer: {}\n\nLet me know if you want more detail.",
    ),
    "math": (
        "$\\boxed{{{}}}$",
        "Therefore,\n\\[\n\\boxed{{{}}}\n\\]",
        "Answer: ${}$",
        "**Answer:** \\({}\\)",
        "Final Answer: The final answer is $\\boxed{{{}}}$. I hope it is correct.",
    ),
}


class Problem(NamedTuple):
    question: str
    gold: str


def problems_in(file: Path, task: str) -> list[Problem]:
    text = file.read_text("utf-8")
    if task == "bbh":
        return [Problem(each["input"], each["target"]) for each in json.loads(text)["examples"]]
    rows = map(json.loads, text.splitlines())
    if task == "math":
        return [Problem(row["problem"], row["answer"]) for row in rows]
    return [Problem(row["question"], row["answer"].rpartition("#### ")[2]) for row in rows]


def wordings(gold: str, task: str) -> Iterator[str]:
    """The gold, and other ways that a model writes the same answer."""
    yield gold
    if task == "gsm8k":
        number = int(gold.replace(",", ""))
        yield from (f"{number:,}", f"{number}.00")
    elif task == "math":
        yield gold.replace("\\frac", "\\dfrac").replace("\\left", "").replace("\\right", "")
    elif re.fullmatch(r"\([A-Z]\)", gold):
        yield gold[1]
    else:
        yield gold.capitalize()


def model(problems: list[Problem], task: str, shift: int) -> Callable[[debate.Request], str]:
    """A model that says the gold of the problem `shift` places further on."""
    places = {squeezed(problem.question): n for n, problem in enumerate(problems)}

    def reply(request: debate.Request) -> str:
        quoted = re.search(r"(?:^>.*\n)+", request.messages[0].text, re.MULTILINE)
        assert quoted is not None
        place = places[squeezed(quoted[0])]
        said = list(wordings(problems[(place + shift) % len(problems)].gold, task))
        style = STYLES[task][place // len(said) % len(STYLES[task])]
        return f"{WORKING * 3}\n\n{style.format(said[place % len(said)])}"

    return reply


def squeezed(text: str) -> str:
    return re.sub(r"[\s>]", "", text)


def score(task: str, files: list[Path], show_misses: bool) -> None:
    total, right, same = 0, [0, 0], 0
    started = time.process_time()
    for file in files:
        problems = problems_in(file, task)
        golds = [problem.gold.replace(",", "") for problem in problems]
        same += sum(a == b for a, b in zip(golds, golds[1:] + golds[:1], strict=True))
        total += len(problems)
        for shift in (0, 1):
            with TemporaryDirectory() as folder:
                config = {"task": task, "backends": {"model": model(problems, task, shift)}}
                run = debate.run(file, config, out=folder, progress=False)
                report = debate.evaluate(run)
                right[shift] += round((report.accuracy or 0) * report.n)
                if show_misses:
                    print_misses(run, problems, shift)
    print(
        f"{task}: {total:,} items. Own gold: {right[0]:,} right ({right[0] / total:.1%}). "
        f"The next one's: {right[1]:,} right, and {same:,} are the same text. "
        f"{time.process_time() - started:.0f} CPU seconds."
    )


def print_misses(run: debate.Run, problems: list[Problem], shift: int) -> None:
    """The items whose mark differs from what the golds' texts alone would give."""
    for place, (row, result) in enumerate(run.records()):
        said, gold = problems[(place + shift) % len(problems)].gold, problems[place].gold
        item = debate.Item(id=row.id, options=row.options)
        expected = run.task.label_for(row.gold or "", item) or ""
        if run.task.same_answer(result.label, expected, item) != (said == gold):
            print(f"  {row.id}: gold {gold!r}, said {said!r}, read {result.label!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for task in STYLES:
        parser.add_argument(f"--{task}", type=Path)
    parser.add_argument("--misses", action="store_true", help="List the unexpected marks.")
    arguments = parser.parse_args()
    for task in STYLES:
        if path := getattr(arguments, task):
            score(task, sorted(path.glob("*.json")) if path.is_dir() else [path], arguments.misses)


if __name__ == "__main__":
    main()
