"""Real small models, and tiny random ones of other architectures."""

from functools import cache

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from debate import Batcher
from debate_transformers.backend import TransformersBackend
from debate_transformers.engine import Engine
from debate_transformers.loading import find_checkpoint

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
FLAN_T5 = "google/flan-t5-small"

LLAVA_TEMPLATE = (
    "{% for m in messages %}{{ m.role | upper }}: {% for part in m.content %}"
    "{{ '<image>\n' if part.type == 'image' else part.text }}{% endfor %} {% endfor %}"
    "{% if add_generation_prompt %}ASSISTANT:{% endif %}"
)
TEXT_SIZES = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
    # Large enough that the replies depend on the prompt and the image.
    "initializer_range": 0.3,
    "bos_token_id": 0,
    "eos_token_id": 1,
}


class FinishingEngine(Engine):
    def __call__(self, requests):
        """Give unfinished requests again, as the batcher does, until each has its reply."""
        replies = {}
        while waiting := [request for request in requests if id(request) not in replies]:
            pairs = zip(waiting, super().__call__(waiting), strict=True)
            replies |= {id(r): reply for r, reply in pairs if reply is not Batcher.UNFINISHED}
        return [replies[id(request)] for request in requests]


def engine_for(model, **options):
    """On the best device here, so that a machine with a GPU tests that."""
    backend = TransformersBackend(model=str(model), **{"dtype": "float32"} | options)
    return FinishingEngine(find_checkpoint(backend), backend)


@cache
def byte_tokenizer():
    """One token for each byte. Only letters can be written, so replies survive a round trip."""
    symbols = ["<s>", "</s>", "<image>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({symbol: n for n, symbol in enumerate(symbols)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        bos_token="<s>",
        eos_token="</s>",
        extra_special_tokens={"image_token": "<image>"},
    )


def _save(model, processor, folder):
    vocabulary = byte_tokenizer().get_vocab()
    silent = [n for symbol, n in vocabulary.items() if not (symbol.isascii() and symbol.isalpha())]
    with torch.no_grad():
        model.get_output_embeddings().weight[silent] = 0
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def save_tiny_llava(folder):
    torch.manual_seed(0)
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(
            hidden_size=32,
            intermediate_size=64,
            num_hidden_layers=2,
            num_attention_heads=4,
            image_size=32,
            patch_size=8,
        ),
        text_config=transformers.LlamaConfig(vocab_size=len(byte_tokenizer()), **TEXT_SIZES),
        image_token_index=2,
    )
    processor = transformers.LlavaProcessor(
        image_processor=transformers.CLIPImageProcessorPil(
            size={"shortest_edge": 32}, crop_size={"height": 32, "width": 32}
        ),
        tokenizer=byte_tokenizer(),
        patch_size=8,
        num_additional_image_tokens=1,
        vision_feature_select_strategy="default",
        chat_template=LLAVA_TEMPLATE,
    )
    return _save(transformers.LlavaForConditionalGeneration(config), processor, folder)


def save_tiny_text_model(folder, config_class, **settings):
    torch.manual_seed(0)
    config = config_class(vocab_size=len(byte_tokenizer()), tie_word_embeddings=False, **settings)
    return _save(transformers.AutoModelForCausalLM.from_config(config), byte_tokenizer(), folder)
