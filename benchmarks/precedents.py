"""Measure what precedents add to an embedded model's verdicts, on a sample of Harm-C's test split.

    python -m benchmarks.precedents HARM_C [--items 100] [--model NAME] [--work FOLDER]

The model judges each meme's text, with and without four precedents from the training split.
"""

import argparse
import random
from pathlib import Path

import debate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--items", type=int, default=100)
    parser.add_argument("--model", default="google/flan-t5-base")
    parser.add_argument("--work", type=Path, default=Path("runs/precedents"))
    args = parser.parse_args()
    test = list(debate.read_rows(args.data / "annotations/test.jsonl"))
    sample = random.Random(0).sample(test, args.items)
    rows = [{"id": row.id, "text": row.text, "label": row.gold} for row in sample]
    source = {"source": args.data / "annotations/train.jsonl", "input": {"images": False}}
    for name, enrichers in {"without": [], "with": [{"name": "precedents"} | source]}.items():
        config = {
            "task": "harmful-meme",
            "backends": {"model": {"provider": "transformers", "model": args.model}},
            "protocol": "direct",
            "enrichers": enrichers,
            "judge": {"name": "llm", "preset": False, "forced": True},
        }
        run = debate.run(rows, config, out=args.work / name)
        print(f"{name.capitalize()} precedents:\n{debate.evaluate(run)}\n", flush=True)


if __name__ == "__main__":
    main()
