"""Reads and marks 10,000 replies to MATH-style problems, and one that would never finish.

    python -m benchmarks.marking

The numbers are random, so few answers repeat. Half are right, and are written in another form than
the gold where there is one. As in MATH-500, about 62% are whole numbers.
"""

import argparse
import os
import random
import time
from string import Template

import debate
from debate.tasks.answers import maths

# Each kind's share, its gold, and another way to write it.
KINDS = (
    (62, "$a", "$a"),
    (14, r"\frac{$a}{$b}", r"\dfrac{$a}{$b}"),
    (7, r"$a\sqrt{$b}", r"\sqrt{$b} \cdot $a"),
    (5, r"\left( $a, -$b \right)", "($a,-$b)"),
    (4, "x^2 + ${a}x - $b", "${a}x - $b + x^2"),
    (3, r"$a^\circ", "$a"),
    (2, r"\frac{$a\pi}{$b}", r"\frac{$a}{$b}\pi"),
    (2, r"[-$a, \infty)", r"\left[-$a,\infty\right)"),
    (1, r"\begin{pmatrix} $a \\ $b \end{pmatrix}", r"\begin{pmatrix}$a\\$b\end{pmatrix}"),
)
WORKING = "We expand the left side, collect the terms in $x$, and check the result. " * 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=10_000)
    count = parser.parse_args().answers
    task, draw = debate.load_task("math"), random.Random(0)
    started, mistakes = time.perf_counter(), 0
    for _, gold, answer in draw.choices(KINDS, [kind[0] for kind in KINDS], k=count):
        a, b, is_right = draw.randint(2, 999), draw.randint(2, 99), draw.random() < 0.5
        said = Template(answer).substitute(a=a if is_right else a + 1, b=b)
        label = debate.read_label(f"{WORKING}So $\\boxed{{{said}}}$.", task)
        mistakes += task.same_answer(label, Template(gold).substitute(a=a, b=b)) != is_right
    seconds = time.perf_counter() - started
    # A child's time is counted once it has ended.
    maths._stop()
    cpu = sum(os.times()[:4])
    print(f"{count:,} answers: {seconds:.1f} s, {cpu:.1f} CPU s, {mistakes} wrong marks")
    started = time.perf_counter()
    task.same_answer("9^{9^{9^9}}", "x + 1")
    print(f"9^{{9^{{9^9}}}} is given up after {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    main()
