"""Arithmetic, so that the model need not do it. The syntax tree is walked and never executed."""

import ast
import math
import operator
import warnings
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from moot.errors import suggest
from moot.tools.tool import Args, Tool, ToolError

MAX_LENGTH = 500
MAX_DIGITS = 300

Number = int | float

_TOO_LARGE = f"A number would pass the limit of {MAX_DIGITS} digits."
_SIGNS = str.maketrans({"^": "**", "\u00d7": "*", "\u00f7": "/", "\u2212": "-"})


def _power(base: Number, exponent: Number) -> Any:
    if base and exponent * math.log10(abs(base)) > MAX_DIGITS + 1:
        raise OverflowError
    return base**exponent


def _round(value: Number, places: int = 0) -> Number:
    """Halves go up, as on paper. Python's own gives 2 for 2.5, and 2.67 for 2.675."""
    if abs(places) > MAX_DIGITS:
        raise OverflowError
    unit, context = Decimal(1).scaleb(-operator.index(places)), Context(prec=2 * MAX_DIGITS + 2)
    rounded = Decimal(_shown(value)).quantize(unit, ROUND_HALF_UP, context)
    return float(rounded) if places > 0 else int(rounded)


def _factorial(n: int) -> int:
    if n > MAX_DIGITS:
        raise OverflowError
    return math.factorial(n)


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: a // b if a % b == 0 else a / b,  # whole numbers stay exact
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FROM_MATH = ["sqrt", "exp", "log", "log10", "log2", "floor", "ceil"]
_FROM_MATH += ["sin", "cos", "tan", "asin", "acos", "atan"]
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in _FROM_MATH},
    "abs": abs,
    "min": min,
    "max": max,
    "round": _round,
    "factorial": _factorial,
}
_CONSTANTS = {"pi": math.pi, "e": math.e}


def calculate(expression: str) -> str:
    """The value, to 15 significant digits unless it is whole. Raises ToolError."""
    if len(expression) > MAX_LENGTH:
        raise ToolError(f"The expression is longer than {MAX_LENGTH} characters. Split it.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(" ".join(expression.translate(_SIGNS).split()), mode="eval")
        return _shown(_value(tree.body))
    except (SyntaxError, RecursionError, MemoryError, UnicodeError):
        raise ToolError("That is not arithmetic. Write it like (2 + 3.5) * 4 ** 2.") from None
    except ZeroDivisionError:
        raise ToolError("That divides by zero.") from None
    except ArithmeticError:
        raise ToolError(_TOO_LARGE) from None
    except (TypeError, ValueError) as error:
        raise ToolError(f"That has no value: {error}.") from None


def _value(node: ast.expr) -> Number:
    value: Any
    match node:
        case ast.Constant(value=value) if type(value) in (int, float):
            pass
        case ast.Name(id=name) if name in _CONSTANTS:
            value = _CONSTANTS[name]
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
            value = _OPERATORS[type(sign)](_value(operand))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            value = _OPERATORS[type(sign)](_value(left), _value(right))
        case ast.Call(func=ast.Name(id=name), args=given, keywords=[]) if name in _FUNCTIONS:
            value = _FUNCTIONS[name](*map(_value, given))
        case ast.Name(id=name) | ast.Call(func=ast.Name(id=name), keywords=[]):
            raise ToolError(f"'{name}' is unknown. {suggest(name, [*_FUNCTIONS, *_CONSTANTS])}")
        case ast.Tuple():
            raise ToolError("Write numbers without commas, as in 1000.5.")
        case _:
            raise SyntaxError
    if isinstance(value, complex):
        raise ValueError("the result is not a real number")
    if not abs(value) < 10**MAX_DIGITS:
        raise OverflowError
    number: Number = value
    return number


def _shown(value: Number) -> str:
    return str(value) if isinstance(value, int) else f"{value + 0.0:.15g}"


async def _send(args: Args) -> str:
    return calculate(args["expression"])


CALCULATOR = Tool(
    name="calculator",
    description=(
        "Work out an arithmetic expression, such as (2 + 3.5) * 4 ** 2. "
        f"It has + - * / // % **, pi, e, and {', '.join(_FUNCTIONS)}."
    ),
    parameters={
        "type": "object",
        "properties": {"expression": {"type": "string"}},
        "required": ["expression"],
        "additionalProperties": False,
    },
    returns={"type": "number"},
    read_only=True,
    send=_send,
)
