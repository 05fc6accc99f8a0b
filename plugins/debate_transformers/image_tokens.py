"""How many tokens an image may take, and so how many images fit in a prompt."""

from typing import Any

import PIL.Image

# Qwen's processors would otherwise give a 12-megapixel photo some 15,000 tokens.
MAX_IMAGE_TOKENS = 1280
MAX_IMAGES = 16
# The rest of the context is for the text and the replies.
IMAGES_SHARE = 0.6
LARGE_IMAGE = 1280, 960


def configure_images(processor: Any, chosen: dict[str, Any]) -> None:
    """Give the image processor the user's settings, and cap its tokens where they don't."""
    images = processor.image_processor
    for name in chosen:
        if not hasattr(images, name):
            raise ValueError(f"Its image processor has no setting '{name}'.")
    settings = images.to_dict() | _caps(processor, chosen) | chosen
    processor.image_processor = type(images).from_dict(settings)


def images_that_fit(processor: Any, context: int) -> int:
    """Count how many large images one prompt has room for."""
    pictures = [[PIL.Image.new("RGB", LARGE_IMAGE)]]
    [tokens] = processor(text=[processor.image_token], images=pictures)["input_ids"]
    return max(1, min(MAX_IMAGES, int(IMAGES_SHARE * context) // len(tokens)))


def _caps(processor: Any, chosen: dict[str, Any]) -> dict[str, Any]:
    images = processor.image_processor
    if hasattr(images, "do_image_splitting") and not chosen.get("do_image_splitting"):
        # One tile shows a whole picture for a seventeenth of the work.
        tile = getattr(images, "max_image_size", None)
        return {"do_image_splitting": False} | ({"size": tile} if tile else {})
    if hasattr(images, "merge_size") and images.size.get("longest_edge"):
        # Such a processor's `size` is a range of pixel counts, and a token is a square of patches.
        most = MAX_IMAGE_TOKENS * (images.patch_size * images.merge_size) ** 2
        return {"size": {name: min(pixels, most) for name, pixels in dict(images.size).items()}}
    if hasattr(images, "max_patches") and hasattr(processor, "image_seq_length"):
        # A thumbnail is added to the tiles.
        tiles = max(1, MAX_IMAGE_TOKENS // processor.image_seq_length - 1)
        return {"max_patches": min(images.max_patches, tiles)}
    return {}
