"""The debater that is a language model."""

from pydantic import NonNegativeFloat, PositiveInt

from debate.agents.base import Cue, Debater
from debate.agents.case import Case
from debate.agents.trimming import trimmed
from debate.components.base import BackendName
from debate.errors import EmptyReply, Refusal
from debate.records.calls import Message, Request
from debate.records.transcript import Turn
from debate.records.verdict import most_probable
from debate.tasks.answers.labels import read_label, without_thoughts

SAMPLING_TEMPERATURE = 0.7
ANSWER_TOKENS = 24


class LLMDebater(Debater):
    """A language model that argues its stance, or reasons to its own answer."""

    backend: BackendName = None
    persona: str = ""
    """Private instructions. No other speaker and no judge sees them."""
    image: bool = True
    max_tokens: PositiveInt = 256
    sentences: PositiveInt | None = None
    """Stop after this many sentences of its own."""
    temperature: NonNegativeFloat | None = None
    """None is 0, or 0.7 for agents that must differ from their peers."""
    prefill: bool = True
    """Start the reply for a backend that allows it. Small models ignore their stance otherwise."""
    confidence: bool = False
    """Spend a call on each answer's probabilities, on a hosted backend that may have them."""

    def bystander(self) -> "LLMDebater":
        """Return the same model and limits, without what is private to this debater."""
        shared = LLMDebater.model_fields.keys() - {"persona", "evidence"}
        return LLMDebater(**{name: getattr(self, name) for name in shared})

    def image_backends(self) -> set[str | None]:
        return {self.backend} if self.image else set()

    async def speak(self, case: Case, cue: Cue) -> Turn:
        can_prefill = self.prefill and case.backend(self.backend).capabilities.prefill
        temperature = self.temperature
        if temperature is None:
            temperature = 0 if cue.sample is None else SAMPLING_TEMPERATURE
        sample = cue.sample or 0
        request = Request(
            messages=self._chat(case, cue),
            max_tokens=self.max_tokens,
            sentences=self.sentences,
            temperature=temperature,
            # Greedy calls have one reply, so every seed shares it.
            seed=case.sample_seed(sample) if temperature else 0,
            prefill=cue.opening if can_prefill else "",
        )
        reply = await case.ask(self.backend, request)
        # Thoughts are private: they may repeat the persona or the evidence.
        written = without_thoughts(request.prefill + reply.text)
        if not written:
            raise EmptyReply(
                f"{cue.speaker} thought, but said nothing within its token cap "
                f"(max_tokens: {self.max_tokens}). Raise it, or turn the model's reasoning down."
            )
        cut = reply.finish == "length"
        if cut:
            case.note(f"{cue.speaker} reached max_tokens ({self.max_tokens}) in round {cue.round}.")
        text = trimmed(written, opening=request.prefill, sentences=self.sentences, cut=cut)
        stated = None
        if cue.wants_answer:
            # Reasoning that was cut short may name an answer that it was about to reject.
            unfinished = cut or self.sentences is not None
            stated = read_label(text, case.task, case.item, marked_only=unfinished)
        on_its_side = request.prefill or stated is not None
        if not on_its_side and await case.declines(self.backend, cue.instruction, written):
            return cue.turn(written, declined=True)
        if not cue.wants_answer:
            return cue.turn(text, declined=False)
        said = text or written
        answer, probabilities = await self._answer(case, request, said, stated, can_prefill)
        return cue.turn(text, declined=False, answer=answer, probabilities=probabilities)

    def _chat(self, case: Case, cue: Cue) -> tuple[Message, ...]:
        """Build the conversation. Shared parts come first and rounds append, so caches hit."""
        messages = []
        for earlier, turn in cue.history:
            messages.append(Message(text=self._prompt(case, earlier)))
            messages.append(Message(role="assistant", text=turn.text))
        messages.append(Message(text=self._prompt(case, cue)))
        role = "\n".join(filter(None, [self.persona, messages[0].text]))
        first = case.present(self.backend, evidence=self.evidence, image=self.image, then=role)
        return (first, *messages[1:])

    def _prompt(self, case: Case, cue: Cue) -> str:
        heard = case.render("heard", turns=cue.heard) if cue.heard else ""
        # A protocol's own words need not mention the stance.
        own_words = not (cue.move and case.task.has_template(cue.move))
        role = case.render("role", stance=cue.stance) if own_words and cue.stance else ""
        manner = case.render("manner", wants_answer=cue.wants_answer)
        return "\n".join(filter(None, [heard, role, cue.instruction, manner]))

    async def _answer(
        self, case: Case, request: Request, text: str, stated: str | None, can_prefill: bool
    ) -> tuple[str | None, dict[str, float] | None]:
        """The answer in the text. A follow-up call gets its probabilities, or one that it lacks."""
        can_score = bool(case.labels) and case.backend(self.backend).capabilities.scores
        if stated is not None and not (can_score or (self.confidence and case.labels)):
            return stated, None
        follow_up = Request(
            messages=(
                *request.messages,
                Message(role="assistant", text=text),
                Message(text=case.render("conclude")),
            ),
            choices=case.labels,
            max_tokens=ANSWER_TOKENS if can_prefill else max(self.max_tokens, ANSWER_TOKENS),
            prefill="Answer:" if can_prefill and not case.labels else "",
        )
        try:
            reply = await case.ask(self.backend, follow_up)
        except Refusal:
            return stated, None
        read = read_label(follow_up.prefill + reply.text, case.task, case.item)
        answer = most_probable(reply.probabilities) if can_score else read
        return stated or answer, reply.probabilities
