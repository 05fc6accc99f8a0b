"""Getting an answer from a model: read its reply strictly, and else ask it once more."""

import re
from typing import NamedTuple

from debate.agents.case import Case
from debate.agents.declining import is_foreign, only_refuses
from debate.errors import EmptyReply, Refusal
from debate.records.calls import Message, Reply, Request
from debate.records.verdict import Doubt, most_probable
from debate.tasks.answers.base import UNDECIDED
from debate.tasks.answers.marks import find_marks, json_fields, plain_text
from debate.tasks.answers.thoughts import without_thoughts
from debate.tasks.reading import read_answer, read_question, read_rationale

ANSWER_TOKENS = 24
"""Room for a label. An open answer gets the cap of the request that it follows."""
MAX_WORD_BYTES = 24
"""A reply this short is a word or two, such as a translated label, and no refusal."""
DECLINED = "declined"
"""What the second question tells a model to say, in any language, if it won't answer."""

_UNSURE = re.compile(r"(?:tell|decide|determine|be sure|know)", re.IGNORECASE)


class Answered(NamedTuple):
    """What a model answered."""

    label: str | None
    reply: Reply
    """The reply that was read last, with any scores."""
    doubt: Doubt | None = None
    """Why there is no label."""
    rationale: str | None = None
    """Its reasoning, where the request asked for some."""


async def ask_for_answer(case: Case, backend: str | None, request: Request) -> Answered:
    """Send a request, and read the answer to the case's task from the reply.

    Where the reply states none beyond doubt, the model is asked once for its answer alone.

    Raises:
        Refusal: The service declined, or the model did when it was asked again.
    """
    if request.rationale and request.choices and case.backend(backend).capabilities.scores:
        # Given choices, such a backend writes nothing. So it reasons first, and is then scored.
        writing = request.model_copy(update={"choices": (), "rationale": False})
        reply = await case.ask(backend, writing)
        rationale = read_rationale(reply.text)
        answered = await ask_again(case, backend, request, rationale or "")
        return answered._replace(rationale=rationale)
    reply = await case.ask(backend, request)
    said = without_thoughts(request.prefill + reply.text)
    answered = _read(case, backend, reply, said, can_ask=True)
    if _needs_asking_again(case, answered):
        question = case.render("judge.again", choices=request.choices, questions=())
        answered = await ask_again(case, backend, request, said, question)
        await _raise_if_declined(case, backend, question, [answered], said)
    return answered._replace(rationale=_rationale(request, reply))


async def ask_for_answers(case: Case, backend: str | None, request: Request) -> dict[str, Answered]:
    """Do as `ask_for_answer` does for each of a request's `questions`, which share its calls."""

    def read(reply: Reply) -> dict[str, Answered]:
        cut = reply.finish == "length"
        return {
            name: _answered(
                case,
                read_question(reply.text, name, case.task, case.item, cut=cut),
                reply.model_copy(update={"scores": reply.question_scores.get(name)}),
            )
            for name in request.questions
        }

    reply = await case.ask(backend, request)
    answers, said = read(reply), without_thoughts(reply.text)
    if missing := [name for name in answers if _needs_asking_again(case, answers[name])]:
        question = case.render("judge.again", choices=request.choices, questions=request.questions)
        again = read(await _follow_up(case, backend, request, said, question))
        answers |= {name: again[name] for name in missing}
        await _raise_if_declined(case, backend, question, list(answers.values()), said)
    rationale = _rationale(request, reply)
    return {name: answer._replace(rationale=rationale) for name, answer in answers.items()}


async def ask_again(
    case: Case, backend: str | None, request: Request, said: str, question: str | None = None
) -> Answered:
    """Ask a model that has replied to a request with `said` for its answer alone."""
    reply = await _follow_up(case, backend, request, said, question or case.render("conclude"))
    text = without_thoughts(reply.text)
    if not case.labels:
        if _declines(text):
            return Answered(None, reply, "unreadable")
        # It was asked for the answer alone, so that needs no marker, however long it is.
        if not (json_fields(text) or find_marks(plain_text(text))):
            text = f"Answer: {text}"
    return _read(case, backend, reply, text)


async def _follow_up(
    case: Case, backend: str | None, request: Request, said: str, question: str
) -> Reply:
    can_prefill = case.backend(backend).capabilities.prefill
    is_short = can_prefill and case.task.scoring != "math" and not request.questions
    follow_up = Request(
        messages=(
            *request.messages,
            Message(role="assistant", text=said or "..."),
            Message(text=question),
        ),
        choices=request.choices or case.labels,
        questions=request.questions,
        max_tokens=ANSWER_TOKENS if is_short else max(request.max_tokens, ANSWER_TOKENS),
        prefill="Answer:" if can_prefill and not case.labels else "",
    )
    try:
        return await case.ask(backend, follow_up)
    except EmptyReply:
        return Reply()


def _read(
    case: Case, backend: str | None, reply: Reply, text: str, *, can_ask: bool = False
) -> Answered:
    if case.labels and reply.scores and case.backend(backend).capabilities.scores:
        return _answered(case, most_probable(reply.probabilities) or UNDECIDED, reply)
    cut = reply.finish == "length"
    return _answered(case, read_answer(text, case.task, case.item, cut=cut, can_ask=can_ask), reply)


def _answered(case: Case, answer: str | None, reply: Reply) -> Answered:
    if answer is None:
        return Answered(None, reply, "cut" if reply.finish == "length" else "unreadable")
    if answer == UNDECIDED and UNDECIDED not in case.labels:
        return Answered(None, reply, "unsure")
    return Answered(answer, reply)


def _needs_asking_again(case: Case, answered: Answered) -> bool:
    return answered.doubt in ("cut", "unreadable") and not case.dry_run


def _rationale(request: Request, reply: Reply) -> str | None:
    return read_rationale(reply.text) if request.rationale and reply.finish == "stop" else None


def _declines(text: str) -> bool:
    """Tell whether a reply to the second question is the word for refusing, or a plain refusal."""
    is_the_word = text.strip(" .*").casefold() == DECLINED
    return is_the_word or (only_refuses(text) and not _UNSURE.search(text))


async def _raise_if_declined(
    case: Case, backend: str | None, question: str, answers: list[Answered], said: str
) -> None:
    """Raise `Refusal` if the reply to the second question, which gave no answer, refuses."""
    if any(answer.doubt != "unreadable" for answer in answers):
        return
    again = without_thoughts(answers[0].reply.text)
    names_a_label = any(len(name) > 1 and name in again for name in case.labels)
    # Only the model can tell whether a sentence in another language refuses.
    is_unclear = is_foreign(again) and len(again.encode()) > MAX_WORD_BYTES and not names_a_label
    if _declines(again) or (is_unclear and await case.declines(backend, question, again)):
        raise Refusal(f"The model declined: {said or again}")
