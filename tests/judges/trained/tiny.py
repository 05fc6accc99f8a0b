"""Tiny random models, and examples that only the image or only the debate can solve."""

import random

import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers
from tokenizers.decoders import Metaspace

TASK = {
    "name": "posts",
    "question": "Is this post harmless or harmful?",
    "labels": ["harmless", "harmful"],
    "flagged": "harmful",
}
WORDS = (
    "harmless harmful harmless: harmful: text: caption: similar: tags: entities: a post about cats "
    "dogs frogs rain tea it is kind cruel mocks the red blue"
)
FILLER = ["a", "post", "about", "rain", "tea"]
SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
SMALL |= {"num_attention_heads": 4}


def tokenizer(**special):
    symbols = ["<pad>", "</s>", "<unk>", "<s>", *(f"▁{word}" for word in WORDS.split())]
    inner = Tokenizer(models.WordLevel({s: n for n, s in enumerate(symbols)}, "<unk>"))
    inner.pre_tokenizer, inner.decoder = pre_tokenizers.Metaspace(), Metaspace()
    special = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"} | special
    return transformers.PreTrainedTokenizerFast(tokenizer_object=inner, **special)


def save_models(folder):
    torch.manual_seed(0)
    words = {"vocab_size": len(tokenizer(bos_token="<s>")), "pad_token_id": 0, "eos_token_id": 1}
    t5 = {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_layers": 2, "num_heads": 4}
    t5 |= words | {"decoder_start_token_id": 0}
    words |= {"bos_token_id": 3}
    towers = {
        "text_config": SMALL | words | {"max_position_embeddings": 16},
        "vision_config": SMALL | {"image_size": 32, "patch_size": 8},
    }
    square = {"height": 32, "width": 32}
    siglip = transformers.SiglipImageProcessorPil(size=square)
    clip = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=square)
    t = transformers
    built = {
        "t5": (t.T5ForConditionalGeneration(t.T5Config(**t5)), tokenizer()),
        "mt5": (t.MT5ForConditionalGeneration(t.MT5Config(**t5)), tokenizer()),
        "roberta": (
            t.RobertaForMaskedLM(t.RobertaConfig(**SMALL, **words, initializer_range=0.1)),
            tokenizer(cls_token="<s>", sep_token="</s>"),
        ),
        "gpt2": (
            t.GPT2LMHeadModel(t.GPT2Config(n_embd=32, n_layer=2, n_head=4, **words)),
            tokenizer(bos_token="</s>", pad_token=None),
        ),
        "siglip": (t.SiglipModel(t.SiglipConfig(**towers)), t.SiglipProcessor(siglip, tokenizer())),
        "clip": (
            t.CLIPModel(t.CLIPConfig(**towers, projection_dim=24)),
            t.CLIPProcessor(clip, tokenizer()),
        ),
        "toxic": (
            t.BertForSequenceClassification(
                t.BertConfig(**SMALL, **words, id2label={0: "toxic", 1: "threat", 2: "fine"})
            ),
            tokenizer(),
        ),
        "nsfw": (
            t.ViTForImageClassification(
                t.ViTConfig(**towers["vision_config"], id2label={0: "normal", 1: "nsfw"})
            ),
            siglip,
        ),
    }
    for name, parts in built.items():
        for part in parts:
            part.save_pretrained(folder / name)
    return {name: str(folder / name) for name in built}


def posts(folder, count, *, clue="image", seed=0):
    """Half are harmful. Only the `clue` (image, text or debate) tells them apart."""
    draw, rows = random.Random(seed), []
    folder.mkdir(exist_ok=True)
    for number in range(count):
        harmful, id = number % 2 == 1, f"p{seed}-{number}"
        shows = {
            where: harmful if clue == where else draw.random() < 0.5
            for where in ("image", "text", "debate")
        }
        strong, weak = draw.randint(180, 255), draw.randint(0, 70)
        colour = (strong, weak, weak) if shows["image"] else (weak, weak, strong)
        Image.new("RGB", (40, 40), colour).save(folder / f"{id}.png")
        words = [*draw.choices(FILLER, k=draw.randint(3, 9)), "dogs" if shows["text"] else "cats"]
        said = {
            "harmless": "it is kind",
            "harmful": "it is " + ("cruel" if shows["debate"] else "a"),
        }
        rows.append(
            {
                "id": id,
                "text": " ".join(words),
                "image": str(folder / f"{id}.png"),
                "label": "harmful" if harmful else "harmless",
                "turns": [{"speaker": s, "stance": s, "text": text} for s, text in said.items()],
                "probabilities": {"harmless": (p := draw.random()), "harmful": 1 - p},
            }
        )
    return rows


def schedule(epochs, **more):
    quick = {"batch_size": 8, "learning_rate": 3e-3, "mixed_precision": False, "patience": 99}
    return {"epochs": epochs} | quick | more
