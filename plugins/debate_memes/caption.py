"""The enricher that lets text-only models debate an image."""

from pydantic import PositiveInt

from debate import BackendName, Case, Enricher, Image, Item, Refusal, sentence_ends, settle
from debate_memes.vision import ask_about_image


class Caption(Enricher):
    """Describes each picture with a vision backend, unless the row has a caption."""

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
        item = case.item
        if not item.images or item.context.get("caption", "").strip():
            return item
        captions = await settle(self._describe(case, image) for image in item.images)
        if len(captions := list(dict.fromkeys(captions))) > 1:
            captions = [f"Picture {n}: {caption}" for n, caption in enumerate(captions, 1)]
        return item.model_copy(update={"context": item.context | {"caption": "\n".join(captions)}})

    async def _describe(self, case: Case, image: Image) -> str:
        language = case.task.language
        prompt = f"{self.prompt} Write in {language}." if language else self.prompt
        reply = await ask_about_image(case, "caption", self.backend, image, prompt, self.max_tokens)
        caption = reply.text
        if await case.declines(self.backend, prompt, caption):
            raise Refusal(f"The captioner declined: {caption.strip()}")
        if reply.finish == "length" and (ends := sentence_ends(caption)):
            caption = caption[: ends[-1]]
        return caption.strip()
