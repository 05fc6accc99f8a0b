"""A user's folder, with images and the plugin file `stand_ins.py`."""

import json
import os
import shutil
from pathlib import Path

import PIL.Image
import psutil

import debate
from tests.debate import harness


class Project:
    def __init__(self, folder, notes):
        self.folder, self.notes = folder, notes
        shutil.copy(Path(__file__).with_name("stand_ins.py"), folder)
        (folder / "beside.py").write_text('SAYING = "I see that"')
        (folder / "phrase.txt").write_text("plainly")
        (notes / "project").symlink_to(folder)

    def write(self, items, *, enrichers=(), **backend):
        """Writes in.jsonl and debate.yaml."""
        rows = []
        for number, item in enumerate(items):
            PIL.Image.new("RGB", (8, 8), (number, 9, 9)).save(f"{item}.png")
            # Sizes that travel whole, in pieces, and through Ray's object store.
            os.truncate(f"{item}.png", (1000, 200_000, 2_000_000)[number % 3])
            rows.append({"id": str(item), "text": f"post <{item}>", "image": f"{item}.png"})
        notes = {"notes": str(self.notes)}
        backend = {"provider": "colours", "phrase": "phrase.txt"} | notes | backend
        enrichers = [{"name": name} | notes for name in enrichers]
        harness.write_project(rows, backend, plugins="stand_ins.py", enrichers=enrichers)

    def run(self, out, replicas=None, of=("backends.m",), **options):
        overrides = {f"{part}.replicas": replicas for part in of}
        return debate.run(
            "in.jsonl", "debate.yaml", overrides=overrides, out=out, progress=False, **options
        )

    def alone(self):
        """The export of a run in this process, which leaves no notes."""
        exported = harness.exported(self.run("alone"))
        (self.notes / "log").unlink()
        return exported

    def calls(self, item=None):
        log = self.notes / "log"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [call for call in map(json.loads, lines) if item in (None, call["item"])]

    def hold(self, item):
        """Its calls wait until the returned file is deleted."""
        (file := self.notes / f"hold-{item}").touch()
        return file

    def reached(self, item, process):
        """The item's first call, once the command has come to it."""
        harness.wait_until(lambda: self.calls(item) or process.poll() is not None)
        assert self.calls(item), process.communicate()
        return self.calls(item)[0]


def spawn_run(replicas, out="run", **options):
    setting = f"backends.m.replicas={json.dumps(replicas)}"
    arguments = ["in.jsonl", "-c", "debate.yaml", "--set", setting, "-o", out]
    return harness.spawn("run", *arguments, **options)


def gone(process):
    """A container may have nobody to reap an orphan."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
