"""Exact arithmetic, in which a float means the decimal that it prints as.

A double is a float wherever one prints as the right number, and otherwise a Fraction or a Decimal.
"""

import math
import operator
from collections.abc import Callable
from decimal import MAX_PREC, Context, Decimal, Inexact, InvalidOperation
from fractions import Fraction
from functools import reduce
from typing import Any

from moot.rules.kinds import NUMBERS, CelError, kind_of
from moot.rules.values import MAX_DIGITS

Number = int | float | Decimal | Fraction

_TOO_LONG = f"a number passes the limit of {MAX_DIGITS:,} digits"
_LARGEST = 10**MAX_DIGITS
_UNROUNDED = Context(prec=MAX_PREC)


def is_finite(number: Number) -> bool:
    return not isinstance(number, float) or math.isfinite(number)


def exact(number: Number) -> Fraction:
    """A finite number's value."""
    if isinstance(number, float):
        return Fraction(Decimal(repr(number)))
    if isinstance(number, Decimal):
        _, digits, exponent = number.as_tuple()
        if max(len(digits), abs(int(exponent))) > MAX_DIGITS:
            raise CelError(_TOO_LONG)
    return Fraction(number)


def double(value: Fraction) -> float | Fraction:
    bounded(max(abs(value.numerator), value.denominator))
    near = nearest(value)
    return near if math.isfinite(near) and exact(near) == value else value


def nearest(number: Number) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def bounded(number: int) -> int:
    if abs(number) >= _LARGEST:
        raise CelError(_TOO_LONG)
    return number


def decimal(value: Fraction) -> Decimal | float:
    """A fraction's digits, or the nearest float if they never end."""
    try:
        context = Context(prec=4 * MAX_DIGITS, traps=[Inexact])
        return context.divide(value.numerator, value.denominator)
    except Inexact:
        return nearest(value)


def comparable(a: Number, b: Number) -> tuple[Any, Any]:
    """Two numbers in a form in which Python compares them as they print."""
    if type(a) is type(b):
        return a, b
    if not (is_finite(a) and is_finite(b)):
        return (0.0, b) if is_finite(a) else (a, 0.0)
    first, second = (Decimal(repr(n)) if isinstance(n, float) else n for n in (a, b))
    return first, second


def calculate(apply: Callable[[Any, Any], Any], a: Number, b: Number) -> Number:
    """Add, subtract, multiply or divide. Two ints give an int, and anything else a double."""
    whole = isinstance(a, int), isinstance(b, int)
    if apply is operator.truediv and (b == 0 or (not is_finite(a) and nearest(b) == 0)):
        if any(whole):
            raise CelError("divide by zero")
        return nearest(a) * math.copysign(math.inf, b)
    if isinstance(a, int) and isinstance(b, int):
        return bounded(int(Fraction(a, b)) if apply is operator.truediv else apply(a, b))
    if is_finite(a) and is_finite(b):
        return double(apply(exact(a), exact(b)))
    return float(apply(nearest(a), nearest(b)))


def remainder(a: int, b: int) -> int:
    if b == 0:
        raise CelError("modulus by zero")
    return a - b * int(Fraction(a, b))


def total(numbers: list[Any]) -> Number:
    """`sum`: an int if every item is one, otherwise a double."""
    others = [number for number in numbers if type(number) not in (int, float)]
    if any(kind_of(number) not in NUMBERS for number in others):
        raise CelError("sum() takes a list of numbers")
    result: Number = sum(number for number in numbers if type(number) is int)
    if floats := [number for number in numbers if type(number) is float]:
        if all(map(math.isfinite, floats)):
            # Decimals add many times faster than fractions do.
            others.append(reduce(_UNROUNDED.add, map(Decimal, map(repr, floats))))
        else:
            others.append(sum(floats))
    for number in others:
        result = calculate(operator.add, result, number)
    return result


def parse_number(text: str) -> Fraction | None:
    """The value of a finite decimal number as CEL writes one."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return exact(number) if text.isascii() and "_" not in text and number.is_finite() else None
