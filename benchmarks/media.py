"""What whole posts cost: ordinary memes, clips, many pictures, files past the limits, and links.

    python -m benchmarks.media [--clip FILE] [--only NAME]

Times are CPU seconds, but for links. Without a file, the clip is a 60-second 1080p pan in H.264.
The last part has SmolVLM read what it is shown. The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import csv
import json
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import numpy as np
import PIL.Image

import debate
from debate.media.views import views_of
from tests.debate.media.link_server import LASTING_FAULTS, PASSING_FAULTS, link_server
from tests.debate.media.posts import hidden_messages, lettered, save_animation, save_clip
from tests.loopback import Loopback

MEMES = 500
POSTS = 2000
MEMORY_CAP = 2 * 2**30


def cpu(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def look_at(*files):
    item = debate.Item(id="1", images=map(debate.Image.from_path, files))
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(views_of(item, Path(folder)))


def alone(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def hosted(server):
    backend = {"provider": "openai", "model": "stand-in", "base_url": server.url, "api_key": "none"}
    return {"backends": {"hosted": backend}, "enrichers": []}


def ordinary(scratch, _):
    """The one step that an ordinary meme gains, against all of its run on an instant server."""
    files = [scratch / f"{n}.jpg" for n in range(MEMES)]
    for n, file in enumerate(files):
        lettered(f"meme {n}", (512, 512)).save(file)
    items = [debate.Item(id="1", image=debate.Image.from_path(file)) for file in files]

    async def look():
        for item in items:
            await views_of(item, scratch)

    with Loopback(record=False) as server:
        rows = [{"image": str(file), "text": file.stem} for file in files]
        debate.run(rows[:1], hosted(server), out=scratch / "warm", progress=False)
        started = time.thread_time()
        debate.run(rows, hosted(server), out=scratch / "run", progress=False)
        whole = time.thread_time() - started
    share = cpu(lambda: asyncio.run(look())) / whole
    print(f"An ordinary meme: {share:.1%} of its {whole / MEMES * 1000:.1f} ms goes on its header.")
    return share <= 0.05


def pan(count, size):
    width, height = size
    ground = np.random.default_rng(0).integers(0, 200, (30, 120, 3), np.uint8)
    wide = PIL.Image.fromarray(ground).resize((width + 2 * count, height), PIL.Image.BICUBIC)
    pixels = np.asarray(wide)
    return (np.ascontiguousarray(pixels[:, 2 * n : 2 * n + width]) for n in range(count))


def sample(file):
    seconds = cpu(lambda: look_at(file))
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if "HWM" in line
    )
    return seconds, int(peak.split()[1]) / 1024


def decode(file):
    with av.open(str(file)) as container:
        for _ in container.decode(video=0):
            pass


def clip(scratch, file):
    frames = pan(1800, (1920, 1080))
    file = file or save_clip(scratch / "clip.mp4", frames, preset="ultrafast")
    (ours, peak), bare = alone(sample, file), cpu(lambda: decode(file))
    print(f"A clip: {ours:.2f} s and {peak:.0f} MB, against {bare:.2f} s to decode it.")
    return ours < bare and peak < 300


def growth(scratch, _):
    def animation(count):
        frames = [PIL.Image.fromarray(frame).quantize(32) for frame in pan(count, (320, 180))]
        return [save_animation(scratch / f"{count}.gif", frames, 40)]

    def pictures(count):
        for n in range(count):
            lettered(f"picture {n}", (800, 600)).save(scratch / f"{count}-{n}.jpg")
        return sorted(scratch.glob(f"{count}-*.jpg"))

    def judge(files, backend):
        row = {"images": list(map(str, files))}
        config = {"backends": {"one": backend}, "enrichers": []}
        with tempfile.TemporaryDirectory() as folder:
            debate.run([row], config, out=folder, progress=False)

    backend = debate.FunctionBackend(function=lambda _: "harmless", max_images=1)
    kinds = {
        "an animation's frames": (animation(50), animation(500)),
        "a clip's frames": [
            [save_clip(scratch / f"{n}.mp4", pan(n, (640, 360)), preset="veryfast")]
            for n in (150, 1500)
        ],
        "pictures, on a contact sheet": (pictures(10), pictures(100)),
    }
    ratios = []
    for name, sizes in kinds.items():
        judge(sizes[0], backend)
        small, large = (cpu(lambda files=files: judge(files, backend)) for files in sizes)
        print(f"Ten times {name}: {small:.2f} s to {large:.2f} s, or {large / small:.1f}x.")
        ratios.append(large / small)
    return max(ratios) <= 10


def refuse(files):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    started = time.process_time()
    try:
        look_at(*files).item.image.load()
    except debate.ItemError as error:
        return time.process_time() - started, "over the limit" in str(error)
    return 0, False


def limits(scratch, _):
    dots = [PIL.Image.new("P", (2, 2), colour) for colour in ("red", "blue")]
    large = [PIL.Image.new("1", (3000, 3000), n) for n in (0, 1)]
    save_animation(gif := scratch / "large.gif", large, 20)
    # Its frames, repeated, without the time that encoding them would take.
    data = gif.read_bytes()
    start = data.index(b"\x21\xf9")
    gif.write_bytes(data[:start] + data[start:-1] * 150 + data[-1:])
    PIL.Image.new("1", (600, 100_000)).save(scratch / "long.png")
    PIL.Image.new("1", (9000, 30_000)).save(scratch / "vast.png")
    black = np.zeros((4320, 7680, 3), np.uint8)
    posts = {
        "6,000 frames": [save_animation(scratch / "many.gif", dots * 3000, 20)],
        "300 frames of 9 megapixels": [gif],
        "an 11-minute clip": [save_clip(scratch / "long.mp4", [black[:16, :16]] * 660, rate=1)],
        "an 8K clip": [save_clip(scratch / "8k.mp4", [black], preset="ultrafast")],
        "600 by 100,000 pixels": [scratch / "long.png"],
        "270 megapixels": [scratch / "vast.png"],
        "1,000 pictures": [scratch / "long.png"] * 1000,
    }
    refused = {name: alone(refuse, files) for name, files in posts.items()}
    for name, (seconds, clearly) in refused.items():
        print(
            f"{name}, under a 2 GB cap: {'refused' if clearly else 'NOT refused'}, {seconds:.2f} s."
        )
    return all(clearly and seconds < 2 for seconds, clearly in refused.values())


def links(scratch, _):
    """Every tenth link is faulty, in eight ways. The command is run twice."""
    faults = (*PASSING_FAULTS, *LASTING_FAULTS)
    kinds = [faults[n // 10 % len(faults)] if n % 10 == 0 else "ok" for n in range(POSTS)]
    with link_server() as pictures, Loopback(record=False) as model:
        with (scratch / "posts.csv").open("w", newline="") as file:
            rows = [(n, f"post {n}", f"{pictures.url}/{kind}/{n}") for n, kind in enumerate(kinds)]
            csv.writer(file).writerows([("id", "text", "media_url"), *rows])
        config = hosted(model) | {"input": {"fetch": [pictures.host]}}
        (scratch / "c.yaml").write_text(json.dumps(config))
        command = [sys.executable, "-m", "debate", "run", "posts.csv", "-c", "c.yaml", "-o", "run"]
        started = time.perf_counter()
        subprocess.run(command, cwd=scratch, capture_output=True, check=False)
        seconds, before = time.perf_counter() - started, len(pictures.requests)
        subprocess.run(command, cwd=scratch, capture_output=True, check=False)
    again = {path.split("/")[1] for path, _ in pictures.requests[before:]}
    done = list(debate.Run(scratch / "run"))
    failed = Counter(kinds[int(row["id"])] for row in done if row["status"] == "failed")
    print(f"{len(done):,} posts with links: {seconds:.0f} s. Failed: {dict(failed)}.")
    print(f"The second run asked only for: {sorted(again)}.")
    dead = Counter(kind for kind in kinds if kind in LASTING_FAULTS)
    return len(done) == POSTS and failed == dead and again == set(dead)


def legible(scratch, _):
    """SmolVLM copies out each picture, frame and tile, as the debaters would be shown them."""
    reader = {"name": "caption", "prompt": "What does the text say?", "max_tokens": 24}
    backends = {"f": lambda _: "harmless"}
    config = {"backends": backends, "enrichers": [reader | {"backend": "embedded"}]}
    done = list(debate.run(hidden_messages(scratch), config, out=scratch / "run", progress=False))
    for row in done:
        print(f"For '{row['id']}', SmolVLM read: {row['caption'].splitlines()[-1]}")
    return all(row["id"] in row["caption"].lower() for row in done)


def main():
    parts = {part.__name__: part for part in (ordinary, clip, growth, limits, links, legible)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clip", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    met = []
    for name in arguments.only or parts:
        with tempfile.TemporaryDirectory() as scratch:
            met.append(parts[name](Path(scratch), arguments.clip))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
