"""The columns of the public meme data sets."""

from typing import Any

from debate import Layout

HARM_LEVELS = ("not harmful", "somewhat harmful", "very harmful")


class MemeLayout(Layout):
    """A data set whose texts are transcribed from its images."""

    text_is_lettering = True


class HarMeme(MemeLayout):
    """Harm-C and Harm-P."""

    signature = ("image", "labels", "text")
    headers = {"label": "labels"}
    image_folders = ("../images", "images", ".")

    def label(self, value: Any) -> Any:
        # The second entry is the target. Another data set's `labels` are left whole.
        return value[0] if isinstance(value, list) and value and value[0] in HARM_LEVELS else value


class HatefulMemes(MemeLayout):
    """Facebook's Hateful Memes (FHM)."""

    signature = ("id", "img", "text")
    headers = {"image": "img"}


class FineGrainedHatefulMemes(MemeLayout):
    """FHM with its fine-grained labels."""

    signature = ("id", "img", "text", "gold_hate")
    headers = {"image": "img", "label": "gold_hate"}
    image_folders = (".", "..")


class Mami(MemeLayout):
    """MAMI, the misogynous memes of SemEval-2022."""

    signature = ("file_name", "Text Transcription")
    headers = {"image": "file_name", "text": "Text Transcription", "label": "misogynous"}
    image_folders = (".", "images")


class MultiOff(MemeLayout):
    """MultiOFF, offensive memes."""

    signature = ("image_name", "sentence")
    headers = {"image": "image_name", "text": "sentence"}
    image_folders = (".", "Labelled Images", "../Labelled Images", "images", "../images")
