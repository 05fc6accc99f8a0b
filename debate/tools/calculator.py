"""The calculator."""

import ast
import math
from typing import Any

from simpleeval import SimpleEval

MAX_EXPRESSION_CHARACTERS = 1_000
MAX_DIGITS = 4_000

_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.USub, ast.UAdd)
_SYNTAX = (ast.Expr, ast.Constant, ast.Name, ast.UnaryOp, ast.BinOp, ast.Call)
_PLAIN = ("sqrt", "exp", "log", "log10", "sin", "cos", "tan", "floor", "ceil", "gcd", "lcm")


def calculator(expression: str) -> str:
    """Work out an arithmetic expression, such as 12 * (3 + 4) / 5 or sqrt(2) ** 3.

    It has + - * / // % **, pi, e, abs, min, max, round, sqrt, exp, log, log10, sin, cos, tan,
    floor, ceil, gcd, lcm, factorial and comb.
    """
    if len(expression) > MAX_EXPRESSION_CHARACTERS:
        raise ValueError(f"The expression is over {MAX_EXPRESSION_CHARACTERS:,} characters.")
    evaluator = SimpleEval(functions=_FUNCTIONS, names={"pi": math.pi, "e": math.e})
    evaluator.operators = {kind: evaluator.operators[kind] for kind in _OPERATORS}
    evaluator.operators[ast.Pow] = _power
    evaluator.nodes = {kind: evaluator.nodes[kind] for kind in _SYNTAX} | {ast.Constant: _number}
    as_python = expression.replace("^", "**").translate(str.maketrans("×÷−\n", "*/- "))
    value = evaluator.eval(as_python, ast.parse(as_python.strip(), mode="eval").body)
    if not isinstance(value, int | float) or (isinstance(value, float) and math.isnan(value)):
        raise ValueError("The result is not a real number.")
    # Fifteen digits hide binary rounding, so that 0.1 + 0.2 is 0.3.
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _number(node: ast.Constant) -> int | float:
    if not isinstance(node.value, int | float):
        raise ValueError("Use only numbers.")
    return node.value


def _power(base: float, exponent: float) -> Any:
    _check_size(exponent * math.log10(abs(base) or 1))
    return base**exponent


def _factorial(n: int) -> int:
    _check_size(math.lgamma(n + 1) / math.log(10))
    return math.factorial(n)


def _comb(n: int, k: int) -> int:
    _check_size(min(k, n - k) * math.log10(n or 1))
    return math.comb(n, k)


def _round(number: float, digits: int = 0) -> float:
    _check_size(abs(digits))
    return round(number, digits)


def _check_size(digits: float) -> None:
    """Refuse before the work is done, since a huge integer would hold the whole process up."""
    if digits > MAX_DIGITS:
        raise OverflowError(f"The result has over {MAX_DIGITS:,} digits.")


_FUNCTIONS = {name: getattr(math, name) for name in _PLAIN}
_FUNCTIONS |= {"abs": abs, "min": min, "max": max}
_FUNCTIONS |= {"round": _round, "factorial": _factorial, "comb": _comb}
