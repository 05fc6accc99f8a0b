"""Makes one run of every kind in the working folder, or resumes those that are there.

`kinds-1` is what it made with release 0.1.0. `kinds.py` there is the plugin that it uses.
"""

import asyncio
import sys
from pathlib import Path

import debate

RUNS = ["function", "hosted", "explained", "given", "judged", "served", "swept/words"]
RUNS += ["swept/words/train"]
TASK = {"extends": "moderation", "policy": "No insults."}


def make(server_url):
    debate.load_plugin_file(Path("kinds.py"))
    config = {"task": TASK, "backends": {"m": sys.modules["debate_plugin_file_kinds"].model}}
    hosted = {"provider": "openai", "model": "m", "base_url": server_url}
    quiet = {"progress": False}

    debate.run("posts.csv", config, out="function", **quiet)
    debate.run("posts.csv", {"backends": {"m": hosted}, "enrichers": []}, out="hosted", **quiet)
    debate.explain("function", config, out="explained", **quiet)
    debate.explain("posts.csv", config, out="given", **quiet)
    debate.judge("function", config | {"judge": {"order": "fixed"}}, out="judged", **quiet)

    async def serve():
        async with debate.open_service(config, out="served") as service:
            post = debate.Submission(text="You loser.", image=Path("red.png").read_bytes())
            await service.judge(post)

    asyncio.run(serve())
    sweep = {"input": "posts.csv", "train": {"data": "train.csv"}, "config": config}
    debate.sweep(sweep | {"variants": {"words": {"judge": "words"}}}, out="swept", **quiet)
