"""The columns of public benchmarks, as their authors and Hugging Face publish them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from string import ascii_uppercase
from typing import Any, ClassVar

from debate import Layout

Record = Mapping[str, Any]

_BRACKETED_OPTION = re.compile(r"^\(([A-Z])\)\s", re.MULTILINE)
_RESULT = re.compile(r"\n#### (\S+)\s*\Z")
_WINNERS = ("model_a", "model_b", "tie")
_LEADING_LETTER = re.compile(r"\A[A-E]\)\s*")


class Gsm8k(Layout):
    """GSM8K, whose worked answers end in their result."""

    signature = ("question", "answer")
    headers = {"label": "answer"}

    def fits(self, record: Record) -> bool:
        return any(isinstance(value, str) and _RESULT.search(value) for value in record.values())

    def label(self, value: Any) -> Any:
        return result[1].replace(",", "") if (result := _RESULT.search(str(value))) else value


class Math(Layout):
    """MATH and MATH-500. The first has its answers only inside its worked solutions."""

    signature: ClassVar[tuple[str, ...]] = ("problem", "solution")
    headers = {"id": "unique_id", "text": "problem", "label": ("answer", "solution")}


class MathAnswers(Math):
    """Problems with no worked solution, such as AIME's."""

    signature = ("problem", "answer")


class BigBenchHard(Layout):
    """BIG-Bench-Hard, whose questions end in their options. They stay in the text, as published."""

    signature = ("input", "target")
    headers = {"text": "input", "label": "target"}

    def unpack(self, record: Record) -> Iterator[Record]:
        _, heading, listed = str(record.get("input")).rpartition("\nOptions:\n")
        before, *parts = _BRACKETED_OPTION.split(listed)
        if not heading or before or not parts:
            yield record
            return
        options = dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
        letters = {f"({letter})": letter for letter in options}
        target = letters.get(str(record.get("target")), record.get("target"))
        yield {**record, "options": options, "target": target}


class Mmlu(Layout):
    """MMLU's original tables, which have no header."""

    def header_for(self, rows: Sequence[Sequence[Any]]) -> Sequence[str] | None:
        if all(len(row) == 6 and str(row[5]).strip() in ("A", "B", "C", "D") for row in rows):
            return ("question", "A", "B", "C", "D", "answer")
        return None


class Arc(Layout):
    """ARC, CommonsenseQA and OpenBookQA, as Hugging Face has them."""

    signature = ("choices", "answerKey")
    headers = {"text": "question_stem", "label": "answerKey"}


class NestedQuestion(Layout):
    """ARC, CommonsenseQA and OpenBookQA, whose `question` holds a stem and its choices."""

    signature = ("question",)

    def fits(self, record: Record) -> bool:
        return isinstance(question := record.get("question"), Mapping) and "stem" in question

    def unpack(self, record: Record) -> Iterator[Record]:
        if self.fits(record):
            question = record["question"]
            yield {**record, "question": question["stem"], "choices": question.get("choices")}
        else:
            yield record


class Gpqa(Layout):
    """GPQA, whose right answer has a column of its own."""

    signature = ("Question", "Correct Answer", *(f"Incorrect Answer {n}" for n in "123"))
    headers = {"id": "Record ID", "label": "Correct Answer", "options": signature[1:]}


class SciQ(Layout):
    """SciQ, whose right answer has a column of its own."""

    signature = ("question", "correct_answer", "distractor1", "distractor2", "distractor3")
    headers = {"label": "correct_answer", "options": signature[1:]}


class Aqua(Layout):
    """AQuA-RAT, whose options start with their letters."""

    signature = ("question", "options", "rationale", "correct")
    headers = {"label": "correct"}

    def unpack(self, record: Record) -> Iterator[Record]:
        if isinstance(options := record.get("options"), list):
            record = {**record, "options": [_LEADING_LETTER.sub("", str(o)) for o in options]}
        yield record


class HellaSwag(Layout):
    """HellaSwag, whose label counts its endings from 0."""

    signature = ("ctx", "endings")
    headers = {"text": "ctx", "options": "endings"}

    def label(self, value: Any) -> Any:
        return _letter(value, first=0)


class TruthfulQa(Layout):
    """TruthfulQA's open questions."""

    signature = ("Question", "Best Answer")
    headers = {"label": "Best Answer"}


class Quality(Layout):
    """QuALITY with one question a row. Its label counts the options from 1."""

    signature = ("article", "question", "options", "gold_label")
    headers = {"id": "question_unique_id", "label": "gold_label"}

    def label(self, value: Any) -> Any:
        return _letter(value, first=1)


class QualityArticles(Layout):
    """QuALITY as it is published, with an article and all of its questions on one line."""

    signature = ("article", "questions")

    def fits(self, record: Record) -> bool:
        questions = record.get("questions")
        return isinstance(questions, list) and all(isinstance(q, Mapping) for q in questions)

    def unpack(self, record: Record) -> Iterator[Record]:
        if not self.fits(record):
            yield record
            return
        article = {name: value for name, value in record.items() if name not in ("questions", "id")}
        yield from ({**article, **question} for question in record["questions"])


class Preferences(Layout):
    """Pairs of responses with the better one in a column of its own, as in RewardBench."""

    signature = ("prompt", "chosen", "rejected")
    headers = {"text": "prompt", "label": "chosen", "options": ("chosen", "rejected")}

    def fits(self, record: Record) -> bool:
        return isinstance(record.get("chosen"), str) or _is_chat(record.get("chosen"))

    def unpack(self, record: Record) -> Iterator[Record]:
        said = {name: record[name] for name in self.signature if _is_chat(record.get(name))}
        # A response may repeat the conversation that leads up to it.
        texts = {name: chat[-1]["content"] for name, chat in said.items()}
        if len(asked := said.get("prompt") or said.get("chosen", [])[:-1]) > 1:
            texts["prompt"] = "\n\n".join(f"{each['role']}: {each['content']}" for each in asked)
        yield {**record, **texts}


class Arena(Layout):
    """Pairs of responses with the one that a person preferred, as in Chatbot Arena."""

    signature = ("prompt", "response_a", "response_b")
    headers = {"text": "prompt", "label": "winner", "options": ("response_a", "response_b")}

    def unpack(self, record: Record) -> Iterator[Record]:
        marked = (side for side in _WINNERS if str(record.get(f"winner_{side}")) == "1")
        yield {"winner": next(marked, None), **record}


class Svamp(Layout):
    """SVAMP, whose problems keep their facts apart from their question."""

    signature = ("Body", "Question", "Equation", "Answer")

    def unpack(self, record: Record) -> Iterator[Record]:
        body, question = record.get("Body"), record.get("Question")
        yield {**record, "Question": f"{body} {question}"} if body and question else record


def _is_chat(value: Any) -> bool:
    """Whether it is a list of messages, as in TRL's conversational data sets."""
    messages = value if isinstance(value, list) and value else [None]
    return all(isinstance(m, Mapping) and {"role", "content"} <= m.keys() for m in messages)


def _letter(value: Any, first: int) -> Any:
    """The letter of the option that a number counts to."""
    numbers = {str(first + place): letter for place, letter in enumerate(ascii_uppercase)}
    return numbers.get(str(value).strip().removesuffix(".0"), value)
