"""Whether a text holds a value."""

import re
from decimal import Decimal

# A unit may follow a number. Dates, and codes such as 12AB34, hold none.
_NUMBER = re.compile(
    r"(?<![\w.])(-?)((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)(?![.,]?\d)(?![a-z_]+\d)",
    re.ASCII | re.IGNORECASE,
)
_DATE = re.compile(r"(?<!\d)\d{1,4}([-/])\d{1,2}\1\d{1,4}(?!\d)")
# Thai, Chinese and Japanese put no spaces between words.
_UNSPACED = re.compile("[\\u0e00-\\u0e7f\\u3040-\\u30ff\\u3400-\\u9fff]")
# These join two runs of letters into one token, as in an address, a host or an account number.
_JOINERS = ".-@+"


def numbers_in(text: str) -> list[Decimal]:
    return [
        Decimal(found[1] + found[2].replace(",", ""))
        for found in _NUMBER.finditer(_DATE.sub(" ", text))
    ]


def mentions(text: str, value: str | float | None) -> bool:
    """Whether the text holds the value as a whole token, in any case.

    ALICE is not in ALICE1, nor `al@x.org` in `sal@x.org` or `al@x.org.uk`. A number matches by
    value, so 1200 is in "$1,200.00". Nothing mentions an empty value or null.
    """
    if value is None:
        return False
    if not isinstance(value, str):
        return Decimal(str(value)) in numbers_in(text)
    text, value = text.casefold(), value.strip().casefold()
    if value.isdecimal():  # 500 is not in 1,500
        text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)
    start = text.find(value) if value else -1
    while start >= 0:
        end = start + len(value)
        if not _continues(text[max(start - 2, 0) : start][::-1]) and not _continues(
            text[end : end + 2]
        ):
            return True
        start = text.find(value, start + 1)
    return False


def _continues(beside: str) -> bool:
    """Whether the two characters next to a match, nearest first, carry its token on."""
    if _UNSPACED.match(beside):
        return False
    if beside[:1].isalnum() or beside[:1] == "_":
        return True
    return len(beside) == 2 and beside[0] in _JOINERS and beside[1].isalnum()
