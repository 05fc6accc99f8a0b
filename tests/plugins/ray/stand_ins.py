"""A stranger's plugin file. Its models note where they ran, and do what an item's text asks."""

import hashlib
import json
import os
import re
import sys
import time
from pathlib import Path

from beside import SAYING
from pydantic import PrivateAttr

import debate
from debate import Batcher, ConfigPath, Image, Operational, Reply, hookimpl


class Colours(debate.Backend):
    notes: Operational[str]
    """A folder that the test and the replicas both see."""
    phrase: ConfigPath | None = None
    concurrency: Operational[int] = 2
    _batcher = PrivateAttr()

    def model_post_init(self, context):
        self._batcher = Batcher(lambda requests: list(map(self._attempt, requests)), 4)

    async def complete(self, request):
        return await self._batcher(request)

    async def close(self):
        await self._batcher.close()

    def _attempt(self, request):
        prompt = "\n".join(message.text for message in request.messages)
        item = re.search(r"post <(\w+)>", prompt)[1]
        note(self.notes, item)
        while Path(self.notes, f"hold-{item}").exists():
            debate.stop_if_abandoned()
            time.sleep(0.02)
        if item.startswith("poison"):
            os._exit(1)
        try:
            return self._reply(request, prompt, item)
        except Exception as error:
            return error

    def _reply(self, request, prompt, item):
        errors = {"refuse": debate.Refusal, "bug": KeyError, "stop": debate.UsageError}
        if item in errors:
            raise errors[item]("Not this one.")
        colours = [image.load().getpixel((0, 0)) for image in request.images]
        mark = hashlib.sha256(f"{prompt}{colours}".encode()).hexdigest()
        if request.choices:
            return Reply(text=request.choices[int(mark, 16) % 2])
        phrase = self.phrase.read_text() if self.phrase else ""
        return Reply(text=f"{SAYING} {phrase} {colours} {mark[:8]}.")


class Shrink(debate.Enricher):
    """Its model writes a new image where it runs."""

    notes: Operational[str]
    _batcher = PrivateAttr(default_factory=lambda: Batcher(shrink_all, 1))

    async def enrich(self, case):
        try:
            image = await self._batcher((case.item.image, self.notes))
        except ZeroDivisionError:
            return case.item.model_copy(update={"context": {"caption": "It is black."}})
        return case.item.model_copy(update={"image": image})


def shrink_all(jobs):
    [(image, notes)] = jobs
    note(notes, "shrink")
    red = image.load().getpixel((0, 0))[0]
    file = Path(notes, f"made-{os.getpid()}.png")
    image.load().point(lambda value: value + 100 // red).resize((2, 2)).save(file)
    return [Image.from_path(file.rename(file.with_stem(f"made-{image.sha256}")))]


def note(folder, item):
    ray = sys.modules.get("ray")
    seen = {
        "item": item,
        "pid": os.getpid(),
        "node": ray and ray.is_initialized() and ray.get_runtime_context().get_node_id(),
        "threads": os.environ.get("OMP_NUM_THREADS"),
        "gpus": os.environ.get("CUDA_VISIBLE_DEVICES"),
        "plugin": __file__,
        "sees_project": Path(folder, "project").exists(),
    }
    with Path(folder, "log").open("a") as log:
        log.write(json.dumps(seen) + "\n")


@hookimpl
def debate_backends():
    return {"colours": Colours}


@hookimpl
def debate_enrichers():
    return {"shrink": Shrink}
