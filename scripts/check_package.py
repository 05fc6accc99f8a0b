"""Installs the committed project as a stranger would, in clean environments outside the checkout.

local     From the wheel and from a git URL, the `local` extra runs `debate demo`, and
          `debate --help` takes under 0.4 s. It takes minutes, and downloads the default models.
pythons   On each interpreter that is named, every extra resolves and the tests of the core pass.

The `openai` extra is cheap to check, so tests/test_package.py does that.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
UV = [sys.executable, "-m", "uv", "--quiet"]
SOURCES = ("wheel", "git")
HELP_SECONDS = 0.4
HELP_RUNS = 11
TORCH_FREE_EXTRAS = "openai,ollama,excel,parquet,pandas,plot,web,text-metrics,agreement"
# Its config starts the embedded backend.
NEEDS_TORCH = "test_one_config_trains_and_then_judges_from_any_folder"
TEST_TOOLS = ["httpx", "hypothesis", "psutil", "pytest", "pytest-timeout", "statsmodels"]


def run(*command, cwd, **options):
    return subprocess.run(command, cwd=cwd, check=True, text=True, **options).stdout


def check_local(clone, source):
    """Whether `--help` was quick enough. Any other failure raises."""
    if source == "wheel":
        run(*UV, "build", cwd=clone)
        url = next(clone.glob("dist/*.whl")).as_uri()
    else:
        # Older pips refuse a git URL that has no host.
        url = f"git+file://localhost{clone}"
    home = clone.with_name(source)
    home.mkdir()
    run(sys.executable, "-m", "venv", "venv", cwd=home)
    pip, debate = home / "venv/bin/pip", home / "venv/bin/debate"
    pins = ["-c", clone / "requirements-dev.txt"]
    run(pip, "install", "--quiet", *pins, f"debate-toolkit[local] @ {url}", cwd=home)
    run(debate, "demo", "--no-progress", cwd=home)
    exported = run(debate, "export", "runs/demo", cwd=home, stdout=subprocess.PIPE)
    debated = sum(len(json.loads(row)["turns"]) == 2 for row in exported.splitlines())
    if debated != 8:
        sys.exit(f"From {source}, the demo debated {debated} memes and not 8.")
    timings = [time_help(debate, home) for _ in range(HELP_RUNS)]
    seconds, cpu = map(statistics.median, zip(*timings, strict=True))
    print(f"From {source}: the demo ran. --help takes {seconds:.2f} s, with {cpu:.2f} s of CPU.")
    return seconds < HELP_SECONDS


def time_help(debate, home):
    """Seconds on the clock, and of CPU."""
    before = os.times()
    run(debate, "--help", cwd=home, stdout=subprocess.DEVNULL)
    *_, user, system, clock = (now - then for now, then in zip(os.times(), before, strict=True))
    return clock, user + system


def check_python(clone, python):
    """Whether the tests passed. An extra that doesn't resolve raises."""
    # `dev` holds every extra but `bench`, whose peers get an environment of their own.
    for extra in ("dev", "bench"):
        resolve = ["pip", "compile", "pyproject.toml", "--extra", extra, "--python", python]
        run(*UV, *resolve, cwd=clone, stdout=subprocess.DEVNULL)
    print(f"Every extra resolves on {python}.", flush=True)
    run(*UV, "venv", "--clear", "--python", python, cwd=clone)
    wanted = ["-e", f".[{TORCH_FREE_EXTRAS}]", *TEST_TOOLS]
    run(*UV, "pip", "install", "--python", ".venv", *wanted, cwd=clone)
    tests = ["tests/debate", "tests/formats/test_runs.py", "-m", "not model and not services"]
    pytest = [clone / ".venv/bin/pytest", "-q", *tests, "-k", f"not {NEEDS_TORCH}"]
    return subprocess.run(pytest, cwd=clone).returncode == 0


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    checks = parser.add_subparsers(dest="check", required=True)
    checks.add_parser("local").add_argument("--only", choices=SOURCES)
    checks.add_parser("pythons").add_argument("python", nargs="+", help="a command or a full path")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run("git", "clone", "--quiet", ROOT, "clone", cwd=scratch)
        clone = Path(scratch, "clone")
        if arguments.check == "local":
            passed = [check_local(clone, s) for s in SOURCES if arguments.only in (None, s)]
        else:
            passed = [check_python(clone, python) for python in arguments.python]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
