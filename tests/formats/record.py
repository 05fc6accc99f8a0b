"""Records fixtures for a new format: python -m tests.formats.record

Those of a released format are never recorded again, since they stand for users' files.
"""

import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import torch
import transformers
import yaml
from PIL import Image

import debate
from debate.store.database import MIGRATIONS
from debate.training.checkpoint import FORMAT
from tests.formats.stored import HERE, HOME, TRAINED, contents, in_float32, outputs, rehome
from tests.judges.trained import tiny

PLUGIN = '''\
"""The model and the triage judge of the stored run. Each call is logged."""

from debate import Backend, Capabilities, Judge, Refusal, Reply, Verdict, hookimpl


class Scripted(Backend):
    async def start(self):
        return Capabilities(revision="r1")

    async def complete(self, request):
        prompt = " ".join(message.text for message in request.messages)
        with open("calls.log", "a", encoding="utf-8") as log:
            print(ascii(prompt), file=log)
        if "filtered" in prompt:
            raise Refusal("The content filter stopped it.")
        counts = {"input_tokens": len(prompt), "output_tokens": 5}
        if not request.choices:
            return Reply(text=f'It says "you", très clairement, in {len(prompt)}.', **counts)
        if "unclear" in prompt:
            return Reply(text="undecided", **counts)
        label = "prohibited" if "loser" in prompt else "allowed"
        scores = {each: -0.25 if each == label else -2.0 for each in ("allowed", "prohibited")}
        return Reply(text=label, scores=scores, **counts)


class Loud(Judge):
    async def decide(self, case, transcript):
        harm = (1 + case.item.text.count("!")) / 8
        return Verdict.from_probabilities({"allowed": 1 - harm, "prohibited": harm})


@hookimpl
def debate_backends():
    return {"scripted": Scripted}


@hookimpl
def debate_judges():
    return {"loud": Loud}
'''
POSTS = [
    {"id": "007", "text": "Hello, you!!!", "image": "red.png", "insults": 0, "source": "=forum"},
    {"id": "insult", "text": "Go home, you loser!!!", "insults": 1, "references": ["It insults."]},
    {"id": "quiet", "text": "Não, niño", "insults": 0, "spam": 0},
    {"id": "morning", "text": "Good morning", "insults": 0},
    {"id": "repost", "text": "Go home, you loser!!!"},
    {"id": "undecided", "text": "It is unclear!!!"},
    {"id": "refused", "text": "It is filtered!!!"},
    {"id": "failed", "text": "Its image is gone", "image": "gone.png"},
    {"id": "later", "text": "This row is past the limit!!!"},
]


def write_rows(file, rows):
    Path(file).write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_expected(expected):
    Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def record_run():
    Path("stored_model.py").write_text(PLUGIN, "utf-8")
    Image.new("RGB", (8, 8), "red").save("red.png")
    write_rows("posts.jsonl", POSTS)
    marks = [(0, 0), (1, 0), (1, 0), (2, 0), (4, 1), (5, 1), (5, 1), (6, 1)]
    labelled = [{"text": f"{n}{'!' * count}", "insults": y} for n, (count, y) in enumerate(marks)]
    write_rows("validation.jsonl", labelled)
    # Prompts of its own, so that a later release may reword the defaults.
    templates = {
        "item": "{{ task.policy }} {{ item.text | quote }} {{ item.context.values() | join }}",
        "role": "Your side is {{ stance }}.",
        "manner": "Be brief.",
        "argue": "Argue {{ stance }}.",
        "explain": "Say why it is {{ stance }}.",
        "judge": "{% for t in turns %}{{ t.text | quote }} {% endfor %}{{ choices | join('/') }}?",
    }
    task = {"question": "Is it allowed?", "labels": ["allowed", "prohibited"]}
    task |= {"flagged": "prohibited", "templates": templates}
    Path("task.yaml").write_text(yaml.safe_dump(task, sort_keys=False))
    config = {
        "plugins": ["stored_model.py"],
        "task": [
            {"extends": "task.yaml", "name": name, "policy": f"No {name}."}
            for name in ("insults", "spam")
        ],
        "backends": {"m": {"provider": "scripted", "price": {"input": 1, "output": 2}}},
        "debaters": {"name": "llm", "temperature": 0.5},
        "enrichers": [{"name": "caption", "prompt": "Describe it."}],
        "explainer": "llm",
        "triage": {"task": "insults", "judge": "loud", "validation": "validation.jsonl"}
        | {"missed_harm": 0.5, "false_flags": None, "check": 0.3},
    }
    Path("debate.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    run = debate.run("posts.jsonl", "debate.yaml", out="run", limit=len(POSTS) - 1, progress=False)

    insults = run.only("insults")
    debate.add_review(insults, "007", "prohibited", comment="Très rude.", reviewer="reviewer-1")
    debate.add_review(run.only("spam"), "undecided", "allowed")
    debate.withdraw_review(run, debate.add_review(insults, "insult", "allowed").number)
    study = debate.Study(insults, size=4, rated=4, criteria=["fluency"])
    study.join("finished")
    while (progress := study.progress("finished")).next:
        study.answer("finished", progress.done, dict.fromkeys(progress.next.criteria, 4) or "0")
    study.join("halfway")
    study.answer("halfway", 0, "prohibited")

    rehome(run.path, Path.cwd(), HOME)
    write_expected(contents("run"))
    return ["calls.log", "*.lock", "*-wal", "*-shm"]


@in_float32()
def record_checkpoints():
    torch.manual_seed(0)
    words = {"vocab_size": len(tiny.tokenizer()), "pad_token_id": 0, "eos_token_id": 1}
    t5 = {"d_model": 16, "d_ff": 16, "d_kv": 4, "num_layers": 1, "num_heads": 2}
    t5 = transformers.T5Config(**t5, **words, decoder_start_token_id=0)
    tower = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    tower |= {"num_attention_heads": 2}
    siglip = transformers.SiglipConfig(
        text_config=tower | words | {"max_position_embeddings": 16, "bos_token_id": 3},
        vision_config=tower | {"image_size": 16, "patch_size": 8},
    )
    images = transformers.SiglipImageProcessorPil(size={"height": 16, "width": 16})
    for folder, part in [
        ("t5", transformers.T5ForConditionalGeneration(t5)),
        ("t5", tiny.tokenizer()),
        ("vision", transformers.SiglipModel(siglip)),
        ("vision", transformers.SiglipProcessor(images, tiny.tokenizer())),
    ]:
        part.save_pretrained(folder)

    def posts(folder, count, seed):
        rows = tiny.posts(Path(folder), count, seed=seed)
        animals = ("dogs" if "dogs" in row["text"] else "cats" for row in rows)
        reasons = ({"references": [f"it mocks the {each}"]} for each in animals)
        return [row | reason for row, reason in zip(rows, reasons, strict=True)]

    Path("task.yaml").write_text(yaml.safe_dump(tiny.TASK, sort_keys=False))
    write_rows("posts.jsonl", [row | {"label": "harmful"} for row in posts("images", 4, seed=1)])
    fused = {"model": "t5", "vision": "vision"}
    options = {
        "probe": {"encoders": ["vision"]},
        "fusion": fused | {"ranker": "stored", "training": tiny.schedule(12, learning_rate=0.02)},
        "writer": fused
        | {"neighbours": 1, "abstain": False, "max_new_tokens": 6}
        | {"training": tiny.schedule(40, learning_rate=0.02, dropout=False)},
    }
    train = posts("train", 24, seed=0)
    for name, section in TRAINED.items():
        config = {"task": "task.yaml", section: {"name": name} | options[name]}
        debate.train(train, config, out=name, progress=False)
    write_expected({name: outputs(name, f"runs/{name}") for name in TRAINED})
    return ["t5", "train", "features", "runs", "*.lock"]


if __name__ == "__main__":
    recorders = {f"run-{len(MIGRATIONS)}": record_run, f"checkpoints-{FORMAT}": record_checkpoints}
    for name, record in recorders.items():
        if not (HERE / name).exists():
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                left_out = shutil.ignore_patterns("__pycache__", *record())
                shutil.copytree(scratch, HERE / name, ignore=left_out)
