import re
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("docs/**/*.md"), *EXAMPLES.glob("*.md")])]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def all_blocks(file):
    """Each code example, with its language."""
    return [(language, dedent(text)) for language, text in FENCE.findall(file.read_text("utf-8"))]


def blocks(page, language):
    """The code examples of a page under docs/."""
    return [text for kind, text in all_blocks(ROOT / "docs" / f"{page}.md") if kind == language]
