"""Random models of eight families, each with its real classes and processor, at any size."""

import string
from dataclasses import dataclass

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

CONTROLS = ["<s>", "</s>", "<image>", "<pad>", "<open>", "<close>", "<video>", "<|python_tag|>"]
START, END, IMAGE, PAD, OPEN, CLOSE, VIDEO, _ = range(len(CONTROLS))
TEMPLATE = (
    "{% for m in messages %}{{ m.role | upper }}: {% for part in m.content %}"
    "{{ 'PLACEHOLDER' if part.type == 'image' else part.text }}{% endfor %} {% endfor %}"
    "{% if add_generation_prompt %}ASSISTANT:{% endif %}"
)


@dataclass(frozen=True)
class Size:
    text: dict
    vision: dict
    side: int
    """Of the square that a tower takes, where it takes squares."""
    patch: int


def stack(width, inner, layers, heads, **more):
    sizes = {"hidden_size": width, "intermediate_size": inner, "num_hidden_layers": layers}
    return sizes | {"num_attention_heads": heads} | more


# Weights this large make the replies depend on the prompt and the image.
TINY = Size(
    text=stack(32, 64, 2, 2, num_key_value_heads=1, head_dim=16, initializer_range=0.3),
    vision=stack(32, 64, 2, 2, initializer_range=0.3),
    side=32,
    patch=8,
)


def tokenizer_for(core, **roles):
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        bos_token="<s>",
        eos_token="</s>",
        pad_token="<pad>",
        extra_special_tokens={"image_token": "<image>", "video_token": "<video>"} | roles,
    )


def byte_level():
    """One token for each byte."""
    symbols = [*CONTROLS, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    core = Tokenizer(models.BPE({symbol: n for n, symbol in enumerate(symbols)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    return core


def _template(placeholder):
    return {"chat_template": TEMPLATE.replace("PLACEHOLDER", placeholder)}


def _square(size):
    return {"height": size.side, "width": size.side}


def llava(size, text, core, *, tiled=False):
    vision = hf.CLIPVisionConfig(**size.vision, image_size=size.side, patch_size=size.patch)
    pixels = {"size": {"shortest_edge": size.side}, "crop_size": _square(size)}
    grids = [[size.side * a, size.side * b] for a, b in [(1, 2), (2, 1), (2, 2), (3, 1), (1, 3)]]
    tiles = {"image_grid_pinpoints": grids} if tiled else {}
    config = (hf.LlavaNextConfig if tiled else hf.LlavaConfig)(
        vision_config=vision, text_config=hf.LlamaConfig(**text), image_token_index=IMAGE, **tiles
    )
    processor = (hf.LlavaNextProcessor if tiled else hf.LlavaProcessor)(
        (hf.LlavaNextImageProcessor if tiled else hf.CLIPImageProcessor)(**pixels, **tiles),
        tokenizer_for(core),
        patch_size=size.patch,
        num_additional_image_tokens=1,
        vision_feature_select_strategy="default",
        **_template("<image>\n"),
    )
    return config, processor


def llava_next(size, text, core):
    return llava(size, text, core, tiled=True)


def _qwen(config_class, processor_class, size, text, core, **vision):
    tower = dict(size.vision, patch_size=size.patch, out_hidden_size=text["hidden_size"], **vision)
    tower |= {
        "depth": tower.pop("num_hidden_layers"),
        "num_heads": tower.pop("num_attention_heads"),
    }
    pairs = int(text["head_dim"] * text.get("partial_rotary_factor", 1)) // 2
    sections = [pairs - pairs // 3 * 2, pairs // 3, pairs // 3]
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": sections}
    config = config_class(
        vision_config=tower,
        text_config=text | {"rope_parameters": rope},
        image_token_id=IMAGE,
        video_token_id=VIDEO,
        vision_start_token_id=OPEN,
        vision_end_token_id=CLOSE,
    )
    # The published processors take some 13 to 17 million pixels.
    pixels = {"shortest_edge": 4 * size.patch**2, "longest_edge": 4096**2}
    video = (
        hf.Qwen2VLVideoProcessor
        if config_class is hf.Qwen2_5_VLConfig
        else hf.Qwen3VLVideoProcessor
    )
    processor = processor_class(
        hf.Qwen2VLImageProcessor(patch_size=size.patch, size=pixels),
        tokenizer_for(core, vision_start_token="<open>", vision_end_token="<close>"),
        video(),
        **_template("<open><image><close>"),
    )
    return config, processor


def qwen2_5_vl(size, text, core):
    whole = [
        *range(7, size.vision["num_hidden_layers"] - 1, 8),
        size.vision["num_hidden_layers"] - 1,
    ]
    classes = hf.Qwen2_5_VLConfig, hf.Qwen2_5_VLProcessor
    return _qwen(
        *classes, size, text, core, window_size=8 * size.patch, fullatt_block_indexes=whole
    )


def qwen3_vl(size, text, core):
    depths = list(range(size.vision["num_hidden_layers"]))[: min(3, text["num_hidden_layers"])]
    classes = hf.Qwen3VLConfig, hf.Qwen3VLProcessor
    return _qwen(*classes, size, text, core, deepstack_visual_indexes=depths)


def _mostly(usual, layers, period):
    """Every few layers, and the last, attend to everything."""
    full = {*range(period - 1, layers, period), layers - 1}
    return ["full_attention" if layer in full else usual for layer in range(layers)]


def qwen3_5(size, text, core):
    heads, width = text["num_attention_heads"], text["head_dim"] // 2
    text = text | {
        "layer_types": _mostly("linear_attention", text["num_hidden_layers"], 4),
        "linear_num_key_heads": heads,
        "linear_num_value_heads": 2 * heads,
        "linear_key_head_dim": width,
        "linear_value_head_dim": width,
        "partial_rotary_factor": 0.5,
    }
    return _qwen(hf.Qwen3_5Config, hf.Qwen3VLProcessor, size, text, core)


def internvl(size, text, core):
    tokens = (size.side // size.patch // 2) ** 2
    config = hf.InternVLConfig(
        vision_config=size.vision | {"image_size": size.side, "patch_size": size.patch},
        text_config=hf.Qwen2Config(**text),
        image_token_id=IMAGE,
        image_seq_length=tokens,
        tie_word_embeddings=False,
    )
    roles = {"start_image_token": "<open>", "end_image_token": "<close>"}
    processor = hf.InternVLProcessor(
        hf.GotOcr2ImageProcessor(size=_square(size)),
        tokenizer_for(core, context_image_token="<image>", **roles),
        hf.InternVLVideoProcessor(),
        image_seq_length=tokens,
        **_template("<image>\n"),
    )
    return config, processor


def gemma3(size, text, core):
    tokens = min(size.side // size.patch // 2, 16) ** 2
    sliding = {
        "layer_types": _mostly("sliding_attention", text["num_hidden_layers"], 6),
        "sliding_window": 4 * tokens,
        "query_pre_attn_scalar": text["head_dim"],
    }
    tower = {"image_size": size.side, "patch_size": size.patch, "vision_use_head": False}
    config = hf.Gemma3Config(
        vision_config=size.vision | tower,
        text_config=text | sliding,
        mm_tokens_per_image=tokens,
        image_token_index=IMAGE,
        boi_token_index=OPEN,
        eoi_token_index=CLOSE,
        tie_word_embeddings=False,
    )
    processor = hf.Gemma3Processor(
        hf.Gemma3ImageProcessor(size=_square(size)),
        tokenizer_for(core, boi_token="<open>", eoi_token="<close>"),
        image_seq_length=tokens,
        **_template("<open>"),
    )
    return config, processor


def llama3_2_vision(size, text, core):
    layers, tower = text["num_hidden_layers"], dict(size.vision)
    depths = list(range(tower["num_hidden_layers"]))[:5]
    tower |= {
        "attention_heads": tower.pop("num_attention_heads"),
        "num_global_layers": max(1, tower["num_hidden_layers"] // 4),
        "intermediate_layers_indices": depths,
        "vision_output_dim": tower["hidden_size"] * (len(depths) + 1),
        "image_size": size.side,
        "patch_size": size.patch,
    }
    crossing = list(range(min(3, layers - 1), layers, 5))
    config = hf.MllamaConfig(
        vision_config=tower,
        text_config=text | {"cross_attention_layers": crossing},
        image_token_index=IMAGE,
    )
    processor = hf.MllamaProcessor(
        hf.MllamaImageProcessor(size=_square(size)), tokenizer_for(core), **_template("<image>")
    )
    return config, processor


FAMILIES = {
    build.__name__: build
    for build in (
        llava,
        llava_next,
        qwen2_5_vl,
        qwen3_vl,
        qwen3_5,
        internvl,
        gemma3,
        llama3_2_vision,
    )
}


def save_family(name, folder, size=TINY, core=None, written=string.ascii_letters, dtype=None):
    """Save a model that writes only the tokens in `written`, and so never ends a reply itself."""
    torch.manual_seed(0)
    core = Tokenizer.from_str((core or byte_level()).to_str())
    text = size.text | {"vocab_size": core.get_vocab_size(), "max_position_embeddings": 8192}
    text |= {"bos_token_id": START, "eos_token_id": END, "pad_token_id": PAD}
    config, processor = FAMILIES[name](size, text, core)
    model = hf.AutoModelForImageTextToText.from_config(config, dtype=dtype)
    silent = torch.ones(core.get_vocab_size(), dtype=torch.bool)
    silent[[core.token_to_id(token) for token in written]] = False
    with torch.no_grad():
        # Gates and projections that start at zero would hide the image from the text.
        for weight in model.parameters():
            if not weight.any():
                weight.normal_(std=text.get("initializer_range", 0.02))
        model.get_output_embeddings().weight[silent] = 0
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
