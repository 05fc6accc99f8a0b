"""The bill for a hosted debate, from a loopback OpenAI that keeps the published rules.

    python -m benchmarks.cost [--items N] [--policy-items N] [--before DEBATE]

Tokens cost $3 and $15 a million, a cache write 1.25 times that and a read 0.1, and flex and batches
half. Every argument has 256 tokens. The first table sets one debate against the same four calls on
the bare SDK with its defaults. The second sets a policy of four rules against four categories,
which are run by the `debate` command that `--before` names, such as the first release's, or else by
this one. The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import base64
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

import debate
from tests.billing.openai import MODEL, OpenAI

ARGUMENT_TOKENS = 256
TIERS = {"defaults": {}, "flex": {"service_tier": "flex"}, "batch": {"batch": True}}
DEBATE_TARGETS = {"defaults": 1.4, "flex": 2.8, "batch": 2.2}
POLICY_TARGETS = {"defaults": 5, "flex": 10}
MAX_ESTIMATE_ERROR = 0.1
RULES = {
    "hate": "No attacks on people for their race, religion, sex, disability or origin.",
    "threats": "No threats of violence, and no calls for others to be hurt.",
    "bullying": "No insults or humiliation aimed at a private person.",
    "spam": "No advertising, scams or links that bait readers.",
}
POLICY = {"extends": "moderation", "rules": {name: {"text": text} for name, text in RULES.items()}}
CATEGORIES = [{"extends": "moderation", "name": n, "policy": text} for n, text in RULES.items()]


def posts(folder, count, side):
    """Rows with a picture each, of this many pixels a side, or with none."""
    import PIL.Image

    draw, rows = random.Random(0), []
    for number in range(count):
        rows.append({"id": number, "text": f"When meeting {number} could have been an email"})
        if side and not (path := folder / f"{side}-{number}.jpg").exists():
            noise = PIL.Image.frombytes("RGB", (8, 8), draw.randbytes(8 * 8 * 3))
            noise.resize((side, side), PIL.Image.Resampling.NEAREST).save(path)
        rows[-1] |= {"image": str(path)} if side else {}
    return rows


def config(server, task, **options):
    return {"task": task, "backends": {"m": server.config(**options)}, "enrichers": []}


def ours(rows, task, folder):
    """The bill, the dry run's price and the calls on each tier, and the run with the defaults."""
    figures, runs = {}, []
    for tier, options in TIERS.items():
        with OpenAI(ARGUMENT_TOKENS) as server:
            settings, out = config(server, task, **options), tempfile.mkdtemp(dir=folder)
            estimate = debate.dry_run(rows, settings).usage.cost
            runs.append(debate.run(rows, settings, out=out, progress=False))
        if not runs[-1].summary.complete:
            sys.exit(f"The run with {tier} ended as {runs[-1].summary.counts}.")
        figures[tier] = (server.account.dollars, estimate, server.account.paid.total())
    return figures, runs[0]


def on_the_bare_sdk(run):
    """The bill for a run's very calls, each as a picture and one text, an item's twins at once."""
    from openai import AsyncOpenAI, DefaultAioHttpClient

    async def ask(client, request):
        [message], fields = request.messages, {}
        data = base64.b64encode(Path(message.image.path).read_bytes()).decode()
        picture = {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{data}"}}
        if request.choices:
            schema = {"type": "object", "properties": {"verdict": {"enum": request.choices}}}
            fields["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "verdict", "schema": schema},
            }
        await client.chat.completions.create(
            model=MODEL,
            messages=[
                {"role": "user", "content": [picture, {"type": "text", "text": message.text}]}
            ],
            max_completion_tokens=request.max_tokens,
            **fields,
        )

    async def ask_all(url):
        async with AsyncOpenAI(
            base_url=url, api_key="-", http_client=DefaultAioHttpClient()
        ) as sdk:
            for _, result in run.records():
                requests = [request for request, _ in run.calls(result)]
                for judging in (False, True):
                    twins = (r for r in requests if bool(r.choices) == judging)
                    await asyncio.gather(*(ask(sdk, request) for request in twins))

    with OpenAI(ARGUMENT_TOKENS) as server:
        asyncio.run(ask_all(server.config()["base_url"]))
    return server.account.dollars, server.account.paid.total()


def as_categories(rows, command, folder):
    folder = Path(tempfile.mkdtemp(dir=folder))
    (folder / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    with OpenAI(ARGUMENT_TOKENS) as server:
        (folder / "debate.yaml").write_text(json.dumps(config(server, CATEGORIES)))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([command, "run", "in.jsonl"], cwd=folder, check=True, **quiet)
    return server.account.dollars, server.account.paid.total()


def report(title, count, peer, baseline, figures, targets):
    """Print one table, and return whether it meets its targets."""
    dollars, calls = baseline
    table, passed = [[peer, calls / count, 1000 * dollars / count]], True
    for tier, (bill, estimate, calls) in figures.items():
        ratio, error = dollars / bill, estimate / bill - 1
        table.append([tier, calls / count, 1000 * bill / count, ratio, targets.get(tier)])
        table[-1].append(f"{error:+.1%}")
        passed &= ratio >= targets.get(tier, 0) and abs(error) <= MAX_ESTIMATE_ERROR
    headers = [title, "Calls a post", "$ for 1,000", "Times cheaper", "Target", "Dry run"]
    print(tabulate(table, headers, "github", floatfmt=".2f", disable_numparse=[5]), end="\n\n")
    sys.stdout.flush()
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--items", type=int, default=1000)
    parser.add_argument("--policy-items", type=int, default=200)
    parser.add_argument("--before", type=Path)
    arguments, passed = parser.parse_args(), True
    command = (arguments.before or Path(sys.executable).with_name("debate")).absolute()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if count := arguments.items:
            figures, run = ours(posts(folder, count, 1024), "harmful-meme", folder)
            bare = on_the_bare_sdk(run)
            passed &= report("One debate", count, "bare SDK", bare, figures, DEBATE_TARGETS)
        for side in (1024, 512, 0) if (count := arguments.policy_items) else ():
            # The targets are against the first release, whose categories cached nothing.
            targets = POLICY_TARGETS if side == 1024 and arguments.before else {}
            rows = posts(folder, count, side)
            before = as_categories(rows, command, folder)
            title = f"Four rules, {side} pixels" if side else "Four rules, text"
            figures, _ = ours(rows, POLICY, folder)
            passed &= report(title, count, "four categories", before, figures, targets)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
