import ast
import operator
import re
from fractions import Fraction

from pydantic import PositiveInt

from debate import (
    BackendName,
    Case,
    Cue,
    Debater,
    ItemError,
    Message,
    Request,
    Turn,
    hookimpl,
    read_label,
)

MAX_EXPRESSION_CHARACTERS = 200
OFFER = "To use a calculator, write a line such as `CALC: 12 * (3 + 4)`, and wait for its result."
CALL = re.compile(r"^\W*CALC: *([^`\n]+)", re.MULTILINE)
OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
}


class CalculatorDebater(Debater):
    """A language model that may call a calculator before it speaks."""

    backend: BackendName = None
    max_calculations: PositiveInt = 4

    def image_backends(self) -> set[str | None]:
        return {self.backend}

    async def speak(self, case: Case, cue: Cue) -> Turn:
        item = case.present(self.backend, evidence=self.evidence)
        said = [turn for earlier, own in cue.history for turn in (*earlier.heard, own)]
        parts = [
            item.text,
            f"You are {cue.speaker}. {OFFER}",
            case.render("heard", turns=[*said, *cue.heard]),
            case.render("role", stance=cue.stance) if cue.stance else "",
            cue.instruction,
            case.render("manner", wants_answer=cue.wants_answer),
        ]
        messages = [Message(text="\n".join(filter(None, parts)), image=item.image)]
        # Peers must be sampled, or they would all say the same.
        sampling = {}
        if cue.sample is not None:
            sampling = {"temperature": 0.7, "seed": case.sample_seed(cue.sample)}
        for _ in range(self.max_calculations + 1):
            text = (await case.ask(self.backend, Request(messages=messages, **sampling))).text
            if not (call := CALL.search(text)):
                answer = read_label(text, case.task, case.item) if cue.wants_answer else None
                return cue.turn(text.strip(), answer=answer)
            # What follows the call is the model's guess at the result.
            messages.append(Message(role="assistant", text=text[: call.end()]))
            messages.append(Message(text=f"Result: {calculate(call[1])}"))
        raise ItemError(f"{cue.speaker} went over max_calculations ({self.max_calculations}).")


def calculate(expression: str) -> str:
    """Exact arithmetic. The expression is parsed and never run, so it can do nothing else."""
    if len(expression) > MAX_EXPRESSION_CHARACTERS:
        return f"error: over {MAX_EXPRESSION_CHARACTERS} characters"
    try:
        return str(_value(ast.parse(expression.strip(), mode="eval").body))
    except ZeroDivisionError:
        return "error: division by zero"
    except (SyntaxError, ValueError):
        return "error: use only numbers, brackets and + - * / %"


def _value(node: ast.expr) -> Fraction:
    match node:
        case ast.Constant(value=number) if type(number) in (int, float):
            return Fraction(str(number))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_value(left), _value(right))
    raise ValueError


@hookimpl
def debate_debaters():
    return {"calculator": CalculatorDebater}
