"""An amount of money, from a number or from the text that a tool gives for one."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

from moot.rules.arithmetic import double, exact, is_finite
from moot.rules.kinds import NUMBERS, CelError, kind_of
from moot.rules.mentions import numbers_in
from moot.rules.mentions.characters import fold
from moot.rules.quoting import quoted

_PLAIN = re.compile(r"\$?((?:0|[1-9][0-9]{0,17})(?:\.[0-9]{1,2})?)")
_ONE_NUMERAL = re.compile(r"(?P<before>\D*+)(?P<digits>\d++(?:[.,' ]\d++)*+)(?P<after>\D*+)")


def money(value: Any) -> float | Fraction:
    """Always a double, so that dividing it never drops the cents."""
    kind = kind_of(value)
    if kind in NUMBERS and is_finite(value):
        return value if type(value) is float else double(exact(value))
    if kind == "string" and (amount := _amount(value)) is not None:
        return double(exact(amount))
    raise CelError(f"money() takes exactly one clear amount, and got {quoted(value)}")


def _amount(text: str) -> Decimal | None:
    if plain := _PLAIN.fullmatch(text):
        return Decimal(plain[1])
    # `numbers_in` passes over what it cannot read, which here would be a second number.
    written = _ONE_NUMERAL.fullmatch(fold(text).strip())
    if not written or len(numbers := numbers_in(text)) != 1:
        return None
    (amount,) = numbers
    before, digits, after = written.groups()
    # Accounts write a negative amount as (50), 50- or - $50.
    may_be_negative = re.search(r"[-(]\W{0,3}(?:[a-z]{3} ?)?$", before[-8:]) or re.fullmatch(
        r"\W{0,2}(?<![.,])-", after
    )
    # Only the currency says whether 1.200 is twelve hundred.
    may_be_grouped = re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits) and amount == Decimal(digits)
    return None if (may_be_negative and amount > 0) or may_be_grouped else amount
