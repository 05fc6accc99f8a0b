"""What each feature is, in each interface that has it."""

import asyncio
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import debate
from benchmarks import reasons
from benchmarks.embedded import PlainLoop
from benchmarks.features import peers
from benchmarks.serve import time_clients
from tests.plugins.web.servers import as_a_command, client_of

MANY = 100_000


@dataclass(frozen=True)
class Feature:
    ways: Callable
    """From the inputs and a size, to a function for each interface and for the peer."""
    sizes: tuple[int, ...]
    peer: str


FEATURES: dict[str, Feature] = {}


def feature(name, sizes, peer):
    return lambda ways: FEATURES.setdefault(name, Feature(ways, sizes, peer))


def python(*arguments):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    if (done := subprocess.run([sys.executable, *map(str, arguments)], **quiet)).returncode:
        sys.exit(done.stderr)


def cli(*arguments):
    python("-m", "debate", *arguments)


def until_it_answers(path, *command):
    started = time.perf_counter()
    with as_a_command(*command) as (url, _), client_of(url) as client:
        client.get(path).raise_for_status()
        return time.perf_counter() - started


def viewed(path, *arguments):
    with as_a_command("view", *arguments) as (url, _), client_of(url) as client:
        client.get("/").raise_for_status()
        return client.get(path).raise_for_status().elapsed.total_seconds()


def running(inputs, size, settings, **kind):
    """The memes, and the three ways to run a config on them."""
    memes, config = inputs.memes(size, **kind), inputs.config(settings)

    def served():
        first, rows = (list(debate.read_rows(each)) for each in (inputs.memes(1, **kind), memes))
        with as_a_command("serve", "-c", config, "-o", inputs.path()) as (url, _):
            asyncio.run(time_clients(url, first))
            return asyncio.run(time_clients(url, rows))

    return memes, {
        "python": lambda: debate.run(memes, config, out=inputs.path(), progress=False),
        "cli": lambda: cli("run", memes, "-c", config, "-o", inputs.path()),
        "http": served,
    }


@feature("start-up", (1,), "Importing click, pydantic and PyYAML")
def start_up(inputs, size):
    config = inputs.config({"backends": inputs.hosted})
    return {
        "python": lambda: python("-c", "import debate; debate.run"),
        "cli": lambda: cli("--help"),
        "http": lambda: until_it_answers("/health", "serve", "-c", config, "-o", inputs.path()),
        "peer": lambda: python("-c", "import asyncio, click, yaml; from pydantic import BaseModel"),
    }


@feature("reading", (1, MANY), "`pandas.read_json`")
def reading(inputs, size):
    memes, config = inputs.memes(size, images=False), inputs.config({"backends": inputs.hosted})
    return {
        "python": lambda: deque(debate.read_rows(memes), 0),
        "cli": lambda: cli("run", memes, "-c", config, "--sample", 1, "-o", inputs.path()),
        "peer": lambda: peers.table(memes),
    }


@feature("ocr", (1, 16), "RapidOCR")
def ocr(inputs, size):
    settings = {"backends": inputs.hosted, "enrichers": ["ocr"]}
    memes, ways = running(inputs, size, settings, texts=False)
    return ways | {"peer": lambda: peers.ocr(memes)}


@feature("hosted-debate", (1, 2000), "The bare `openai` SDK")
def hosted_debate(inputs, size):
    memes, ways = running(inputs, size, {"backends": inputs.hosted}, images=False)
    return ways | {"peer": lambda: peers.debates(memes, inputs.url)}


@feature("policy-rules", (1, 300), "That, with one verdict and not four")
def policy_rules(inputs, size):
    task = {"extends": "moderation", "rules": {f"R{n}": f"No {n}." for n in range(4)}}
    settings = {"backends": inputs.hosted, "task": task}
    memes, ways = running(inputs, size, settings, images=False, labels=False)
    return ways | {"peer": lambda: peers.debates(memes, inputs.url)}


@feature("precedents", (1, 300), "That, after a TF-IDF search of 2,000 rows")
def precedents(inputs, size):
    known = inputs.memes(2000, images=False)
    settings = {"backends": inputs.hosted, "enrichers": [{"name": "precedents", "source": known}]}
    memes, ways = running(inputs, size, settings, images=False)
    return ways | {"peer": lambda: (peers.nearest(known, memes), peers.debates(memes, inputs.url))}


@feature("clips", (1, 8), "PyAV, saving 12 evenly spaced frames")
def clips(inputs, size):
    memes, ways = running(inputs, size, {"backends": inputs.hosted, "enrichers": []}, clips=True)
    return ways | {"peer": lambda: peers.frames(memes)}


@feature("classifier", (1, 128), "A transformers pipeline")
def classifier(inputs, size):
    judge = {"name": "classifier", "model": peers.CLASSIFIER, "labels": {"harmful": ["NEGATIVE"]}}
    memes, ways = running(inputs, size, {"protocol": "direct", "judge": judge}, images=False)
    return ways | {"peer": lambda: peers.classify(memes)}


@feature("embedded-debate", (1, 8), "A `generate` loop, on every fourth meme")
def embedded_debate(inputs, size):
    _, ways = running(inputs, size, {})
    runs = []
    return ways | {
        "python": lambda: runs.append(ways["python"]()),
        "peer": lambda: PlainLoop().replay(runs[-1], every=4)["seconds"],
    }


@feature("judging", (1, 32), "SigLIP in transformers")
def judging(inputs, size):
    judge = {"name": "probe", "checkpoint": inputs.probe()}
    memes, ways = running(inputs, size, {"protocol": "direct", "judge": judge})
    return ways | {"peer": lambda: peers.features(memes)}


@feature("training", (10, 32), "That, and scikit-learn")
def training(inputs, size):
    memes = inputs.memes(size)
    return {
        "python": lambda: debate.train(memes, out=inputs.path() / "probe", progress=False),
        "cli": lambda: cli("train", memes, "-o", inputs.path() / "probe"),
        "peer": lambda: peers.train(memes),
    }


@feature("teaching", (16,), "That, and k-means")
def teaching(inputs, size):
    memes, config = inputs.memes(size, labels=False), {"backends": inputs.hosted, "enrichers": []}
    first, second = (debate.run(memes, config, out=inputs.path(), progress=False) for _ in range(2))
    return {
        "python": lambda: debate.teach(first, count=5, features=inputs.path(), progress=False),
        "cli": lambda: cli("teach", second.path, "--count", 5, "--features", inputs.path()),
        "peer": lambda: peers.typical(memes, 5),
    }


@feature("explaining", (1, 8), "A `generate` loop")
def explaining(inputs, size):
    writer = {"name": "writer", "checkpoint": inputs.writer(), "abstain": False}
    # Over HTTP a verdict comes first, and this task makes every verdict want a reason.
    task = {"extends": "harmful-meme", "flagged": None}
    settings = {"task": task, "backends": inputs.hosted, "protocol": "direct", "explainer": writer}
    memes, ways = running(inputs, size, settings, images=False)
    config = inputs.config(settings)
    return ways | {
        "python": lambda: debate.explain(memes, config, out=inputs.path(), progress=False),
        "cli": lambda: cli("explain", memes, "-c", config, "-o", inputs.path()),
        "peer": lambda: reasons.plain(list(debate.read_rows(memes)), inputs.writer()),
    }


@feature("export", (1, MANY), "`sqlite3` and `json`")
def export(inputs, size):
    run = inputs.run(size)
    return {
        "python": lambda: debate.export(run, inputs.path(".jsonl")),
        "cli": lambda: cli("export", run),
        "peer": lambda: peers.export(run, inputs.path(".jsonl")),
    }


@feature("eval", (1, MANY), "pandas and scikit-learn, with no intervals")
def evaluation(inputs, size):
    run, file = inputs.run(size), inputs.exported(size)
    return {
        "python": lambda: debate.evaluate(run),
        "cli": lambda: cli("eval", run),
        "http": lambda: viewed("/summary", run),
        "peer": lambda: peers.scores(file),
    }


@feature("compare", (1, MANY), "That, and McNemar's test")
def compare(inputs, size):
    runs = [inputs.run(size, name) for name in ("first", "second")]
    files = [inputs.exported(size, name) for name in ("first", "second")]
    return {
        "python": lambda: debate.compare(runs),
        "cli": lambda: cli("compare", *runs),
        "http": lambda: viewed("/summary", *runs),
        "peer": lambda: peers.compare(*files),
    }


@feature("page", (1, MANY), "One SQLite query")
def page(inputs, size):
    """Python and the CLI open the run, and HTTP asks a page that is open."""
    run = inputs.run(size)

    def first_page():
        with debate.ReviewQueue(run) as queue:
            queue.page(debate.QueueFilter(sort="doubt"))

    return {
        "python": first_page,
        "cli": lambda: until_it_answers("/?sort=doubt", "view", run),
        "http": lambda: viewed("/?sort=doubt", run),
        "peer": lambda: peers.page(run),
    }
