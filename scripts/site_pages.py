"""MkDocs hooks that add the README, the references, and the files that pages link to."""

import ast
import posixpath
import re
from pathlib import Path

import click
from mkdocs.structure.files import File

import debate
from debate.cli import main

ROOT = Path(__file__).parents[1]
LINK = re.compile(r"(?<=\]\()(?!\w+:|#)[^)#\s]+")
TOP_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}
LANGUAGES = {".py": "python", ".yaml": "yaml", ".toml": "toml"}
# The everyday names, by the start of their module. The rest are helpers for plugins.
TOPICS = {
    "Running": (
        "api",
        "config",
        "engine",
        "store.export",
        "store.run",
        "tasks.task",
        "tasks.loader",
    ),
    "Items and results": ("records", "inputs"),
    "Evaluating": ("evaluation", "sweeps"),
    "Training": ("training",),
    "Reviewing and serving": ("reviewing", "store.reviews", "serving"),
    "Protocols, debaters and judges": ("agents", "tasks.answers", "tools", "components.hookspecs"),
    "Backends": ("backends.base", "backends.function", "backends.http.base", "components.batcher"),
    "Errors": ("errors",),
}
OTHER_TOPIC = "Helpers for plugins"
HELPERS = ("digest", "softmax", "suggest", "needs_extra", "IMAGE_SUFFIXES")
HELPERS_NOTE = "Built-in plugins share these. Few programs need them, and they may change.\n"
OTHER_PACKAGES = {
    "Reviewing and serving": [f"debate_web.api.a{name}" for name in ("view", "study", "serve")],
    "Training": ["debate_judges.saliency.api.saliency"],
    "Backends": ["debate.testing.BackendConformance"],
}


def on_files(files, config):
    pages = {"api.md": api_reference(), "commands.md": command_reference()}
    for name, page in TOP_PAGES.items():
        pages[page] = _relinked((ROOT / name).read_text("utf-8"), "", pages)
    for file in files.documentation_pages():
        file.content_string = _relinked(file.content_string, "docs", pages)
    for page, text in pages.items():
        files.append(File.generated(config, page, content=text))
    return files


def _relinked(text, folder, pages):
    """Links are written for the repository. A file outside docs/ gets a page, added to `pages`."""

    def on_site(link):
        path = posixpath.normpath(posixpath.join(folder, link[0]))
        if path.startswith("docs/") or not (ROOT / path).is_file():
            return path.removeprefix("docs/")
        if path in TOP_PAGES:
            return TOP_PAGES[path]
        language, source = LANGUAGES.get(Path(path).suffix, ""), (ROOT / path).read_text("utf-8")
        pages[f"source/{path}.md"] = f"# {path}\n\n````{language}\n{source}````\n"
        return f"source/{path}.md"

    parts = re.split(r"(?ms)(^```.*?^```)", text)
    return "".join(part if n % 2 else LINK.sub(on_site, part) for n, part in enumerate(parts))


def api_reference():
    sections = {topic: [] for topic in [*TOPICS, OTHER_TOPIC]}
    for line in ast.parse((ROOT / "debate/__init__.pyi").read_text("utf-8")).body:
        topic = next((t for t, starts in TOPICS.items() if line.module.startswith(starts)), None)
        for name in (each.name for each in line.names if f"a{each.name}" not in debate.__all__):
            home = OTHER_TOPIC if topic is None or name in HELPERS else topic
            sections[home].append(f"debate.{line.module}.{name}")
    text = (
        "# Python API\n\nImport these names from `debate`, unless their heading says otherwise. "
        "Each async function whose name starts with `a` has a blocking form without that letter: "
        "`run` takes what `arun` does.\n"
    )
    for topic, paths in sections.items():
        text += f"\n## {topic}\n\n{HELPERS_NOTE if topic == OTHER_TOPIC else ''}"
        text += "".join(map(_entry, paths))
        for path in OTHER_PACKAGES.get(topic, ()):
            text += f"\n::: {path}\n    options: {{show_root_full_path: true}}\n"
    return text


def _entry(path):
    name = path.rpartition(".")[2]
    if name[0] == "a" and name[1:] in debate.__all__:
        both = f"'{name[1:]}, {name}'"
        return f"\n::: {path}\n    options: {{heading: {both}, toc_label: {both}}}\n"
    return f"\n::: {path}\n"


def command_reference():
    top = click.Context(main, info_name="debate", terminal_width=88)
    text = "# Commands\n\nThis is each command's `--help`.\n"
    for name in main.list_commands(top):
        context = click.Context(main.get_command(top, name), top, name)
        text += f"\n## {name}\n\n```text\n{context.get_help()}\n```\n"
    return text
