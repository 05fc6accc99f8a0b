"""Scores stand-in models on the published files of GSM8K, BIG-Bench-Hard and MATH-500.

    python -m benchmarks.published --gsm8k test.jsonl --bbh bbh/ --math math500.jsonl

One model says each problem's gold, in one of several styles, and should score 100%. The other says
the next problem's gold, and should be right only where the two are the same. Only the task and the
backend are set. The golds that the models say are read here, and not by the toolkit.
Each item whose mark differs from a plain comparison of the two golds is listed.
"""

import argparse
import json
import re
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
    return re.sub(r"^>|\s", "", text, flags=re.MULTILINE)


def golds_said(problems: list[Problem], shift: int) -> list[str]:
    """A model can't tell apart two copies of a question, and answers both as the last one."""
    places = {squeezed(problem.question): n for n, problem in enumerate(problems)}
    ahead = (places[squeezed(problem.question)] + shift for problem in problems)
    return [problems[place % len(problems)].gold for place in ahead]


def score(task: str, files: list[Path], shift: int) -> None:
    total = right = same = 0
    for file in files:
        problems = problems_in(file, task)
        with TemporaryDirectory() as folder:
            config = {"task": task, "backends": {"model": model(problems, task, shift)}}
            run = debate.run(file, config, out=folder, progress=False)
            report = debate.evaluate(run)
            right += round((report.accuracy or 0) * report.n)
            for problem, said, row in zip(problems, golds_said(problems, shift), run, strict=True):
                same += (matches := said.replace(",", "") == problem.gold.replace(",", ""))
                item = debate.Item(id=row["id"], options=row.get("options", {}))
                if run.task.same_answer(row["label"], row["gold"], item) != matches:
                    print(f"  gold {problem.gold!r}, said {said!r}, read {row['label']!r}")
        total += len(problems)
    print(
        f"{task}, saying {'the next' if shift else 'its own'} gold: {right:,} of {total:,} right "
        f"({right / total:.2%}). It said the gold's own text for {same:,}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for task in STYLES:
        parser.add_argument(f"--{task}", type=Path)
    arguments = parser.parse_args()
    for task in STYLES:
        if path := getattr(arguments, task):
            for shift in (0, 1):
                score(task, sorted(path.glob("*.json")) if path.is_dir() else [path], shift)


if __name__ == "__main__":
    main()
