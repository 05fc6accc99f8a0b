"""Save a run's debates without its input, to judge or train on them later.

python -m benchmarks.keep_debates RUN FILE.jsonl.gz
"""

import gzip
import json
import sys
from pathlib import Path

import debate

if __name__ == "__main__":
    run, file = debate.Run(sys.argv[1]), Path(sys.argv[2])
    kept = ({key: row[key] for key in ("id", "turns", "probabilities")} for row in run)
    lines = "".join(json.dumps(row) + "\n" for row in kept if row["probabilities"])
    file.write_bytes(gzip.compress(lines.encode(), mtime=0))
