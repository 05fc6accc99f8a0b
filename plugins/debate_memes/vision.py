"""Asking a vision backend about an image."""

from debate import Case, Image, Message, Reply, Request, UsageError


async def ask_about_image(
    case: Case, enricher: str, backend: str | None, image: Image, prompt: str, max_tokens: int
) -> Reply:
    gateway = case.backend(backend)
    if not gateway.capabilities.images:
        raise UsageError(
            f"The enricher '{enricher}' shows images to the backend '{gateway.name}', which takes "
            f"only text. Give it one that takes images: {{name: {enricher}, backend: embedded}}"
        )
    request = Request(messages=(Message(text=prompt, image=image),), max_tokens=max_tokens)
    reply = await case.ask(backend, request)
    if reply.finish == "length":
        case.note(f"The enricher {enricher} reached max_tokens ({max_tokens}).")
    return reply
