"""Every feature through Python, the CLI and HTTP, on one item and on many, beside a peer or limit.

    python -m benchmarks.features [FEATURE ...] [--seed N] [--scale 1]

Inputs are generated from the seed, which is new each time unless it is given. Python and the peer
are timed after their imports, and include loading any weights. The CLI is timed from start to exit.
HTTP is timed on a server that has answered once, from 16 clients. It needs the `dev` extra.
"""

import argparse
import random
import sys
import tempfile
import time
from contextlib import chdir, closing

from tabulate import tabulate

from benchmarks.features.inputs import Inputs
from benchmarks.features.ways import FEATURES

COLUMNS = ("python", "cli", "http", "peer")


def seconds(way):
    """A way that has something to set up returns its own time."""
    started = time.perf_counter()
    taken = way()
    return taken if isinstance(taken, float) else time.perf_counter() - started


def measure(name, inputs, scale):
    feature = FEATURES[name]
    small, *large = feature.sizes
    # The first call pays for the imports.
    for way in filter(None, map(feature.ways(inputs, small).get, ("python", "peer"))):
        way()
    for size in (small, *(max(small, round(each * scale)) for each in large)):
        ways = feature.ways(inputs, size)
        found = {column: seconds(ways[column]) for column in COLUMNS if column in ways}
        print(name, size, {k: round(v, 3) for k, v in found.items()}, file=sys.stderr, flush=True)
        ratio = f"{found['peer'] / found['python']:.2g}x"
        yield [name, f"{size:,}", *map(found.get, COLUMNS), ratio, feature.peer]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("features", nargs="*", help=", ".join(FEATURES))
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the large sizes")
    arguments = parser.parse_args()
    if unknown := set(arguments.features) - set(FEATURES):
        parser.error(f"there is no feature {unknown.pop()}. Choose from {', '.join(FEATURES)}")
    rows = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        closing(Inputs(arguments.seed)) as inputs,
    ):
        for name in arguments.features or FEATURES:
            rows += measure(name, inputs, arguments.scale)
    headers = ["Seconds", "Items", "Python", "CLI", "HTTP", "Peer", "Peer / Python", "The peer"]
    print(tabulate(rows, headers, "pipe", floatfmt=".3g"))
    print(f"\nThe seed was {arguments.seed}.")


if __name__ == "__main__":
    main()
