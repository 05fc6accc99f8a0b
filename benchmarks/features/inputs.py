"""Generated memes, runs and checkpoints, each made once in the working folder."""

import json
import random
import subprocess
import sys
from itertools import count
from pathlib import Path

import PIL.Image
import PIL.ImageDraw

import debate
from benchmarks.page import make_run
from debate_memes import debate_examples
from tests.debate.media.posts import save_clip

ROOT = Path(__file__).parents[2]
SIDES = (480, 960)
CLIP_SIZE = (640, 360)
GROUPS = ("cats", "dogs", "neighbours", "old people")


class Inputs:
    def __init__(self, seed):
        self._draw = random.Random(seed)
        examples = debate.read_rows(debate_examples()["demo"])
        self._words = " ".join(row.text for row in examples).split()
        self._numbers, self._made = count(), {}
        self._server = subprocess.Popen(
            [sys.executable, "-m", "tests.loopback", "--delay", "0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
        )
        self.url = self._server.stdout.readline().strip()
        self.hosted = {"m": {"provider": "openai", "model": "m", "base_url": self.url}}

    def close(self):
        self._server.communicate()

    def path(self, suffix=""):
        """One that nothing has used."""
        return Path(f"{next(self._numbers)}{suffix}").absolute()

    def config(self, settings):
        (file := self.path(".yaml")).write_text(json.dumps(settings, default=str))
        return file

    def memes(self, size, *, images=True, clips=False, texts=True, labels=True):
        """A new file of rows that are half harmful."""
        with (file := self.path(".jsonl")).open("w") as lines:
            for number in range(size):
                text, group = self._text(), self._draw.choice(GROUPS)
                row = {"id": f"{file.stem}-{number}"}
                row |= {"label": ("harmful", "harmless")[number % 2]} if labels else {}
                row["references"] = [f"mocks {group} by suggesting that {self._text().lower()}"]
                row |= {"text": text} if texts else {}
                row |= (
                    {"image": str(self._clip() if clips else self._picture(text))} if images else {}
                )
                print(json.dumps(row), file=lines)
        return file

    def run(self, size, name="first"):
        """A finished run. Those with other names have other verdicts."""
        return self._once((size, name), lambda: make_run(self.path(), size, name).path)

    def exported(self, size, name="first"):
        def export():
            debate.export(self.run(size, name), file := self.path(".jsonl"))
            return file

        return self._once((size, name, "export"), export)

    def probe(self):
        return self._once("probe", lambda: self._train(self.memes(10), {}))

    def writer(self):
        schedule = {"epochs": 2, "batch_size": 4, "dropout": False, "train_embeddings": False}
        writer = {"name": "writer", "model": "google/flan-t5-small", "training": schedule}
        rows = self.memes(40, images=False)
        return self._once("writer", lambda: self._train(rows, {"explainer": writer}))

    def _train(self, rows, config):
        return debate.train(rows, config, out=self.path(), progress=False).folder

    def _once(self, key, make):
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def _text(self):
        return " ".join(self._draw.choices(self._words, k=self._draw.randint(6, 16)))

    def _clip(self):
        """Ten seconds, in five scenes."""
        scenes = [PIL.Image.open(self._picture(self._text())).resize(CLIP_SIZE) for _ in range(5)]
        frames = (scene for scene in scenes for _ in range(60))
        return save_clip(self.path(".mp4"), frames, preset="ultrafast")

    def _picture(self, text):
        """Patches of colour, with half of the text at the top and half at the bottom."""
        width, height = (self._draw.randint(*SIDES) for _ in range(2))
        patches = PIL.Image.frombytes("RGB", (12, 12), self._draw.randbytes(12 * 12 * 3))
        picture, words = patches.resize((width, height), PIL.Image.Resampling.BICUBIC), text.split()
        halves = {0.1: words[: len(words) // 2], 0.9: words[len(words) // 2 :]}
        for place, line in halves.items():
            PIL.ImageDraw.Draw(picture).text(
                (width / 2, height * place),
                " ".join(line).upper(),
                anchor="mm",
                font_size=width // 28,
                stroke_width=2,
                stroke_fill="black",
            )
        picture.save(file := self.path(".jpg"), quality=90)
        return file
