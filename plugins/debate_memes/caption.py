"""The enricher that lets text-only models debate an image."""

from pydantic import PositiveInt

from debate import BackendName, Case, Enricher, Item, sentence_ends
from debate_memes.vision import ask_about_image


class Caption(Enricher):
    """Describes the image with a vision backend, unless the row has a caption."""

    backend: BackendName = None
    prompt: str = (
        "Describe this image in two or three sentences: who or what is in it, and what is "
        "happening. Don't judge it."
    )
    max_tokens: PositiveInt = 256

    def image_backends(self) -> set[str | None]:
        return {self.backend}

    @property
    def describes_image(self) -> bool:
        return True

    async def enrich(self, case: Case) -> Item:
        item, language = case.item, case.task.language
        if item.image is None or item.context.get("caption", "").strip():
            return item
        prompt = f"{self.prompt} Write in {language}." if language else self.prompt
        reply = await ask_about_image(
            case, "caption", self.backend, item.image, prompt, self.max_tokens
        )
        caption = reply.text
        if reply.finish == "length" and (ends := sentence_ends(caption)):
            caption = caption[: ends[-1]]
        return item.model_copy(update={"context": item.context | {"caption": caption.strip()}})
