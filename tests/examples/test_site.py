"""The manual builds as a site."""

import re
import subprocess
import sys

import pytest

import debate
from tests.examples.pages import ROOT


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


def test_the_home_page_is_the_readme_with_its_links_and_picture(site):
    home = (site / "index.html").read_text("utf-8")
    assert "explainable harmful-meme" in home.partition("<article")[2]
    assert 'src="review-page.png"' in home
    assert 'href="source/LICENSE/"' in home


def test_the_references_have_every_public_name_and_command(site):
    api = (site / "api/index.html").read_text("utf-8")
    shown = set(re.findall(r'<h3 id="debate\.[\w.]+\.(\w+)"', api))
    assert [name for name in debate.__all__ if not {name, f"a{name}"} & shown] == []
    commands = (site / "commands/index.html").read_text("utf-8")
    for command in debate.plugins()["commands"]:
        assert f"Usage: debate {command['name']} " in commands


def test_nothing_is_loaded_from_another_host(site):
    loaded = r"""(?:\bsrc=|<link[^>]*\bhref=|url\(|@import )["']?(?:https?:)?//[^"')]+"""
    files = [*site.rglob("*.html"), *site.rglob("*.css")]
    assert len(files) > 25
    assert [found for file in files for found in re.findall(loaded, file.read_text("utf-8"))] == []
