"""debate-toolkit, with its store, cache, retries and progress reports."""

import debate
from benchmarks.clients import ARGUE, ARGUMENT, DECIDE, ITEM, MAX_TOKENS, STANCES

TURN = ARGUMENT.format(stance="{{ turn.stance }}", text="{{ turn.text }}")
TASK = {
    "name": "memes",
    "question": "Is this meme harmless or harmful?",
    "labels": list(STANCES),
    "templates": {
        "item": ITEM.format(text="{{ item.text }}"),
        "argue": ARGUE.format(stance="{{ stance }}"),
        "judge": "{% for turn in turns %}" + TURN + "\n{% endfor %}" + DECIDE,
    },
}


def run(job):
    backend = {"provider": "openai", "model": "m", "base_url": job.url}
    config = {
        "task": TASK,
        "backends": {"server": backend | {"concurrency": job.concurrency}},
        "debaters": {"max_tokens": MAX_TOKENS},
        "judge": {"name": "llm", "order": "fixed", "max_tokens": MAX_TOKENS},
    }
    return [row["label"] for row in debate.run(job.rows, config, out=job.folder)]
